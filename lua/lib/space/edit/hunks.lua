-- Applies a patch's hunks to a text. A hunk is placed by its lines; its number only chooses among equal places.

local endings = require("space.endings")
local lists = require("space.lists")
local lookalike = require("space.lookalike")
local margins = require("space.edit.margins")
local nearest = require("space.edit.nearest")
local output = require("space.output")

local hunks = {}

-- Lines compared to place one file's hunks.
local MAX_COMPARED = 20000000

-- The ways to compare lines, from the strictest.
---@type (fun(line: string): string)[]
local FORMS = {
  tostring,
  lookalike.squeeze,
  function(line)
    return lookalike.squeeze(lookalike.fold(line))
  end,
}

---@param hunk space.Hunk
---@param without "+"|"-"
---@return string[]
local function side(hunk, without)
  local lines = {}
  for _, line in ipairs(hunk) do
    if line.mark ~= without then
      lines[#lines + 1] = line.text
    end
  end
  return lines
end

---@param file space.PatchedFile
---@param lines integer
local function count_compared(file, lines)
  file.compared = file.compared + lines
  if file.compared > MAX_COMPARED then
    error(("The hunks of %s take too long to place. Send fewer, or exact line numbers."):format(file.path), 0)
  end
end

---@param lines string[]
---@param wanted string[]
---@param start integer
---@return integer
local function shared_lines(lines, wanted, start)
  for index = 1, #wanted do
    if lines[start + index - 1] ~= wanted[index] then
      return index - 1
    end
  end
  return #wanted
end

---Where `old` starts in the file, in the strictest form that finds it.
---@param file space.PatchedFile
---@param old string[]
---@return integer[]
local function occurrences(file, old)
  local starts = {}
  for index, form in ipairs(FORMS) do
    file.forms[index] = file.forms[index] or lists.map(file.lines, form)
    local lines, wanted = file.forms[index], lists.map(old, form)
    count_compared(file, #lines)
    for start = 1, #lines - #wanted + 1 do
      if lines[start] == wanted[1] then
        local same = shared_lines(lines, wanted, start)
        count_compared(file, same)
        if same == #wanted then
          table.insert(starts, start)
        end
      end
    end
    if starts[1] then
      break
    end
  end
  return starts
end

---@param lines string[]
---@param hunk space.Hunk
---@param from integer
---@return integer? # the line of the hunk's last `@@ text`
local function anchor_line(lines, hunk, from)
  local found
  for _, anchor in ipairs(hunk.anchors) do
    local at, text = found and found + 1 or from, anchor:gsub("%s+$", "")
    while lines[at] and not lines[at]:find(text, 1, true) do
      at = at + 1
    end
    found = lines[at] and at or found
  end
  return found
end

---@class space.PatchedFile
---@field path string
---@field lines string[]
---@field forms string[][] the lines in each of `FORMS` that was needed
---@field next integer the line after the previous hunk
---@field drift integer how far off the previous hunk's number was
---@field compared integer

---@param file space.PatchedFile
---@param hunk space.Hunk
---@param number integer
---@return integer start
local function place(file, hunk, number)
  local lines, old = file.lines, side(hunk, "+")
  if old[1] and hunk.start and shared_lines(lines, old, hunk.start + file.drift) == #old then
    return hunk.start + file.drift
  end
  count_compared(file, #hunk.anchors * #lines)
  local anchor = anchor_line(lines, hunk, file.next) or anchor_line(lines, hunk, 1)
  if not old[1] and (anchor or not hunk.anchors[1]) then
    return math.min(hunk.start and math.max(0, hunk.start + file.drift) or anchor or #lines, #lines) + 1
  end
  local starts = old[1] and occurrences(file, old) or {}
  local later = {}
  for _, start in ipairs(starts) do
    if hunk.start and start == hunk.start + file.drift or hunk.at_end and start + #old - 1 == #lines then
      return start
    end
    if start >= (anchor or file.next) then
      later[#later + 1] = start
    end
  end
  if #later == 1 or anchor and later[1] or #starts == 1 then
    return later[1] or starts[1]
  end
  local problem = starts[1]
      and "matches several places, so nothing changed. Add context lines.\n" .. nearest.places(file.path, lines, starts)
    or "does not match, so nothing changed. " .. nearest.lines(file.path, lines, old[1] and old or hunk.anchors)
  error(("Hunk %d of %s %s"):format(number, file.path, problem), 0)
end

---Gives a hunk's new lines the indentation and the typography of the file.
---@param new string[]
---@param old string[] as the hunk has them
---@param real string[] as the file has them
---@param lines string[] the file
---@return string[]
local function refit(new, old, real, lines)
  local function agree(form)
    return shared_lines(lists.map(real, form), lists.map(old, form), 1) == #old
  end
  if table.concat(old):find("%S") and not agree(lookalike.fold) then
    new = margins.translate(new, old, real, lines)
  end
  if agree(lookalike.squeeze) then
    return new
  end
  return output.split(lookalike.keep(table.concat(new, "\n"), table.concat(old, "\n"), table.concat(real, "\n")))
end

---@param path string for messages
---@param text string
---@param list space.Hunk[]
---@return string
function hunks.apply(path, text, list)
  local lines, ends = endings.split(text)
  local file = { path = path, lines = lines, forms = {}, next = 1, drift = 0, compared = 0 }
  local placed = {}
  for number, hunk in ipairs(list) do
    local start, size = place(file, hunk, number), #side(hunk, "+")
    placed[number] = { start = start, hunk = hunk, number = number }
    file.next = start + size
    if hunk.start and size > 0 then
      file.drift = start - hunk.start
    end
  end
  table.sort(placed, function(a, b)
    return a.start < b.start or a.start == b.start and a.number < b.number
  end)

  local usual, unended = endings.usual(text) or "\n", ends[#ends] == ""
  local out, at = {}, 1
  local function emit(line, ending)
    out[#out + 1] = line
    out[#out + 1] = ending ~= "" and ending or usual
  end
  local function copy_until(stop)
    while at < stop do
      emit(lines[at], ends[at])
      at = at + 1
    end
  end
  for _, each in ipairs(placed) do
    local hunk, old = each.hunk, side(each.hunk, "+")
    local real = lists.slice(lines, each.start, each.start + #old - 1)
    local new, taken, position = side(hunk, "-"), 0, each.start
    new = shared_lines(real, old, 1) < #old and refit(new, old, real, lines) or new
    copy_until(each.start)
    for _, line in ipairs(hunk) do
      -- Hunks may share context lines, but no line that either of them changes.
      if position < at and line.mark ~= " " then
        error(("Hunk %d of %s overlaps another, so nothing changed. Join the two."):format(each.number, path), 0)
      end
      taken = taken + (line.mark == "-" and 0 or 1)
      if line.mark == "+" then
        emit(new[taken], ends[math.max(1, at - 1)])
      elseif line.mark == "-" then
        at, position = at + 1, position + 1
      else
        position = position + 1
        copy_until(position)
      end
      if line.unended and at > #lines then
        unended = line.mark ~= "-"
      end
    end
  end
  copy_until(#lines + 1)
  return table.concat(out, "", 1, unended and #out - 1 or #out)
end

---The text of a file that a patch adds.
---@param list space.Hunk[]
---@return string
function hunks.added(list)
  local out = {}
  for _, hunk in ipairs(list) do
    for _, line in ipairs(hunk) do
      out[#out + 1] = line.text .. (line.unended and "" or "\n")
    end
  end
  return table.concat(out)
end

return hunks
