-- Finds the real paths that a path which doesn't exist most likely meant.

local lists = require("space.lists")
local lookalike = require("space.lookalike")

local similar = {}

local MAX_PATHS_SHOWN = 3
local MAX_PATHS_COMPARED = 200000
local MAX_TYPOS = 2

---The letters to add, drop, change or swap to turn `a` into `b`, or nil if that takes more than `most`.
---@param a string
---@param b string
---@param most integer
---@return integer?
local function typos(a, b, most)
  if a == b then
    return 0
  elseif most == 0 or math.abs(#a - #b) > most then
    return nil
  end
  local at = 1
  while a:byte(at) == b:byte(at) do
    at = at + 1
  end
  local function after(in_a, in_b)
    return typos(a:sub(at + in_a), b:sub(at + in_b), most - 1) or most
  end
  local fewest = math.min(after(1, 1), after(1, 0), after(0, 1))
  if a:byte(at) == b:byte(at + 1) and a:byte(at + 1) == b:byte(at) then
    fewest = math.min(fewest, after(2, 2))
  end
  return fewest < most and fewest + 1 or nil
end

---@param path string
---@return string folder
---@return string stem
---@return string extension
local function parts(path)
  local folder, name = ("/" .. path):lower():gsub("/$", ""):match("^(.*/)([^/]*)$")
  local stem, extension = (name or ""):match("^(.+)(%.[^.]*)$")
  return folder or "/", stem or name or "", extension or ""
end

---@param text string
---@return string
local function glob_escape(text)
  return (text:gsub("%p", "\\%0"))
end

---The paths that fit a glob and whose name is like that of `path`, the likeliest first.
---@param path string
---@param glob string
---@return string[]
local function alike(path, glob)
  local folder, stem, extension = parts(path)
  local costs, found, most = {}, {}, math.min(MAX_TYPOS, math.floor(#stem / 3))
  for _, other in ipairs(space.fs.list("", { glob = glob, folders = true, limit = MAX_PATHS_COMPARED }).paths) do
    local other_folder, other_stem, other_extension = parts(other)
    local cost = typos(lookalike.fold(stem), lookalike.fold(other_stem), most)
    if cost then
      cost = 2 * cost + (extension == other_extension and 0 or 2) + (folder == other_folder and 0 or 1)
      -- Of several in other folders, prefer one whose folders were named.
      for name in other_folder:gmatch("[^/]+") do
        cost = cost + (folder:find("/" .. name .. "/", 1, true) and -0.1 or 0.01)
      end
      costs[other] = cost
      table.insert(found, other)
    end
  end
  table.sort(found, function(a, b)
    return costs[a] < costs[b] or costs[a] == costs[b] and a < b
  end)
  return lists.slice(found, 1, MAX_PATHS_SHOWN)
end

---The path as it is spelled on disk, where each of its missing parts looks just like one name there.
---@param path string
---@return string
function similar.spelling(path)
  local folder, name = path:match("^(.*/)([^/]+)/*$")
  folder, name = folder or "", name or path:match("^([^/]+)/*$")
  if not name or space.fs.info(path) then
    return path
  end
  local real_folder, same = similar.spelling(folder), {}
  local listed, listing = pcall(space.fs.list, real_folder, { depth = 1, folders = true, limit = MAX_PATHS_COMPARED })
  for _, other in ipairs(listed and listing.paths or {}) do
    other = other:match("^.*/([^/]+)/?$") or other:match("^[^/]+")
    if lookalike.fold(other) == lookalike.fold(name) then
      same[#same + 1] = other
    end
  end
  return real_folder .. (#same == 1 and same[1] or name) .. path:sub(#folder + #name + 1)
end

---Up to three real paths for one that doesn't exist: with a typo, in another folder or with another extension.
---@param path string
---@return string[]
function similar.paths(path)
  path = path:gsub("\\", "/"):gsub("^%./", "")
  local respelled = similar.spelling(path)
  if respelled ~= path and space.fs.info(respelled) then
    return { respelled }
  end
  local _, stem, extension = parts(path)
  local same_name = alike(path, glob_escape(stem .. extension))
  if same_name[1] or not utf8.len(stem) then
    return same_name
  end
  -- A typo leaves the start or the end of a name alone, so the host can pass over most files.
  local third = math.max(math.floor(utf8.len(stem) / 3), 1)
  local start = glob_escape(stem:sub(1, utf8.offset(stem, third + 1) - 1))
  local finish = glob_escape(stem:sub(utf8.offset(stem, -third)))
  return alike(path, ("{%s*,*%s,*%s.*}"):format(start, finish, finish))
end

return similar
