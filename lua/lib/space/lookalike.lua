-- Characters that look like others. A model reads a no-break space or a curly quote, and writes the plain one back.

local lists = require("space.lists")

local lookalike = {}

local NON_ASCII = "[\194-\244][\128-\191]*"
local MAX_NAMED = 5
-- Past so many pairs of pieces, the changed middle of a text stays as the model wrote it.
local MAX_COMPARED = 1000000

---@type { plain: string, name: string, [integer]: integer }[]
-- stylua: ignore
local KINDS = {
  { plain = " ", name = "non-breaking space", 0xA0, 0x2007, 0x202F },
  { plain = " ", name = "typographic space",
    0x2000, 0x2001, 0x2002, 0x2003, 0x2004, 0x2005, 0x2006, 0x2008, 0x2009, 0x200A, 0x205F, 0x3000 },
  { plain = "", name = "invisible character", 0xAD, 0x200B, 0x200C, 0x200D, 0x200E, 0x200F, 0x2060, 0xFE0F, 0xFEFF },
  { plain = "'", name = "curly quote", 0x2BC, 0x2018, 0x2019, 0x201A, 0x201B, 0x2032 },
  { plain = '"', name = "curly quote", 0x201C, 0x201D, 0x201E, 0x201F, 0x2033 },
  { plain = "-", name = "dash", 0x2010, 0x2011, 0x2012, 0x2013, 0x2014, 0x2015, 0x2212 },
  { plain = "...", name = "ellipsis", 0x2026 },
}

local KIND_OF = {}
for _, kind in ipairs(KINDS) do
  for _, code in ipairs(kind) do
    KIND_OF[utf8.char(code)] = kind
  end
end

---By a character, the one spelling of all that look like it.
local FOLDED = setmetatable({}, {
  __index = function(known, char)
    known[char] = KIND_OF[char] and KIND_OF[char].plain or utf8.len(char) and space.text.normalize(char, "NFD") or char
    return known[char]
  end,
})

---@param text string
---@param at integer
---@return boolean # whether an accent that belongs to the letter before stands at `at`
local function is_accent(text, at)
  return (text:find("^\204", at) or text:find("^\205[\128-\175]", at) or text:find("^\227\130[\153\154]", at)) ~= nil
end

---Texts that look the same give the same.
---@param text string
---@return string
function lookalike.fold(text)
  return (text:gsub(NON_ASCII, FOLDED))
end

---Without any white space but what keeps two words apart.
---@param text string
---@return string
function lookalike.squeeze(text)
  return (text:gsub("([%w_\128-\255])%s+%f[%w_\128-\255]", "%1\0"):gsub("%s+", ""))
end

---Turns ascending places in the folded text into places in the text.
---@param text string
---@return fun(position: integer, is_end?: boolean): integer? # nil inside a letter; an end is the place after a match
function lookalike.unfolder(text)
  local shift, first, last = 0, text:find(NON_ASCII)
  return function(position, is_end)
    while first do
      local size = #FOLDED[text:sub(first, last)]
      -- What is invisible at either end of a match is no part of it.
      if position < first - shift or position == first - shift and (size > 0 or is_end) then
        break
      elseif position < first - shift + size then
        return nil
      end
      shift = shift + last - first + 1 - size
      first, last = text:find(NON_ASCII, last + 1)
    end
    return not is_accent(text, position + shift) and position + shift or nil
  end
end

---@param text string
---@return string[] # its words, runs of dots and other signs, each with the invisible characters after it
local function pieces(text)
  local list, previous = {}, nil
  for char in text:gmatch(utf8.charpattern) do
    local folded = lookalike.fold(char)
    local class = folded == "" and previous
      or folded:find("^[%w_\128-\255]") and "word"
      or folded:match("^%.")
      or "sign"
    if list[1] and (folded == "" or class == previous and class ~= "sign") then
      table.insert(list[#list], char)
    else
      table.insert(list, { char })
    end
    previous = class
  end
  for index, chars in ipairs(list) do
    list[index] = table.concat(chars)
  end
  return list
end

---A longest common subsequence.
---@param a string[]
---@param b string[]
---@return table<integer, integer> # for each piece of `a` that `b` has too, its place there
local function align(a, b)
  local places, first, last_a, last_b = {}, 1, #a, #b
  while first <= math.min(last_a, last_b) and a[first] == b[first] do
    places[first] = first
    first = first + 1
  end
  while first <= math.min(last_a, last_b) and a[last_a] == b[last_b] do
    places[last_a] = last_b
    last_a, last_b = last_a - 1, last_b - 1
  end
  if (last_a - first) * (last_b - first) > MAX_COMPARED then
    return places
  end
  local shared = { [last_a + 1] = {} }
  for i = last_a, first, -1 do
    local row, below = {}, shared[i + 1]
    for j = last_b, first, -1 do
      row[j] = a[i] == b[j] and (below[j + 1] or 0) + 1 or math.max(below[j] or 0, row[j + 1] or 0)
    end
    shared[i] = row
  end
  local i, j = first, first
  while i <= last_a and j <= last_b do
    if a[i] == b[j] then
      places[i] = j
      i, j = i + 1, j + 1
    elseif (shared[i + 1][j] or 0) >= (shared[i][j + 1] or 0) then
      i = i + 1
    else
      j = j + 1
    end
  end
  return places
end

---`new`, with the file's own spelling of all that the model left as it was.
---@param new string
---@param sent string the old text, as the model sent it
---@param real string the same, as the file has it
---@return string
function lookalike.keep(new, sent, real)
  local new_pieces, real_pieces, was_sent = pieces(new), pieces(real), {}
  for _, piece in ipairs(pieces(sent)) do
    was_sent[piece] = true
  end
  for index, place in pairs(align(lists.map(new_pieces, lookalike.fold), lists.map(real_pieces, lookalike.fold))) do
    if was_sent[new_pieces[index]] then
      new_pieces[index] = real_pieces[place]
    end
  end
  return table.concat(new_pieces)
end

---@param text string
---@return string? # such as `U+00A0 (non-breaking space)`, for those of its characters that look like others
function lookalike.name(text)
  local names, seen = {}, {}
  for char in text:gmatch(NON_ASCII) do
    local name = KIND_OF[char] and KIND_OF[char].name or is_accent(char, 1) and "combining accent"
    if name and not seen[char] and #names < MAX_NAMED and utf8.len(char) then
      seen[char] = true
      table.insert(names, ("U+%04X (%s)"):format(utf8.codepoint(char), name))
    end
  end
  return names[1] and table.concat(names, ", ")
end

---A regular expression for a plain text and for all that looks like it.
---@param text string
---@return string? # nil where only the text itself would match
function lookalike.pattern(text)
  local function escaped(part)
    return (part:gsub(utf8.charpattern, function(char)
      return ("\\x{%X}"):format(utf8.codepoint(char))
    end))
  end
  local others, has_others = {}, false
  for _, kind in ipairs(KINDS) do
    others[kind.plain] = (others[kind.plain] or "") .. escaped(utf8.char(table.unpack(kind)))
  end
  local pattern = space.text.normalize(lookalike.fold(text), "NFC"):gsub(utf8.charpattern, function(char)
    if others[char] then
      has_others = true
      return ("[%s%s]"):format(escaped(char), others[char])
    elseif #char > 1 then
      has_others = has_others or FOLDED[char] ~= char
      -- Unescaped, so that the search decodes each file.
      return ("(?:%s|%s)"):format(char, FOLDED[char])
    end
    return escaped(char)
  end)
  return has_others and pattern or nil
end

return lookalike
