-- Listings and matches, a page at a time.

local files = require("space.files")

local search = {}

search.PATHS_A_PAGE = 100
local MATCHES_A_PAGE = 50
local MAX_OFFSET = 100000

---@param offset? integer
---@return integer # how many results to pass over
local function skipped(offset)
  return math.max(0, math.min(offset or 0, MAX_OFFSET))
end

---@param lines string[] every result up to the end of this page
---@param total integer
---@param skip integer
---@return string
local function page(lines, total, skip)
  if skip >= #lines then
    return ("There are only %d. Use a smaller offset."):format(total)
  end
  local rest = total > #lines
    and ("\n[%d more. Narrow it down, or go on with offset=%d]"):format(total - #lines, #lines)
  return table.concat(lines, "\n", skip + 1) .. (rest or "")
end

---@param path? string
---@param options space.ListOptions
---@param offset? integer
---@return string? # nil where nothing is found
---@return integer total
function search.paths(path, options, offset)
  files.existing(path or "")
  options.limit = skipped(offset) + search.PATHS_A_PAGE
  local listing = space.fs.list(path, options)
  local partial = listing.partial and "\n[Too many files to look at them all. Name a folder.]" or ""
  local text = listing.total > 0 and page(listing.paths, listing.total, skipped(offset)) or ""
  return text .. partial ~= "" and text .. partial or nil, listing.total
end

---A pattern that is no valid regular expression, such as `print(`, is taken as plain text.
---@param pattern string
---@param options space.SearchOptions
---@param offset? integer
---@return string
function search.matches(pattern, options, offset)
  local info = files.existing(options.path or "")
  options.limit = skipped(offset) + MATCHES_A_PAGE
  local valid, found = pcall(space.fs.search, pattern, options)
  if not valid and not tostring(found):find("not a valid regular expression", 1, true) then
    error(found, 0)
  elseif not valid then
    options.literal = true
    found = space.fs.search(pattern, options)
  end
  local lines = {}
  for index, match in ipairs(found.matches) do
    lines[index] = ("%s:%d: %s"):format(match.path, match.line, match.text)
  end
  local none = info.kind == "folder" and "No matches. Ignored, binary and secret files are not searched."
    or "No matches."
  local parts = { lines[1] and page(lines, found.total, skipped(offset)) or none }
  if not valid then
    parts[#parts + 1] = "[The pattern is no valid regular expression, so it was taken as plain text.]"
  elseif not lines[1] and pattern:find("%f[\\(%[][(%[]") then
    parts[#parts + 1] = "[To match a ( or a [ itself, put \\ before it.]"
  end
  for _, failure in ipairs(found.failures) do
    parts[#parts + 1] = ("[Not searched: %s]"):format(failure)
  end
  return table.concat(parts, "\n")
end

return search
