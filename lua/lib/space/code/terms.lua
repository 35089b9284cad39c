-- The terms of a request, and how often a text has them. No list of any language's words is involved.

local terms = {}

local MAX_TERMS = 120

---A search finds a term by `pattern`, and the lines found hold `stem`. Only `loose` terms have other forms.
---@alias space.Term { word: string, weight: number, pattern: string, stem: string, start: string? }

---@class space.Query
---@field text string
---@field terms space.Term[]
---@field loose space.Term[]
---@field by_word table<string, space.Term>
---@field identifiers table<string, boolean> the names that are written as code
---@field literals string[] the texts in quotes
---@field cache table<string, table<space.Term, number>> the terms in each token that was met

---`maxSize` and `max_size` both give two words. Other scripts may have no spaces, so they are cut into
---overlapping pieces of six bytes: two Chinese characters, or three Cyrillic letters.
---@param text string
---@return string[]
function terms.split(text)
  local words = {}
  for word in text:gsub("([%l%d])(%u)", "%1 %2"):gsub("(%u)(%u%l)", "%1 %2"):lower():gmatch("%w+") do
    table.insert(words, word)
  end
  for place in text:gmatch("()[\194-\244]") do
    local start = place --[[@as integer]]
    local piece = text:sub(start, start + 5)
    if #piece == 6 and not piece:find("[\0-\127]") and utf8.len(piece) then
      table.insert(words, piece)
    end
  end
  return words
end

---@param text string
---@return space.Query
function terms.query(text)
  local query = { text = text, terms = {}, loose = {}, by_word = {}, identifiers = {}, literals = {}, cache = {} }
  local function add(parts, weight)
    local word = table.concat(parts)
    if #word >= 3 and #word < 80 and not query.by_word[word] and #query.terms < MAX_TERMS then
      local term = { word = word, weight = weight, stem = word, pattern = table.concat(parts, "_?") }
      if #parts == 1 and word:find("^%a+$") then
        term.start, term.stem = word:sub(1, 3), word:sub(1, math.max(4, #word - 3))
        term.pattern = term.stem
        table.insert(query.loose, term)
      end
      query.by_word[word] = term
      table.insert(query.terms, term)
    end
  end
  -- What is written as code goes first, so that the limit on terms drops only prose.
  for sigil, name, stop in text:gmatch("([`@]?)([%a_][%w_]*)()") do
    if sigil ~= "" or text:find("^[(`]", stop) or name:find("_") or name:find("%l%u") then
      query.identifiers[name] = true
      add(terms.split(name), 1.5)
    end
  end
  for _, word in ipairs(terms.split(text)) do
    add({ word }, word:find("^%a") and 1 or 0.5)
  end
  -- A command's flag is as good as quoted.
  for _, literal in text:gsub("%f[^ \0]%-%-%a[%w-]+", "`%0`"):gmatch("%f[%w\"'`]([\"'`])([^\n]-)%1") do
    if #literal > 3 and #query.literals < MAX_TERMS then
      table.insert(query.literals, literal)
    end
  end
  return query
end

---@param query space.Query
---@param token string
---@return table<space.Term, number> # 1 for the same word, less for another form of it or for words run together
local function terms_in(query, token)
  local words, found = terms.split(token), {}
  local joined = table.concat(words)
  for _, term in ipairs(query.loose) do
    for _, word in ipairs(joined:find(term.start, 1, true) and words or {}) do
      local shared = 0
      while shared < #word and word:byte(shared + 1) == term.word:byte(shared + 1) do
        shared = shared + 1
      end
      if shared >= 4 or shared == 3 and #word + #term.word == 7 then
        found[term] = math.max(found[term] or 0, shared / math.max(#word, #term.word))
      elseif #term.word >= 4 and word:find(term.word, 2, true) then
        found[term] = found[term] or 0.4
      end
    end
  end
  for _, word in ipairs({ joined, table.unpack(words, 1, math.min(#words, 500)) }) do
    if query.by_word[word] then
      found[query.by_word[word]] = 1
    end
  end
  return found
end

---@param query space.Query
---@param text string
---@return table<space.Term, number>
function terms.count(query, text)
  local counts, cache = {}, query.cache
  for token in text:gmatch("[%w_\128-\255][%w_\128-\255]+") do
    cache[token] = cache[token] or terms_in(query, token)
    for term, strength in next, cache[token] do
      counts[term] = (counts[term] or 0) + strength
    end
  end
  return counts
end

return terms
