-- Line numbers for what a model reads. A number on each line would add a third to the tokens, and small models copy
-- such numbers into their edits. So a line such as `[line 41]` stands every so often, in a gap of the code if possible.

local marks = {}

local LINES_APART = 20
local BYTES_APART = 600
local MARK_BYTES = 18
local MARK = "\n%[line %d+%]%f[\r\n]\r?"
-- As grep_search, `cat -n` and editors number a line.
local NUMBERS = { "^[^:\n]+:%d+: ", "^ *%d+[:|-] ?", "^ *%d+\t" }

---@param bytes integer the room for a text with its marks
---@return integer # the room for the text itself
function marks.room(bytes)
  return math.floor(bytes * BYTES_APART / (BYTES_APART + MARK_BYTES))
end

---@param text string with LF line ends
---@param first integer the number of its first line
---@return string
function marks.add(text, first)
  local number, lines, bytes, follows_gap = first - 1, 0, 0, false
  return (
    text:gsub("[^\n]*\n?", function(line)
      local is_due = bytes >= BYTES_APART and lines >= (follows_gap and LINES_APART or 2 * LINES_APART)
      number = number + 1
      follows_gap = not line:find("%S")
      if is_due and not follows_gap then
        lines, bytes = 1, #line
        return ("[line %d]\n%s"):format(number, line)
      end
      lines, bytes = lines + 1, bytes + #line
    end)
  )
end

---Takes out the marks that a model copied, unless the file has such lines of its own.
---@param text string
---@param file string
---@return string
function marks.remove(text, file)
  if not text:find("[line ", 1, true) or ("\n" .. file .. "\n"):find(MARK) then
    return text
  end
  return (("\n" .. text .. "\n"):gsub(MARK, "")):sub(2, -2)
end

---@param text string
---@return string
---@return boolean # whether each line had a number
local function without_numbers(text)
  local is_numbered = true
  local bare = text:gsub("[^\n]+", function(line)
    for _, pattern in ipairs(NUMBERS) do
      local _, last = line:find(pattern)
      if last then
        return line:sub(last + 1)
      end
    end
    is_numbered = false
  end)
  return bare, is_numbered
end

---An edit whose old text isn't in the file, without the marks or line numbers that were copied along.
---@param file string
---@param old string
---@param new string
---@return string old
---@return string new
function marks.unnumbered(file, old, new)
  local unmarked = marks.remove(old, file)
  if unmarked ~= old and unmarked:find("%S") then
    return unmarked, marks.remove(new, file)
  end
  local bare, is_numbered = without_numbers(old)
  -- Whole lines only: in `2: "b"` for a file that has `1: "b"`, the number is part of the text.
  if is_numbered and bare:find("%S") and ("\n" .. file):find("\n" .. bare, 1, true) then
    return bare, (without_numbers(new))
  end
  return old, new
end

return marks
