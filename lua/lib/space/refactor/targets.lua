-- The way from a module's name to its file and back, and the import statements that a moved definition needs.
--
-- A "target" is a module as a path without its extension. It starts with `/` where it is known from the project's root,
-- and else is the end of a path, or a package from outside.

local imports = require("space.imports")
local project = require("space.project")

local targets = {}

-- The file that stands for its folder.
local INDEXES = {
  python = { __init__ = true },
  javascript = { index = true },
  rust = { mod = true, lib = true, main = true },
  lua = { init = true },
}

---@param path string
---@return string # the file as a target
function targets.of_file(path)
  local stem = "/" .. path:gsub("%.d%.([cm]?ts)$", ".%1"):gsub("%.%w+$", "")
  if (INDEXES[imports.family(path)] or {})[stem:match("[^/]*$")] then
    return project.folder(stem)
  end
  return stem
end

---@param path string
---@return string
local function folder_of(path)
  return project.folder("/" .. path)
end

---What a module's name means in the file at `path`.
---@param path string
---@param module string
---@return string target
function targets.of_module(path, module)
  local family, steps = imports.family(path), {}
  local target
  if family == "javascript" and module:find("^%.") then
    target = folder_of(path)
    module = module:gsub("%.[cm]?[jt]sx?$", ""):gsub("/index$", "")
  elseif family == "javascript" or family == "go" then
    return (module:gsub("^[@~]/", ""):gsub("%.[cm]?[jt]sx?$", ""))
  elseif family == "python" and module:find("^%.") then
    target = folder_of(path)
    module = ("../"):rep(#module:match("^%.+") - 1) .. module:gsub("%.", "/")
  elseif family == "rust" then
    local manifest, first, rest = project.nearest(path, { "Cargo.toml" }), module:match("^([^:]*)(.*)")
    local package = tostring(project.section(manifest and project.manifest(manifest), "package").name):gsub("-", "_")
    if first == "crate" or first == package then
      target = manifest and folder_of(manifest) .. "/src" or ("/" .. path):match("^.*/src%f[/]") or folder_of(path)
      module = rest
    elseif first == "self" or first == "super" then
      target = targets.of_file(path)
    else
      return (module:gsub("::", "/"))
    end
    module = module:gsub("::", "/"):gsub("[%w_]+", { self = ".", super = ".." })
  else
    return (module:gsub("%.", "/"))
  end
  for step in (target .. "/" .. module):gmatch("[^/]+") do
    if step == ".." then
      table.remove(steps)
    elseif step ~= "." then
      table.insert(steps, step)
    end
  end
  return "/" .. table.concat(steps, "/")
end

---How many folders down the file at `path` lies in a target: 0 if it is the target, nil if it isn't in it.
---@param target string
---@param path string
---@return integer?
function targets.depth(target, path)
  local stem, inner = targets.of_file(path) .. "/", ("/" .. target .. "/"):gsub("//+", "/")
  local first, last = stem:find(inner, 1, true)
  if not first or first > 1 and target:find("^/") then
    return nil
  elseif first > 1 and imports.family(path) == "python" and project.exists(stem:sub(2, first) .. "__init__.py") then
    -- `import json` never means a json.py inside a package.
    return nil
  end
  return select(2, stem:sub(last + 1):gsub("/", ""))
end

---@param folder string
---@param target string
---@return integer # the folders to go up from `folder`
---@return string # the way down from there
local function way(folder, target)
  local ups = 0
  while (target .. "/"):sub(1, #folder + 1) ~= folder .. "/" do
    folder = project.folder(folder)
    ups = ups + 1
  end
  return ups, target:sub(#folder + 2)
end

---@param folder string as a target
---@return string # the same for `project.import_root`
local function search_root(folder)
  local root = project.import_root(folder:sub(2))
  return root == "" and "" or "/" .. root
end

---How the Python or JavaScript file at `path` names a target that starts with `/`.
---@param path string
---@param target string
---@return string
function targets.module_name(path, target)
  local folder = folder_of(path)
  local ups, down = way(folder, target)
  if imports.family(path) ~= "python" then
    return (ups == 0 and "./" or ("../"):rep(ups)) .. down
  end
  local root, package = search_root(folder), search_root(project.folder(target))
  if ups < select(2, folder:sub(#root + 1):gsub("/", "")) then
    return ("."):rep(ups + 1) .. down:gsub("/", ".")
  elseif package ~= project.folder(target) then
    down = target:sub(#package + 2)
  elseif ups > 0 then
    down = target:sub(2)
  end
  return (down:gsub("/", "."))
end

---An import of `from` as `to` has to write it, less the names that aren't needed.
---@param statement string
---@param needed table<string, boolean>
---@param from string
---@param to string
---@return string
function targets.carry_import(statement, needed, from, to)
  local function only_needed(opening, list, closing)
    local kept = {}
    for item in list:gsub("#[^\n]*", ""):gsub("//[^\n]*", ""):gmatch("[^,%s()][^,()\n]*") do
      if needed[item:match("([%w_$*]+)%s*$")] or needed[item:match("^([%w_]+)[.=]")] or item:find("=") then
        table.insert(kept, (item:gsub("%s+$", "")))
      end
    end
    return kept[1] and opening .. table.concat(kept, ", ") .. closing
  end
  local function rebased(opening, module, extension)
    return opening .. targets.module_name(to, targets.of_module(from, module)) .. extension
  end
  if imports.family(from) == "python" then
    local opening, list = statement:match("^(.-%f[%w]import)(.*)")
    return ((only_needed(opening .. " ", list, "") or statement):gsub("^(from )(%.%S*)( )", rebased))
  end
  statement = statement:gsub("{([^{}]*)}", function(list)
    return only_needed("{ ", list, " }")
  end, 1)
  statement = statement:gsub("([\"'])(%.[^\"']*)", function(quote, module)
    return rebased(quote, module, module:match("/index%.%a+$") or module:match("%.[cm]?[jt]sx?$") or "")
  end)
  return statement
end

---The statement with which `path`, whose text is given, imports the names from `to`.
---@param path string
---@param text string
---@param to string
---@param names string
---@param is_module boolean it has `import` and `export`, not `require`
---@return string
function targets.write_import(path, text, to, names, is_module)
  if imports.family(path) == "python" then
    return ("from %s import %s"):format(targets.module_name(path, targets.of_file(to)), names)
  end
  local quote, example = text:match("[ (]([\"'])(%.%.?/[^\"']*)")
  local extension = to:match("%.%w+$")
  if example and not example:find("%.[cm]?[jt]sx?$") and #extension == 3 or not example and extension:find("^%.ts") then
    extension = ""
  elseif not (example or ""):find("tsx?$") then
    extension = extension:gsub("tsx?$", "js")
  end
  quote = quote or text:match("[\"']") or '"'
  local module = quote .. targets.module_name(path, "/" .. to:gsub("%.%w+$", "")) .. extension .. quote
  return (is_module and "import { %s } from %s;" or "const { %s } = require(%s);"):format(names, module)
end

return targets
