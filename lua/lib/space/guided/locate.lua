-- Finds the files and the regions that a request is about. A word counts for more the rarer it is.

local request = require("space.guided.request")
local source = require("space.guided.source")
local words = require("space.guided.words")

local locate = {}

local MAX_FILES_READ = 16
local MAX_TERMS = 24
local MAX_MATCHES = 5000
local OUTDATED = "old|legacy|deprecated"
local RECORDS = words.set("json txt xml")

---Sorts by score, keeping the order of equals.
---@param items table[] each with a `score`
---@return any[]
function locate.best_first(items)
  local place = {}
  for index, item in ipairs(items) do
    place[item] = index
  end
  table.sort(items, function(a, b)
    return a.score > b.score or a.score == b.score and place[a] < place[b]
  end)
  return items
end

---@param asked guided.Request
---@return string[]
local function likely_paths(asked)
  local scores, ranked, sought = {}, {}, table.move(asked.names, 1, #asked.names, 1, {})
  table.move(asked.terms, 1, MAX_TERMS, #sought + 1, sought)
  for _, term in ipairs(#asked.paths > MAX_FILES_READ and sought or {}) do
    local holders, count = {}, 0
    local found = space.fs.search(table.concat(words.alike(term), "|"), { ignore_case = true, limit = MAX_MATCHES })
    for _, match in ipairs(found.matches) do
      count, holders[match.path] = count + (holders[match.path] and 0 or 1), true
    end
    for _, path in ipairs(asked.paths) do
      local hits = (holders[path] and 1 or 0) + (path:lower():find(term, 1, true) and 1 or 0)
      scores[path] = (scores[path] or 0) + hits * math.log(1 + #asked.paths / (count + 1))
    end
  end
  for _, path in ipairs(asked.paths) do
    local is_generated = path:find("[.-]lock") or path:find("%.min%.") or path:find("node_modules/")
    if not (source.is_data(path) or is_generated or path == "AGENTS.md") then
      ranked[#ranked + 1] = { path = path, score = (scores[path] or 0) + (words.index(asked.recent, path) and 5 or 0) }
    end
  end
  local paths = {}
  for _, entry in ipairs(locate.best_first(ranked)) do
    -- Reading a secret file takes the user's yes, so it is tried only where the request has its name, as `staging.env`.
    local is_open = not space.fs.info(entry.path).secret
      or entry.path:find("%.env")
        and words.coverage(words.stems(entry.path:match("[^/]*$"):gsub("%.env", ""), {}), asked.terms) == 1
    paths[#paths + 1] = #paths < MAX_FILES_READ and is_open and entry.path or nil
  end
  return paths
end

---The files that the request names, or else those that share the most with it.
---@param asked guided.Request
---@param paths? string[] in place of those
---@return guided.File[]
function locate.files(asked, paths)
  local files = {}
  for _, path in ipairs(paths or asked.files[1] and asked.files or likely_paths(asked)) do
    files[#files + 1] = source.open(path)
  end
  return files
end

---@param asked guided.Request
---@return guided.File[] # those that the request names, and then the likeliest of the rest
function locate.widely(asked)
  local paths = { table.unpack(asked.files) }
  for _, path in ipairs(likely_paths(asked)) do
    words.include(paths, path)
  end
  return locate.files(asked, paths)
end

---@class guided.Candidate
---@field fields { [1]: string, [2]: number }[] texts, each with the weight of a match in it
---@field score? number

---Gives each candidate a score for the terms that it holds.
---@param terms string[]
---@param candidates guided.Candidate[]
function locate.score(terms, candidates)
  local stems = {}
  for _, candidate in ipairs(candidates) do
    candidate.score = 0
  end
  for index = 1, math.min(#terms, MAX_TERMS) do
    local strengths, count, known = {}, 0, {}
    for place, candidate in ipairs(candidates) do
      local best, sum = 0, 0
      for _, field in ipairs(candidate.fields) do
        stems[field[1]] = stems[field[1]] or words.stems(field[1])
        local strength = words.match(terms[index], stems[field[1]], known) * field[2]
        best, sum = math.max(best, strength), sum + strength
      end
      strengths[place], count = best + (sum - best) / 4, count + math.min(best, 1)
    end
    for place, candidate in ipairs(candidates) do
      candidate.score = candidate.score + strengths[place] * math.log(1 + #candidates / math.max(count, 1))
    end
  end
end

---How likely a file is to be meant, before its words are counted.
---@param asked guided.Request
---@param path string
---@return number
function locate.prior(asked, path)
  local is_aside = source.is_test(path) and not words.find(asked.prose, "tests?")
    or source.is_prose(path)
    or words.find(path:gsub("_", " "), OUTDATED) and not words.find(asked.text:gsub("_", " "), OUTDATED)
    or path == "package.json"
      and not words.find(asked.prose, "packages?|version|scripts?|npm|node|depend%a*|name|licen[sc]e|file")
  return (is_aside and 0.4 or 1) * (words.index(asked.recent, path) and 1.5 or 1)
end

---@param region guided.Region
---@return string # the names that a block gives values to
local function defined(region)
  local names = {}
  for number = region.first, region.definition and 0 or region.last do
    local line = region.file.lines[number]
    names[#names + 1] = not words.find(line, "require|import") and line:match('^%s*[%w_ ."]-([%w_]+)"?%s*[:=]') or nil
  end
  return table.concat(names, " ")
end

---@param asked guided.Request
---@param files guided.File[]
---@return guided.Region[] # best first
function locate.regions(asked, files)
  local regions, is_question = {}, request.is_question(asked)
  for _, file in ipairs(files) do
    for _, region in ipairs(source.regions(file)) do
      local definition = region.definition or {}
      region.fields = {
        { source.slice(file, source.top(region), region.last), 1 },
        { definition.name or "", 2 },
        { defined(region), 1.5 },
        { (definition.parent or "") .. " " .. file.path:gsub("%.%w+$", ""), 0.7 },
      }
      regions[#regions + 1] = region
    end
  end
  locate.score(asked.terms, regions)
  local place = source.places(asked.text)[1] or {}
  for _, region in ipairs(regions) do
    local name = region.definition and region.definition.name
    local named = name and (words.index(asked.names, name) and 20 or asked.prose:find(words.whole(name)) and 1) or 0
    for _, quoted in ipairs(asked.quoted) do
      named = named + (region.fields[1][1]:find(quoted, 1, true) and #quoted > 3 and 5 or 0)
    end
    -- `liters_to_gallons` and `gallons_to_liters` have the same words.
    named = named
      + (
        name and name:find("_") and words.find(asked.prose, (words.escape(name:lower()):gsub("%%_", "s? "))) and 3 or 0
      )
    for number in (is_question and asked.prose or ""):gmatch("%f[%w.]%d%d+%f[^%w]") do
      named = named + (region.fields[1][1]:find("[=:] " .. number .. "%f[^%w.]") and not name and 3 or 0)
    end
    local is_traced = place.path == region.file.path and region.first <= place.line and place.line <= region.last
    named = named + (is_traced and 20 or 0)
    -- A change is more often to a function than to the lines around it.
    local weight = region.file.grammar and not name and not is_question and 0.7 or 1
    region.score = (region.score * weight + named) * locate.prior(asked, region.file.path)
  end
  return locate.best_first(regions)
end

---@param path string
---@param head string
---@param is_named boolean
---@return any # whether it holds records, and not settings or prose
local function holds_records(path, head, is_named)
  local _, lines = head:gsub("\n", "")
  return source.is_data(path)
    or path:find("%.json$") and head:find("%[%s*[{%d]")
    or path:find("%.xml$") and head:find("<(%a+) [^>]*/>%s*<%1 ")
    or path:find("%.txt$") and (is_named or lines > 5 and #head < lines * 40 and not path:find("requirements"))
end

---The data files that a request names, or whose names or headings share words with it.
---@param asked guided.Request
---@return string[] # best first
function locate.data_files(asked)
  local found, paths, count = {}, {}, 0
  for _, path in ipairs(asked.files[1] and asked.files or asked.paths) do
    if count < MAX_FILES_READ and (source.is_data(path) or RECORDS[path:match("[^.]*$")]) then
      local read, head = pcall(space.fs.read_lines, path, { bytes = 4000 })
      local stems, shared = read and words.stems(path .. " " .. head.text) or {}, asked.files[1] and 1 or 0
      for _, term in ipairs(asked.terms) do
        shared = shared + words.match(term, stems)
      end
      count = count + 1
      local is_meant = shared > 0 and holds_records(path, read and head.text or "", asked.files[1] ~= nil)
      found[#found + 1] = is_meant and { path = path, score = shared } or nil
    end
  end
  for index, entry in ipairs(locate.best_first(found)) do
    paths[index] = entry.path
  end
  return paths
end

return locate
