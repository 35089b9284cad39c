-- Gets a small program that prints what the project's code does with the user's input.

local context = require("space.guided.context")
local languages = require("space.languages")
local lists = require("space.lists")
local oracle = require("space.code.oracle")
local project = require("space.project")

local MAX_TRIES, MAX_TOKENS, MAX_CALLS = 2, 200, 6
local ORDER = "Write a very short program that calls the project's code with my input, and prints the whole result."
local STATEMENTS = { python = "%s", javascript = "console.log(%s);" }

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

---The request's own transcript of a REPL, or else those of its calls that give a value as they are written. A model
---would copy them slowly, and often wrongly.
---@param prompt string
---@param language "python"|"javascript"
---@param imports string
---@return string?
local function given(prompt, language, imports)
  local lines, tried = {}, 0
  for marker, line in prompt:gmatch("%f[^\n\0] *([>.][>.][>.]) ([^\n]*)") do
    lines[#lines + 1] = (marker == ">>>" or lines[1]) and line or nil
  end
  for call, stop in (lines[1] and "" or prompt):gmatch("%f[%w_.]([%a_][%w_.]*%b())()") do
    local method, name = prompt:match("^%.[%a_][%w_]*%b()", stop) or "", call:match("([%w_]*)%(")
    -- `f()` may only name a function, and only Python refuses a call that lacks arguments.
    if tried < MAX_CALLS and (language == "python" or not call:find("%(%)$")) then
      local statement = STATEMENTS[language]:format(call .. method)
      local _, printed, kind = oracle.of_script(language, imports .. statement):run()
      local is_object = printed:find("^<function") or printed:find(" object>") or printed:find("^" .. name .. "%(")
      local has_run = kind == "passed" or kind == "error" and not call:find("%(%)$")
      tried, lines[#lines + 1] = tried + 1, has_run and not is_object and printed ~= "undefined\n" and statement or nil
    end
  end
  return lines[1] and imports .. table.concat(lists.distinct(lines), "\n")
end

---@param talk guided.Dialogue
---@param region? space.Region the code that the program is to reach
---@param source "report"|"question" what the request is
---@return space.Oracle? run nil where no program printed anything
---@return string printed an exception that the project raises is a result too
---@return string kind as from `run:run`
return function(talk, region, source)
  local language, imports = imports_for(region and not region.is_test and region.path or "")
  local prompt, comment = talk:restated() .. ORDER, language == "python" and "#" or "//"
  -- Straight after the imports, a model would set up a whole test suite.
  local opening = ("```%s\n%s\n%s The case from the %s:\n"):format(language, imports, comment, source)
  for attempt = 0, language and MAX_TRIES or -1 do
    ---@cast language -nil
    local question = { prompt = prompt, opening = opening, max_tokens = MAX_TOKENS, attempt = attempt }
    local code = attempt == 0 and given(talk.prompt, language, imports) or attempt > 0 and talk:code(question)
    if code then
      local run = oracle.of_script(language, code)
      local _, printed, kind = run:run()
      if kind ~= "broken" and printed:find("%S") then
        return run, printed, kind
      elseif attempt > 0 then
        prompt = ("%s\nYour last one printed no result:\n%s"):format(prompt, context.quote(printed))
      end
    end
  end
  return nil, "", "broken"
end
