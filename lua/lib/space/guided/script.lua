-- Starts a small program that uses the project's code, for the model to finish.

local languages = require("space.languages")
local oracle = require("space.code.oracle")
local project = require("space.project")

local STATEMENTS = { python = "result = %s\n", javascript = "const result = %s;\n" }

---@param path string
---@return "python"|"javascript"|nil language nil where no such program can be run
---@return string imports
local function imports_for(path)
  local language = (languages.of(path) or {}).name
  if language == "python" then
    local module = path:gsub("^src/", ""):gsub("%.py$", ""):gsub("/__init__$", ""):gsub("/", ".")
    local name = module:match("^[^.]*")
    -- A request may write `shop.total()` or `total()`.
    local imports = ("import %s\nfrom %s import *\n"):format(name, name)
    return language, imports .. (name ~= module and ("from %s import *\n"):format(module) or "")
  end
  local manifest = project.manifest("package.json") or {}
  local is_package = type(manifest.name) == "string" and (manifest.main or project.exists("index.js"))
  local name = (is_package and manifest.name or path):gsub("%.%a+$", ""):match("[%a_][%w_]*$") or "project"
  local form = manifest.type == "module" and "import * as %s from %s;\n" or "const %s = require(%s);\n"
  local entry = space.json.encode("./" .. (is_package and (manifest.main or "index.js") or path))
  return language == "javascript" and "javascript" or nil, form:format(name, entry)
end

---@param prompt string
---@param region? space.Region the code that the program is to reach
---@param source string what the request is: a report or a question
---@return "python"|"javascript"|nil language nil where no such program can be run
---@return string opening the start of a fenced block
return function(prompt, region, source)
  local language, imports = imports_for(region and not region.is_test and region.path or "")
  if not language then
    return nil, ""
  end
  -- A model would copy the request's own call slowly, and often wrongly. It is given, if it runs as it is written.
  local call = prompt:match("%f[%w_.][%a_][%w_.]*%b()")
  local statement = call and not call:find("^[^(]*%(%)$") and STATEMENTS[language]:format(call)
  local is_runnable = statement and select(3, oracle.of_script(language, imports .. statement):run()) ~= "broken"
  -- Straight after the imports, a model would set up a whole test suite.
  local comment = ("%s The call from the %s:\n"):format(language == "python" and "#" or "//", source)
  return language, ("```%s\n%s\n%s%s"):format(language, imports, comment, is_runnable and statement or "")
end
