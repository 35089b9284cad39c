-- Replaces a piece of a text. Only the match changes, and nothing is guessed.

local endings = require("space.endings")
local lookalike = require("space.lookalike")
local margins = require("space.edit.margins")
local marks = require("space.edit.marks")
local nearest = require("space.edit.nearest")
local output = require("space.output")

local WORD = "[%w_\128-\255]"
-- Past this many matches, counting on tells the model nothing more.
local MAX_COUNTED = 100

---@alias space.Span { first: integer, last: integer, text: string }

---@param text string
---@param before? integer a position at which to stop
---@return integer
local function count_newlines(text, before)
  local count, at, stop = 0, text:find("\n", 1, true), before or #text + 1
  while at and at < stop do
    count, at = count + 1, text:find("\n", at + 1, true)
  end
  return count
end

---The first position of the run of `class` characters that ends just before `at`.
---@param text string
---@param at integer
---@param class string
---@return integer
local function back_over(text, at, class)
  while at > 1 and text:find("^" .. class, at - 1) do
    at = at - 1
  end
  return at
end

---@param text string
---@param old string
---@param new string
---@param all? boolean
---@return space.Span[]
local function exact_spans(text, old, new, all)
  local spans, first, last = {}, text:find(old, 1, true)
  while first and (all or #spans < MAX_COUNTED) do
    spans[#spans + 1] = { first = first, last = last, text = new }
    -- Matches that overlap are as ambiguous as any others.
    first, last = text:find(old, all and last + 1 or first + 1, true)
  end
  return spans
end

---Turns ascending positions in the text less its white space into positions in the text.
---@param text string
---@return fun(position: integer): integer
local function unsqueezer(text)
  local first, last, passed = 1, 0, 0
  return function(position)
    while position > passed + last - first + 1 do
      passed = passed + last - first + 1
      first, last = assert(text:find("%S+", last + 1))
    end
    return first + position - passed - 1
  end
end

---Where `old` is found if white space doesn't count. Each span starts and ends on a visible character.
---@param text string
---@param old string
---@param all? boolean
---@return space.Span[]
local function loose_spans(text, old, all)
  local visible, wanted = text:gsub("%s+", ""), old:gsub("%s+", "")
  local squeezed_old = lookalike.squeeze(old)
  local starts_line = old:find("^%s%s") or old:find("^[\t\n]")
  local ends_line = old:sub(back_over(old, #old + 1, "%s")):find("\n")
  local spans, first_of, last_of = {}, unsqueezer(text), unsqueezer(text)
  local at = wanted ~= "" and visible:find(wanted, 1, true)
  while at and (all or #spans < MAX_COUNTED) do
    local first, last = first_of(at), last_of(at + #wanted - 1)
    local before = back_over(text, first, "[ \t]")
    local fits = not (first > 1 and text:find("^" .. WORD .. WORD, first - 1) or text:find("^" .. WORD .. WORD, last))
      and (not starts_line or before == 1 or text:byte(before - 1) == 10)
      and (not ends_line or text:find("^[ \t]*\n", last + 1) or text:find("^[ \t]*$", last + 1))
      and lookalike.squeeze(text:sub(first, last)) == squeezed_old
    if fits then
      spans[#spans + 1] = { first = first, last = last }
    end
    at = visible:find(wanted, fits and all and at + #wanted or at + 1, true)
  end
  return spans
end

---Widens a loose span over the white space that `old` has around it, and gives it `new`, re-indented.
---@param span space.Span
---@param text string
---@param old string
---@param new string
---@param sample string[] some of the text's lines
local function fill(span, text, old, new, sample)
  local lead, trail = old:match("^%s*"), old:sub(back_over(old, #old + 1, "%s"))
  for _ = 1, count_newlines(lead) do
    old, new = old:gsub("^[ \t]*\n", ""), new:gsub("^[ \t]*\n", "")
  end
  for _ = 1, count_newlines(trail) do
    local _, stop = text:find("^[ \t]*\n", span.last + 1)
    if stop then
      span.last = stop
    else
      new = new:gsub("\n$", "")
    end
  end
  if trail:find("[ \t]$") then
    new = new:sub(1, back_over(new, #new + 1, "[ \t]") - 1)
  end
  local line_start = back_over(text, span.first, "[^\n]")
  local before = text:sub(line_start, span.first - 1)
  local real = output.split(before:match("^[ \t]*") .. text:sub(span.first, span.last))
  local fitted = margins.translate(output.split(new), output.split(old), real, sample)
  if not before:find("%S") then
    span.first = line_start
  else
    -- The match starts in mid-line, where the file's own spacing stays.
    fitted[1] = new:match("^[ \t]*([^\n]*)")
  end
  span.text = table.concat(fitted, "\n")
end

---Where `old` is found if characters that look alike count as the same.
---@param text string
---@param old string
---@param new string
---@param all? boolean
---@return space.Span[]
---@return boolean is_loose the white space differs too
local function alike_spans(text, old, new, all)
  local folded, wanted = lookalike.fold(text), lookalike.fold(old)
  if wanted == "" or folded == text and wanted == old then
    return {}, false
  end
  local found = exact_spans(folded, wanted, new, all)
  local is_loose = not found[1]
  local spans, start_of, end_of = {}, lookalike.unfolder(text), lookalike.unfolder(text)
  for _, span in ipairs(is_loose and loose_spans(folded, wanted, all) or found) do
    local first, after = start_of(span.first), end_of(span.last + 1, true)
    if first and after then
      spans[#spans + 1] = { first = first, last = after - 1, text = new }
    end
  end
  return spans, is_loose
end

---Puts the spans, which were found with LF line ends, into the text as it really is.
---@param text string
---@param spans space.Span[]
---@return string
local function splice(text, spans)
  local removed, crlf = 0, text:find("\r\n", 1, true)
  local function real(position)
    while crlf and crlf - removed < position do
      removed, crlf = removed + 1, text:find("\r\n", crlf + 2, true)
    end
    return position + removed
  end
  local pieces, at, usual, line_end = {}, 1, endings.usual(text), 0
  for _, span in ipairs(spans) do
    local first, stop = real(span.first), real(span.last + 1)
    line_end = line_end >= stop and line_end or text:find("\n", stop, true) or math.maxinteger
    local own = line_end <= #text and (line_end > 1 and text:byte(line_end - 1) == 13 and "\r\n" or "\n") or usual
    local old = text:sub(first, stop - 1)
    pieces[#pieces + 1] = text:sub(at, first - 1)
    pieces[#pieces + 1] = endings.adopt(span.text, old:find("\n", 1, true) and old or "", own)
    at = stop
  end
  pieces[#pieces + 1] = text:sub(at)
  return table.concat(pieces)
end

---@param text string
---@param spans space.Span[]
---@return integer[]
local function line_numbers(text, spans)
  local numbers = {}
  for index = 1, math.min(#spans, 5) do
    numbers[index] = count_newlines(text, spans[index].first) + 1
  end
  return numbers
end

---@class space.Replaced
---@field text string the whole new text
---@field line integer where the first match starts
---@field cell? integer of a notebook, in which that line is
---@field count integer
---@field loose boolean the match differed in white space
---@field alike? string the characters that were matched by their looks, and kept

---@param path string for messages
---@param text string
---@param old string
---@param new string
---@param all? boolean
---@return space.Replaced? replaced
---@return string? problem what the model should send instead
local function replace(path, text, old, new, all)
  if endings.usual(text) == "\r" then
    local replaced, problem =
      replace(path, text:gsub("\r", "\n"), old:gsub("\r\n?", "\n"), new:gsub("\r\n?", "\n"), all)
    if replaced then
      replaced.text = replaced.text:gsub("\n", "\r")
    end
    return replaced, problem
  elseif old == "" and text == "" then
    return { text = new, line = 1, count = 1, loose = false }
  elseif old == "" then
    return nil, "old_text is empty. Send the lines to replace, or use append_to_file."
  end
  local plain = endings.plain(text)
  old, new = endings.plain(old), endings.plain(new)
  if not plain:find(old, 1, true) then
    old, new = marks.unnumbered(plain, old, new)
  end
  if old == new then
    return nil, "old_text and new_text are the same. Send the changed text as new_text."
  end
  local spans = exact_spans(plain, old, new, all)
  local loose = not spans[1]
  spans = loose and loose_spans(plain, old, all) or spans
  local is_alike = not spans[1]
  if is_alike then
    spans, loose = alike_spans(plain, old, new, all)
  end
  if not spans[1] then
    local done = #new > 10 and plain:find(new, 1, true) and " new_text is there already." or ""
    local lines = nearest.lines(path, endings.split(plain), (endings.split(old)))
    return nil, ("old_text is not in %s, so nothing changed.%s Copy it exactly. %s"):format(path, done, lines)
  elseif spans[2] and not all then
    local message =
      "old_text matches %s places, so nothing changed. Add the lines around one, or set replace_all=true.\n%s"
    local places = nearest.places(path, endings.split(plain), line_numbers(plain, spans))
    return nil, message:format(#spans < MAX_COUNTED and #spans or "many", places)
  end
  if loose then
    local sample = output.split(plain:sub(1, 100000))
    for _, span in ipairs(spans) do
      fill(span, plain, old, new, sample)
    end
  end
  local alike
  if is_alike then
    for _, span in ipairs(spans) do
      local real = plain:sub(span.first, span.last)
      span.text = lookalike.keep(span.text, old, real)
      alike = alike or lookalike.name(real)
    end
  end
  local line = line_numbers(plain, spans)[1]
  return { text = splice(text, spans), line = line, count = #spans, loose = loose, alike = alike }
end

return replace
