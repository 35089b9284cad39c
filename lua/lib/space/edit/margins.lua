-- Moves a block of code to another margin, and gives it the indentation step of the file that it goes into.

local endings = require("space.endings")

local margins = {}

---@param line? string
---@return string
function margins.of(line)
  return (line or ""):match("^[ \t]*")
end

---@param line string
---@return boolean
local function opens_block(line)
  return (line:find("[:{]%s*$") or line:find(" then$") or line:find(" do$") or line:find("function.*%)$")) ~= nil
end

---@param lines string[]
---@return string? # what the lines most often add to the margin inside a block
function margins.step(lines)
  local counts, best, previous = {}, nil, ""
  for _, line in ipairs(lines) do
    local step = margins.of(line):sub(#margins.of(previous) + 1)
    if step ~= "" and line:find("%S") and opens_block(previous) then
      counts[step] = (counts[step] or 0) + 1
      best = counts[step] > (counts[best] or 0) and step or best
    end
    previous = line:find("%S") and line or previous
  end
  return best
end

---The lines that begin inside a string, whose indentation is data. A docstring's is not.
---@param lines string[]
---@return table<integer, boolean>
local function inside_strings(lines)
  local inside, quote, start = {}, nil, 0
  for number, line in ipairs(lines) do
    if quote and line:find(quote, 1, true) then
      local is_docstring = #quote == 3 and lines[start]:find("^%s*r?" .. quote)
      for inner = start + 1, number do
        inside[inner] = not is_docstring
      end
      quote = nil
    elseif not quote and not line:find("^%s*[#/*]") then
      local rest = line:gsub('""".-"""', ""):gsub("'''.-'''", ""):gsub("`.-`", "")
      quote = rest:match('"""') or rest:match("'''") or rest:match("^[^\"']*(`)") or rest:find("%[%[$") and "]]"
      start = number
    end
  end
  return inside
end

---The lines of `code`, its first at `margin` and the others stepping in as those of `file` do.
---@param code string
---@param margin string
---@param file string[]
---@return string[]
function margins.fit(code, margin, file)
  local lines = endings.split((code:gsub("^%s*\n", ""):gsub("%f[%s]%s+$", "")))
  local inside, step, least = inside_strings(lines), margins.step(file), math.huge
  for number = 2, #lines do
    if lines[number]:find("%S") and not inside[number] then
      least = math.min(least, #margins.of(lines[number]))
    end
  end
  -- A reply that was trimmed has lost the margin of its first line only.
  local is_trimmed = lines[2] and margins.of(lines[1]) == "" and least >= #margin
  if is_trimmed and (least > #margin or not lines[1]:find("[:,(\\]$") or lines[#lines]:find("^%s*[})]")) then
    local is_body = lines[1]:find(":$") and least ~= #margin + #(step or "")
    lines[1] = (is_body and "" or margin) .. lines[1]
  end
  local base, own_step = #margins.of(lines[1]), margins.step(lines) or step or " "
  step = step or own_step
  for number, line in ipairs(lines) do
    local depth = #margins.of(line) - base
    local levels = math.floor(depth / #own_step)
    local fitted = levels < 0 and margin:sub(1, math.max(0, #margin + levels * #step)) or margin .. step:rep(levels)
    if not inside[number] then
      lines[number] = line:find("%S") and fitted .. (" "):rep(depth % #own_step) .. line:match("^[ \t]*(.*)") or ""
    end
  end
  return lines
end

return margins
