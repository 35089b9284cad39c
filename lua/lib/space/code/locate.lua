-- Ranks the project's regions for a request.

local files = require("space.code.locate_files")
local regions = require("space.code.regions")
local scoring = require("space.code.locate_score")
local terms = require("space.code.terms")

local locate = {}

local MAX_REQUEST_BYTES, MAX_FAILURES, MAX_FILES, MAX_BYTES = 16000, 5, 24, 600000
local MAX_WHOLE_BYTES, WINDOW_BYTES = 2400, 800
-- A match is weak under this score, or under this share of the best one.
local MIN_SCORE, MIN_SHARE = 0.4, 0.2

---Narrows a long region to the lines around those that match best.
---@param query space.Query
---@param match space.Match
---@param weights table<space.Term, number>
---@param traced table<integer, number>
local function narrow(query, match, weights, traced)
  local region, lines, best, first, value = match.region, match.file.lines, 0, match.region.first, 0
  for number = region.first, region.last do
    local counts = match.file.comments[number] and {} or terms.count(query, lines[number])
    value = value * 0.8 + 100 * (traced[number] or 0)
    for _, term in ipairs(query.terms) do
      value = value + (weights[term] * math.min(counts[term] or 0, 1)) ^ 2
    end
    if value > best then
      best, first = value, number
    end
  end
  local last, bytes = first, #lines[first]
  while bytes < WINDOW_BYTES and last - first < region.last - region.first do
    first, last = math.max(first - 1, region.first), math.min(last + 1, region.last)
    bytes = #table.concat(lines, "\n", first, last)
  end
  region.partial, region.first, region.last, region.text = true, first, last, table.concat(lines, "\n", first, last)
end

---@param request string
---@param options? { failures?: space.TestFailure[], path?: string, limit?: integer } `limit` is 20 by default
---@return space.Region[] # best first, and not overlapping
function locate.rank(request, options)
  options = options or {}
  local text = request:sub(1, MAX_REQUEST_BYTES)
  for _, failure in ipairs(table.move(options.failures or {}, 1, MAX_FAILURES, 1, {})) do
    local report = table.concat({ failure.name, failure.place or "", table.unpack(failure.lines or {}) }, "\n")
    text = text .. "\n" .. report:sub(1, 400)
  end
  local query, matches, opened, ranked = terms.query(text), {}, {}, {}
  -- A `path` that is missing, secret or unreadable has no regions.
  local searched, candidates = pcall(function()
    return query.terms[1] and not space.fs.info(options.path or ".").secret and files.candidates(query, options.path)
  end)
  if not (searched and candidates) then
    return {}
  end
  local function read_and_score(paths)
    local bytes = 0
    for place, path in ipairs(table.move(paths, 1, MAX_FILES, 1, {})) do
      local file = bytes < MAX_BYTES
        and (place <= MAX_FILES / 4 or files.is_source(path))
        and not opened[path]
        and regions.open(path)
      if file then
        opened[path], bytes = true, bytes + file.bytes
        for _, region in ipairs(file.regions) do
          table.insert(matches, scoring.match(query, file, region))
        end
      end
    end
    return scoring.score(query, matches, candidates)
  end
  local weights, by_name = read_and_score(candidates.paths)
  if candidates.total > MAX_FILES and matches[1] then
    weights = read_and_score(files.defining(text .. "\n" .. matches[1].code, query, by_name, options.path))
  end
  for _, match in ipairs(table.move(matches, 1, options.limit or 20, 1, {})) do
    if match.region.score <= 0 then
      break
    elseif #match.region.text:gsub('""".-"""', "") > MAX_WHOLE_BYTES then
      narrow(query, match, weights, candidates.named[match.region.path] or {})
    end
    table.insert(ranked, match.region)
  end
  return ranked
end

---@param ranked space.Region[] best first
---@return space.Region[] # without weak matches
function locate.strong(ranked)
  return require("space.lists").filter(ranked, function(region)
    return region.score >= math.max(MIN_SCORE, MIN_SHARE * ranked[1].score)
  end)
end

return locate
