-- Reads CODEOWNERS, whose patterns are like those of .gitignore.

local codeowners = {}

---@param glob string # one part of a pattern, between slashes
---@param name string
local function part_matches(glob, name)
  local pattern = glob:gsub("%*+", "*"):gsub("%p", function(mark)
    return mark == "*" and ".*" or mark == "?" and "." or "%" .. mark
  end)
  return name:find("^" .. pattern .. "$") ~= nil
end

---@param path string
---@return string[]
local function split(path)
  local parts = {}
  for part in path:gmatch("[^/]+") do
    parts[#parts + 1] = part ~= "." and part or nil
  end
  return parts
end

---@param pattern string
---@param path string
local function matches(pattern, path)
  local is_anchored = pattern:find("/.") ~= nil
  local globs, names = split((is_anchored and "" or "**/") .. pattern:gsub("/$", "/*/**")), split(path)
  local function from(glob, name)
    if glob > #globs then
      -- A folder's pattern covers all below it, but `docs/*` only its own files.
      return name > #names or not pattern:find("/%*$")
    elseif globs[glob] == "**" then
      return from(glob + 1, name) or (name <= #names and from(glob, name + 1))
    end
    return name <= #names and part_matches(globs[glob], names[name]) and from(glob + 1, name + 1)
  end
  return from(1, 1)
end

---The last rule that matches decides.
---@param text string
---@param path string # relative to the project root
---@return string # the owners, or an empty string
function codeowners.of(text, path)
  local found = ""
  for line in text:gmatch("[^\r\n]+") do
    local pattern, owners = line:gsub("#.*", ""):match("^%s*(%S+)%s*(.-)%s*$")
    if pattern and matches(pattern, path) then
      found = owners
    end
  end
  return found
end

return codeowners
