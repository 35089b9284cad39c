-- Splits, cuts and pages text, such as a program's output, so that it is short enough for a small model.

local output = {}

local MAX_LINE_BYTES = 200
-- Kept free for the note that says how to go on.
local FOOTER_BYTES = 200

---The opposite of `table.concat(lines, "\n")`.
---@param text string
---@return string[]
function output.split(text)
  local lines = {}
  for line in text:gmatch("[^\n]*") do
    table.insert(lines, line)
  end
  return lines
end

---@param text string
---@return string[] # without line ends, and without a last empty line
function output.lines(text)
  local lines = {}
  for line in text:gmatch("[^\n]*") do
    table.insert(lines, line:sub(-1) == "\r" and line:sub(1, -2) or line)
  end
  if lines[#lines] == "" then
    table.remove(lines)
  end
  return lines
end

---Drops colour codes, a last line end, and all but the last state of a line that was redrawn.
---@param text string
---@return string
function output.plain(text)
  text = text:gsub("\27%[[0-?]*[@-~]", ""):gsub("\r+", "\r"):gsub("\r\n", "\n"):gsub("\r$", "")
  if text:find("\r", 1, true) then
    text = text:gsub("[^\r\n]*[\r\n]?", function(line)
      return line:sub(-1) == "\r" and "" or line
    end)
  end
  return (text:gsub("\n$", ""))
end

---@param text string
---@return string
function output.trim(text)
  local first = text:find("%S")
  return first and text:match(".*%S", first) or ""
end

---At most `bytes` of the start, never ending inside a character.
---@param text string
---@param bytes integer
---@return string
function output.head(text, bytes)
  while bytes > 0 and text:find("^[\128-\191]", bytes + 1) do
    bytes = bytes - 1
  end
  return text:sub(1, bytes)
end

---@param line string
---@return string
function output.clip(line)
  return #line > MAX_LINE_BYTES and output.head(line, MAX_LINE_BYTES) .. "…" or line
end

---@param count integer
---@param noun string
---@return string # "1 test", "2 tests"
function output.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---Such as `a, b and 3 more`.
---@param items string[]
---@param limit integer
---@return string
function output.list(items, limit)
  local shown = table.concat(items, ", ", 1, math.min(#items, limit))
  return #items > limit and ("%s and %d more"):format(shown, #items - limit) or shown
end

---The first `limit` lines, and how many were left out.
---@param lines string[]
---@param limit integer
---@param advice? string how to get the rest
---@return string
function output.first(lines, limit, advice)
  local kept = {}
  for index = 1, math.min(#lines, limit) do
    kept[index] = output.clip(lines[index])
  end
  if #lines > limit then
    kept[#kept + 1] = ("[%d more%s]"):format(#lines - limit, advice and ": " .. advice or "")
  end
  return table.concat(kept, "\n")
end

---@param lines string[]
---@return string[]
function output.without_blanks(lines)
  local kept = {}
  for _, line in ipairs(lines) do
    if line:find("%S") then
      table.insert(kept, line)
    end
  end
  return kept
end

---What a process printed, on both streams, without blank lines.
---@param result { stdout: string, stderr: string }
---@return string[]
function output.printed(result)
  return output.without_blanks(output.lines(result.stdout .. "\n" .. result.stderr))
end

---The last `limit` lines that a process printed, and what the sandbox refused it.
---@param result { stdout: string, stderr: string, blocked?: string }
---@param limit integer
---@return string
function output.ending(result, limit)
  local lines = output.printed(result)
  local kept = {}
  if #lines > limit then
    table.insert(kept, ("[%d earlier lines left out]"):format(#lines - limit))
  end
  for index = math.max(#lines - limit, 0) + 1, #lines do
    kept[#kept + 1] = output.clip(lines[index])
  end
  if result.blocked then
    table.insert(kept, result.blocked)
  end
  return table.concat(kept, "\n")
end

---One page of a long text, ending at a line's end where it can, with the way to the next page.
---@param text string
---@param offset integer bytes to skip
---@param size integer
---@return string? page
---@return string? problem
function output.page(text, offset, size)
  if offset < 0 or offset > 0 and offset >= #text then
    return nil, ("offset must be from 0 to %d."):format(math.max(#text - 1, 0))
  end
  local start = #output.head(text, offset)
  local rest = text:sub(start + 1)
  if #rest <= size then
    return rest
  end
  local page = output.head(rest, size)
  local whole_lines = page:match("^.*\n") or ""
  page = #whole_lines > size / 2 and whole_lines or page
  return ("%s\n[%d more bytes: call again with offset=%d]"):format(page:gsub("\n$", ""), #rest - #page, start + #page)
end

---@return integer # the bytes of one result that the model is shown; 0 where no model reads it, or none is known yet
function output.result_bytes()
  return space.session and space.session.state().result_bytes or 0
end

---The bytes that a result can have without losing its middle to the model's window. A tool that can go on from
---where it stopped does better to stop there.
---@param otherwise integer the bytes while no model is known
---@return integer
function output.room(otherwise)
  local bytes = output.result_bytes()
  return bytes > 0 and math.max(bytes - FOOTER_BYTES, FOOTER_BYTES) or otherwise
end

return output
