-- Finds where a project declares its own version.

local endings = require("space.endings")
local files = require("space.files")
local languages = require("space.languages")
local lists = require("space.lists")

local versions = {}

local DECLARATION = [[(?i)^\s*((export|const|var|let|pub) )*["']?_*version_*["']?(: [&\w]+)?\s*[:=]\s*["']?\d+\.\d]]
local NUMBER = "%d+%.%d[%w.+-]*"
local MANIFESTS = " package.json pyproject.toml setup.py setup.cfg Cargo.toml composer.json pubspec.yaml "
-- The versions in these belong to other packages, or to examples.
local FOREIGN = { "[.-]lock%f[%W]", "/%.", "/vendor/", "/node_modules/", "/tests?/", "/fixtures/", "/examples?/" }
local PARTS = { major = 1, minor = 2, patch = 3 }

---@alias space.Declaration { path: string, line: integer, version: string }

---@param match { path: string, line: integer }
---@return boolean
local function is_own(match)
  for _, pattern in ipairs(FOREIGN) do
    if ("/" .. match.path):find(pattern) then
      return false
    end
  end
  local above = table.concat(lists.slice(endings.split(files.read(match.path)), 1, match.line), "\n")
  local section = ("\n" .. above):match(".*\n%[([^\n]*)%]") or ""
  return not section:find("dependencies")
end

---@param path string
---@return number # lowest for the file that is likeliest to be right, and infinite for one that can't tell
local function rank(path)
  local language = languages.of(path)
  if MANIFESTS:find(" " .. path .. " ", 1, true) then
    return -1
  end
  -- Sphinx's conf.py often lags behind.
  return language and not language.data and not path:find("^docs?/") and select(2, path:gsub("/", "")) or math.huge
end

---The version is that of the top folder's manifest, or else of the source file that is nearest the top. Only a file's
---first declaration counts, since later ones are of other things.
---@return space.Declaration[] # those of that version
function versions.declarations()
  local found, seen, current, least = {}, {}, nil, math.huge
  for _, match in ipairs(space.fs.search(DECLARATION).matches) do
    local path, version = match.path, match.text:match(NUMBER)
    if not seen[path] and (languages.of(path) or rank(path) < 0) and is_own(match) then
      if rank(path) < least then
        current, least = version, rank(path)
      end
      table.insert(found, { path = path, line = match.line, version = version })
    end
    seen[path] = true
  end
  return lists.filter(found, function(declaration)
    return declaration.version == current
  end)
end

---@param current string
---@param wanted string a version, or the name of the part to raise
---@return string? # nil where it is neither
function versions.next(current, wanted)
  local raised = PARTS[wanted]
  if not raised then
    return wanted:match("^v?(" .. NUMBER .. ")$")
  end
  local parts = { current:match("^(%d+)%.(%d+)%.?(%d*)") }
  for index, part in ipairs(parts) do
    parts[index] = index < raised and part or index == raised and (tonumber(part) or 0) + 1 or 0
  end
  return table.concat(parts, ".")
end

---@param declarations space.Declaration[]
---@param version string
---@return space.Step[]
function versions.steps(declarations, version)
  return lists.map(declarations, function(declaration)
    local was = files.read(declaration.path)
    local lines, ends = endings.split(was)
    for number, line in ipairs(lines) do
      lines[number] = (number == declaration.line and line:gsub(NUMBER, version, 1) or line) .. ends[number]
    end
    return { path = declaration.path, text = table.concat(lines), was = was }
  end)
end

return versions
