-- Applies a patch's hunks to a text. A hunk is placed by its lines; its number only chooses among equal places.

local endings = require("space.endings")
local indent = require("space.edit.indent")
local lookalike = require("space.lookalike")
local nearest = require("space.edit.nearest")

local hunks = {}

-- Lines compared to place one file's hunks.
local MAX_COMPARED = 20000000

---@param lines string[]
---@return string[]
local function squeezed(lines)
  local result = {}
  for index, line in ipairs(lines) do
    result[index] = line:gsub("([%w_])%s+%f[%w_]", "%1\0"):gsub("%s+", "")
  end
  return result
end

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
local function spend(file, lines)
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

---@param file space.PatchedFile
---@param lines string[]
---@param wanted string[]
---@return integer[]
local function occurrences(file, lines, wanted)
  local starts = {}
  spend(file, #lines)
  for start = 1, #lines - #wanted + 1 do
    if lines[start] == wanted[1] then
      local same = shared_lines(lines, wanted, start)
      spend(file, same)
      if same == #wanted then
        starts[#starts + 1] = start
      end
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
---@field squeezed? string[]
---@field folded? string[]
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
  spend(file, #hunk.anchors * #lines)
  local anchor = anchor_line(lines, hunk, file.next) or anchor_line(lines, hunk, 1)
  if not old[1] and (anchor or not hunk.anchors[1]) then
    return math.min(hunk.start and math.max(0, hunk.start + file.drift) or anchor or #lines, #lines) + 1
  end
  local starts = old[1] and occurrences(file, lines, old) or {}
  if old[1] and not starts[1] then
    file.squeezed = file.squeezed or squeezed(lines)
    starts = occurrences(file, file.squeezed, squeezed(old))
  end
  if old[1] and not starts[1] then
    file.folded = file.folded or squeezed(lookalike.fold_each(lines))
    starts = occurrences(file, file.folded, squeezed(lookalike.fold_each(old)))
  end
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
  if table.concat(old):find("%S") and shared_lines(lookalike.fold_each(real), lookalike.fold_each(old), 1) < #old then
    new = indent.fit(new, old, real, lines)
  end
  if shared_lines(squeezed(real), squeezed(old), 1) == #old then
    return new
  end
  local kept, text = {}, lookalike.keep(table.concat(new, "\n"), table.concat(old, "\n"), table.concat(real, "\n"))
  for line in (text .. "\n"):gmatch("([^\n]*)\n") do
    table.insert(kept, line)
  end
  return kept
end

---@param path string for messages
---@param text string
---@param list space.Hunk[]
---@return string
function hunks.apply(path, text, list)
  local lines, ends = endings.split(text)
  local file, placed = { path = path, lines = lines, next = 1, drift = 0, compared = 0 }, {}
  for number, hunk in ipairs(list) do
    local start, size = place(file, hunk, number), #side(hunk, "+")
    placed[number] = { start = start, hunk = hunk, number = number }
    file.next, file.drift = start + size, hunk.start and size > 0 and start - hunk.start or file.drift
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
    local real = table.move(lines, each.start, each.start + #old - 1, 1, {})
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
