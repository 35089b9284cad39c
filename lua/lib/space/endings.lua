-- Line ends. Models write LF; a file keeps whatever it had, line by line.

local endings = {}

---@param text string
---@return string
function endings.plain(text)
  return text:find("\r\n", 1, true) and text:gsub("\r\n", "\n") or text
end

---The line end that most of the text has.
---@param text string
---@return string? # nil for a text of one line
function endings.usual(text)
  if not text:find("\n", 1, true) then
    return text:find("\r", 1, true) and "\r" or nil
  elseif not text:find("\r\n", 1, true) then
    return "\n"
  end
  local _, crlf = text:gsub("\r\n", "%0")
  local _, all = text:gsub("\n", "%0")
  return crlf * 2 >= all and "\r\n" or "\n"
end

---@param text string
---@return string[] lines
---@return string[] ends the last is empty where the text has no final line end
function endings.split(text)
  local lines, ends, at = {}, {}, 1
  local separator = endings.usual(text) == "\r" and "\r" or "\n"
  while at <= #text do
    local stop = text:find(separator, at, true) or #text + 1
    local last = (stop <= #text and stop > at and text:byte(stop - 1) == 13) and stop - 2 or stop - 1
    lines[#lines + 1], ends[#ends + 1] = text:sub(at, last), text:sub(last + 1, stop)
    at = stop + 1
  end
  return lines, ends
end

---Gives `new` the line ends of `old`, which it replaces. A line that both have keeps its own.
---@param new string
---@param old string
---@param otherwise? string the line end to use if `old` has none
---@return string
function endings.adopt(new, old, otherwise)
  local usual = endings.usual(old) or otherwise
  if not usual then
    return new
  end
  local plain = endings.plain(new)
  local is_mixed = old:find("\r\n", 1, true) and (old:find("^\n") or old:find("[^\r]\n"))
  if not is_mixed then
    return (plain:gsub("\n", usual))
  end
  local lines, ends = endings.split(old)
  local waiting, previous = {}, 0
  for index = #lines, 1, -1 do
    waiting[lines[index]] = waiting[lines[index]] or {}
    table.insert(waiting[lines[index]], index)
  end
  return (
    plain:gsub("([^\n]*)(\n?)", function(line, stop)
      -- A new line is taken to stand in for the old one at its place.
      previous = waiting[line] and table.remove(waiting[line]) or previous + 1
      local own = ends[previous]
      return stop == "" and line or line .. (own ~= "" and own or usual)
    end)
  )
end

return endings
