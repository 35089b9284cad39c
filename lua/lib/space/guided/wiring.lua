-- Answers an error about an unknown name without the model: the import or the export is missing, or it is misspelt.

local imports = require("space.guided.imports")
local locate = require("space.guided.locate")
local project = require("space.project")
local source = require("space.guided.source")
local symbols = require("space.symbols")
local words = require("space.guided.words")

local wiring = {}

local MAX_USERS = 8
local UNKNOWN = {
  "'?([%w_]+)'? is not defined",
  "cannot import name '([%w_]+)'",
  "has no attribute '([%w_]+)'",
  "([%w_]+) is not a function",
  "([%w_]+) is not a constructor",
  "export named '([%w_]+)'",
}

---@param log string
---@return string? # the name that an error complains of
function wiring.unknown(log)
  -- A member that a value of a built-in type lacks means a wrong value, and no wrong name.
  log = log:gsub("'NoneType' object has no", ""):gsub("'%l+' object has no", "")
  for _, pattern in ipairs(UNKNOWN) do
    if log:find(pattern) then
      return log:match(pattern)
    end
  end
end

---Whether two names differ by case, by one letter, or by two that changed places.
---@param a string
---@param b string
---@return boolean
local function is_misspelling(a, b)
  a, b = a:lower():gsub("_", ""), b:lower():gsub("_", "")
  while a ~= "" and a:sub(1, 1) == b:sub(1, 1) do
    a, b = a:sub(2), b:sub(2)
  end
  while a ~= "" and a:sub(-1) == b:sub(-1) do
    a, b = a:sub(1, -2), b:sub(1, -2)
  end
  return #a <= 1 and #b <= 1 or #a == 2 and a == b:reverse()
end

---@param user guided.File
---@param home string the file that defines the name
---@param name string
---@return string
local function import_line(user, home, name)
  if user.grammar == "python" then
    local is_loose = project.folder(home) == project.folder(user.path)
      and not project.exists(project.join(project.folder(home), "__init__.py"))
    return ("from %s import %s"):format((is_loose and home:match("[^/]*$") or home):sub(1, -4):gsub("/", "."), name)
  end
  local from, to = project.folder(user.path), home
  local up = ""
  while from ~= "" and to:sub(1, #from + 1) ~= from .. "/" do
    from, up = project.folder(from), up .. "../"
  end
  to = (up == "" and "./" or up) .. to:sub(from == "" and 1 or #from + 2)
  return (imports.is_module(user) and 'import { %s } from "%s";' or 'const { %s } = require("%s");'):format(name, to)
end

---@param user guided.File
---@param name string that it imports and nothing defines
---@return string? # the function of that module which it most likely became
local function successor(user, name)
  local line = user.text:match("[^\n]*import [^\n]*" .. words.whole(name) .. "[^\n]*")
    or user.text:match(words.whole(name) .. "[^\n]*require[^\n]*")
    or ""
  local module = line:match("from [%w_.]-([%w_]+) import") or line:match("([%w_-]+)%.?%a*[\"']%)?;?$")
  local path = module and space.fs.list("", { glob = "**/" .. module .. ".*" }).paths[1]
  local file, found = path and source.open(path), {}
  for _, own in ipairs(file and file.outline or {}) do
    local fields = {
      { own.name, 2 },
      {
        source.slice(file --[[@as guided.File]], own.first_line, own.last_line),
        1,
      },
    }
    found[#found + 1] = own.kind == "function"
        and not user.text:find(words.whole(own.name))
        and { name = own.name, fields = fields }
      or nil
  end
  locate.score(words.terms(name), found)
  locate.best_first(found)
  return found[1] and (not found[2] or found[1].score > found[2].score) and found[1].name or nil
end

---@param name string
---@return guided.Version[] # likeliest first
function wiring.mend(name)
  local found, users, home = {}, {}, symbols.definitions(name).hits[1]
  local function offer(file, text)
    found[#found + 1] = text ~= file.text and { path = file.path, text = text } or nil
  end
  local definer = home and source.open(home.path)
  if definer then
    offer(definer, imports.export(definer, name))
  end
  for _, hit in ipairs(symbols.references(name).hits) do
    if #users < MAX_USERS and not source.is_test(hit.path) then
      words.include(users, hit.path)
    end
  end
  for _, path in ipairs(users) do
    local file = assert(source.open(path))
    offer(file, imports.complete(path, file.text, home and import_line(file, home.path, name)))
    for other in (not home and #name > 3 and file.text or ""):gmatch("[%a_][%w_]+") do
      if other ~= name and is_misspelling(name, other) then
        offer(file, (file.text:gsub(words.whole(name), other)))
        break
      end
    end
    local renamed = not home and successor(file, name)
    offer(file, renamed and (file.text:gsub(words.whole(name), renamed)) or file.text)
  end
  return found
end

return wiring
