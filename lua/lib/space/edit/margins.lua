-- Gives a model's lines the indentation of the file that they go into.

local endings = require("space.endings")
local lists = require("space.lists")
local output = require("space.output")

local margins = {}

local TAB = "    "
local LINES_SAMPLED = 2000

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
---@param is_any_text? boolean every step in counts, as blocks can't be told in markup or in a few lines
---@return string? # what the lines most often add to the margin inside a block
function margins.step(lines, is_any_text)
  local counts, best, previous = {}, nil, ""
  for _, line in ipairs(lines) do
    local step = margins.of(line):sub(#margins.of(previous) + 1)
    -- One space more is alignment, as in a block comment.
    local is_step = is_any_text and step ~= " " and previous ~= "" or opens_block(previous)
    if step ~= "" and line:find("%S") and is_step then
      counts[step] = (counts[step] or 0) + 1
      best = counts[step] > (counts[best] or 0) and step or best
    end
    previous = line:find("%S") and line or previous
  end
  return best
end

---The margin that lies as many steps of the file's from `margin` as `depth` is of the model's.
---@param margin string
---@param depth integer in bytes; it may be negative
---@param own_step string
---@param step string
---@return string
local function shift(margin, depth, own_step, step)
  local levels = math.floor(depth / #own_step)
  local whole = levels < 0 and margin:sub(1, math.max(0, #margin + levels * #step)) or margin .. step:rep(levels)
  return whole .. (" "):rep(depth % #own_step)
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
    if not inside[number] then
      local own = margins.of(line)
      lines[number] = line:find("%S") and shift(margin, #own - base, own_step, step) .. line:sub(#own + 1) or ""
    end
  end
  return lines
end

---@param text string
---@return string # with spaces for its tabs, since a model may mix the two
local function expanded(text)
  return (text:gsub("\t", TAB))
end

---An edit's new lines, re-indented by how its old lines differ from the file's.
---@param new string[] the lines that replace `sent`
---@param sent string[] the old lines, as the model sent them
---@param real string[] the same lines, as the file has them
---@param file string[]
---@return string[]
function margins.translate(new, sent, real, file)
  sent, real = output.without_blanks(sent), output.without_blanks(real)
  -- The file's margin for each of the model's, and the file's lines for each of the model's.
  local known, originals, agrees = {}, {}, true
  for index = #sent == #real and #sent or 1, 1, -1 do
    known[expanded(margins.of(sent[index]))] = margins.of(real[index])
    agrees = agrees and margins.of(sent[index]) == margins.of(real[index])
    if #sent == #real then
      originals[sent[index]] = originals[sent[index]] or {}
      table.insert(originals[sent[index]], real[index])
    end
  end
  local own_step = margins.step(lists.map(sent, expanded), true) or margins.step(lists.map(new, expanded), true) or TAB
  local step = margins.step(real, true) or margins.step(lists.slice(file, 1, LINES_SAMPLED), true)
  step = step or margins.of(real[1]):match("^\t") or TAB

  ---@param own string
  local function from_nearest(own)
    local base
    for candidate in pairs(known) do
      local nearer_by = base and math.abs(#own - #base) - math.abs(#own - #candidate)
      -- A tie is broken, since the order of `pairs` changes between runs.
      if not base or nearer_by > 0 or nearer_by == 0 and candidate < base then
        base = candidate
      end
    end
    return shift(known[base], #own - #base, own_step, step)
  end

  local fitted = {}
  for index, line in ipairs(new) do
    local own = expanded(margins.of(line))
    local original = table.remove(originals[line] or {})
    if original then
      known[own] = margins.of(original)
      fitted[index] = original
    elseif agrees or not line:find("%S") then
      fitted[index] = line
    else
      fitted[index] = (known[own] or from_nearest(own)) .. line:match("^[ \t]*(.*)")
    end
  end
  return fitted
end

return margins
