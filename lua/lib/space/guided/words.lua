-- Words of a request and of code, made comparable.

local words = {}

---@param text string words with spaces between them
---@return table<string, boolean>
function words.set(text)
  local found = {}
  for word in text:gmatch("%S+") do
    found[word] = true
  end
  return found
end

local COMMON = words.set([[
  a about add all also am an and any are as at be because been but by can change code could did do does don for from
  function get gets give had has have hi how i if in instead into is it its just let like ll make me method my need no
  not now of on one ones or our please right should so some than thanks that the their them then there these they think
  this to too up us ve want was we what when where which who why will with would you your fix
]])
local SHORT = {
  db = "database",
  dir = "directory",
  folder = "directory",
  msg = "message",
  colour = "color",
  mem = "memory",
  maximum = "max",
  minimum = "min",
}
-- Words that people and programs use for one another.
local SYNONYMS = {
  "delete remove erase wipe clear purge drop unlink rmtree",
  "save write store persist dump flush",
  "load read restore fetch open",
  "check validate verify valid",
  "max limit cap most",
  "accept allow permit support",
  "format type kind extension",
  "disk path filesystem",
  "image photo picture",
  "retry retries attempt tries",
  "fail failure bad wrong invalid",
  "login password signin",
  "indent tab indentation",
  "fast speed",
  "calculate compute",
  "price cost fee charge",
  "send notify mail",
  "search find lookup",
  "expire ttl lifetime timeout last duration long age",
  "wait delay sleep pause",
  "interval every often frequency period",
  "keep retain retention hold",
  "thread worker concurrency parallel",
  "replica instance copies",
  "database datasource postgres mysql",
  "connection pool",
  "expose publish host",
  "production prod live",
  "development dev",
  "verbose verbosity level",
}
local LEADS = "so|now|also|just|please|in file|[cw]%a+ you|can we|let's|i'd like to|i %a+ y?o?u? ?to|please"

---@param word string in lower case
---@return string
local function stem(word)
  for _, ending in ipairs({ "ies$", "ing$", "ed$", "es$", "%f[s]s$", "[ey]$" }) do
    local short = word:gsub(ending, "")
    short = ending == "ing$" and short ~= word and short:gsub("([gmnpt])%1$", "%1") or short
    if short ~= word and #short >= 3 then
      return short
    end
  end
  return word
end

---@type table<string, string>
local stemmed = {}

---The distinct stems, in order. `maxSize` and `max_size` both give two.
---@param text string
---@param skip? table<string, boolean>
---@return string[]
function words.stems(text, skip)
  local found, seen = {}, {}
  local spaced = text:gsub("(%l)(%u)", "%1 %2"):gsub("(%u)(%u%l)", "%1 %2"):lower()
  for word in spaced:gmatch("[%a\128-\255][%w\128-\255]+") do
    local short = stemmed[word] or stem(SHORT[word] or word)
    stemmed[word] = short
    if not (seen[short] or skip and skip[word]) then
      seen[short], found[#found + 1] = true, short
    end
  end
  return found
end

---The stems that are worth searching for.
---@param text string
---@return string[]
function words.terms(text)
  return words.stems((text:gsub("%f[%w]next to ", "")), COMMON)
end

---@type table<string, string> a stem's line in SYNONYMS
local groups = {}
for _, line in ipairs(SYNONYMS) do
  for word in line:gmatch("%S+") do
    groups[stem(word)] = line
  end
end

---@param term string
---@return string[] # the term and its synonyms
function words.alike(term)
  local found = words.stems(groups[term] or "")
  words.include(found, term)
  return found
end

---@param term string
---@param other string
---@return number
local function closeness(term, other)
  -- "number" is a part of "relativenumber", but "port" is none of "export".
  local at = #term >= 4 and other:find(term, 1, true)
  if other == term then
    return 1
  elseif
    at == 1
    or at and at > 4
    or #other >= 3 and (#other > 5 or #other <= #term * 0.6) and term:sub(1, #other) == other
  then
    return 0.7
  end
  return groups[term] and groups[term] == groups[other] and 0.5 or 0
end

---How well a term is among some stems: 1 if it is, less if it is shortened, run together or a synonym.
---@param term string
---@param stems string[]
---@param known? table<string, number> remembers this term's results between calls
---@return number
function words.match(term, stems, known)
  local best = 0
  known = known or {}
  for index = 1, #stems do
    local other = stems[index]
    local strength = known[other] or closeness(term, other)
    known[other], best = strength, strength > best and strength or best
  end
  return best
end

---The share of a name's stems that some terms have.
---@param stems string[]
---@param terms string[]
---@return number
function words.coverage(stems, terms)
  local covered = 0
  for _, own in ipairs(stems) do
    local best = 0
    for _, term in ipairs(terms) do
      best = math.max(best, closeness(term, own))
    end
    covered = covered + best / #stems
  end
  return covered
end

---Where the first of some whole words or phrases is, whatever the case.
---@param text string
---@param choices string Lua patterns with `|` between them
---@return integer? first
---@return integer? last
function words.find(text, choices)
  local lower, first, last = text:lower(), nil, nil
  for choice in choices:gmatch("[^|]+") do
    local from, to =
      lower:find((choice:find("^^") and "" or "%f[%w_]") .. choice .. (choice:find("$$") and "" or "%f[^%w_]"))
    if from and from < (first or math.huge) then
      first, last = from, to
    end
  end
  return first, last
end

---@param code string
---@param patterns string with `|` between them; unlike those of `find`, they may match inside a word
---@return boolean
function words.shows(code, patterns)
  for pattern in patterns:gmatch("[^|]+") do
    if code:find(pattern) then
      return true
    end
  end
  return false
end

---Whether a sentence or a clause opens with one of some words, after any politeness.
---@param text string
---@param choices string as for `find`
---@return boolean
function words.opens(text, choices)
  for clause in text:lower():gsub(" and ", "."):gsub(" then ", "."):gsub(" %- ", "."):gmatch("[^.,;:!?\n]+") do
    clause = clause:gsub("^%s+", "")
    for lead in LEADS:gmatch("[^|]+") do
      clause = clause:gsub("^" .. lead .. " ", "")
    end
    if words.find(clause, choices) == 1 then
      return true
    end
  end
  return false
end

---@param text string
---@return string # a Lua pattern for just that text
function words.escape(text)
  return (text:gsub("%p", "%%%0"))
end

---@param name string
---@return string # a Lua pattern for the name, where it is not part of a longer one
function words.whole(name)
  return (name:find("^[%w_]") and "%f[%w_]" or "") .. words.escape(name) .. (name:find("[%w_]$") and "%f[^%w_]" or "")
end

---@param text string
---@param other string
---@return boolean # whether each number of the one, apart from 0 and 1, is in the other
function words.has_numbers_of(text, other)
  for number in text:gmatch("%f[%w_.]%d+%.?%d*%f[^%w_]") do
    number = number:gsub("%.0*$", "")
    if not (number:find("^[01]$") or other:gsub("_", ""):find("%f[%d]" .. words.escape(number) .. "%f[%D]")) then
      return false
    end
  end
  return true
end

---@param list any[]
---@param item any
---@return integer?
function words.index(list, item)
  for index, other in ipairs(list) do
    if other == item then
      return index
    end
  end
end

---@param list any[]
---@param item any
function words.include(list, item)
  list[#list + 1] = not words.index(list, item) and item or nil
end

return words
