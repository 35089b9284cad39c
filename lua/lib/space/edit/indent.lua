-- Re-indents an edit's new lines by how its old lines differ from the file's. Without old lines, see `margins`.

local margins = require("space.edit.margins")
local output = require("space.output")

local indent = {}

local TAB_WIDTH = 4
local LINES_SAMPLED = 2000

---@param space string
---@return integer
local function width(space)
  return #space + select(2, space:gsub("\t", "")) * (TAB_WIDTH - 1)
end

---How far the lines most often step in.
---@param ... string[]
---@return integer
local function usual_step(...)
  local counts, best = {}, nil
  for _, lines in ipairs({ ... }) do
    local previous
    for index = 1, math.min(#lines, LINES_SAMPLED) do
      if lines[index]:find("%S") then
        local current = width(margins.of(lines[index]))
        local step = current - (previous or current)
        if step > 1 then
          counts[step] = (counts[step] or 0) + 1
          best = counts[step] > (counts[best] or 0) and step or best
        end
        previous = current
      end
    end
  end
  return best or TAB_WIDTH
end

---@param ... string[]
---@return boolean # whether the first indented line has a tab
local function uses_tabs(...)
  for _, lines in ipairs({ ... }) do
    for _, line in ipairs(lines) do
      local first = line:match("^(\t)") or line:match("^(  )")
      if first then
        return first == "\t"
      end
    end
  end
  return false
end

---@param new string[] the lines that replace `sent`
---@param sent string[] the old lines, as the model sent them
---@param real string[] the same lines, as the file has them
---@param file string[] more of the file, to learn its habits from
---@return string[]
function indent.fit(new, sent, real, file)
  sent, real = output.without_blanks(sent), output.without_blanks(real)
  local known, originals, agrees = {}, {}, true
  for index = #sent == #real and #sent or 1, 1, -1 do
    known[width(margins.of(sent[index]))] = margins.of(real[index])
    agrees = agrees and margins.of(sent[index]) == margins.of(real[index])
    if #sent == #real then
      originals[sent[index]] = originals[sent[index]] or {}
      table.insert(originals[sent[index]], real[index])
    end
  end
  local tabs, sent_step, file_step = uses_tabs(real, file), usual_step(sent, new), usual_step(real, file)

  ---@param wanted integer
  local function translate(wanted)
    local base
    for candidate in pairs(known) do
      local distance, best = math.abs(wanted - candidate), base and math.abs(wanted - base)
      base = (not base or distance < best or distance == best and candidate < base) and candidate or base
    end
    local levels, rest = math.floor((wanted - base) / sent_step), (wanted - base) % sent_step
    local columns = math.max(0, width(known[base]) + levels * (tabs and TAB_WIDTH or file_step))
    return (tabs and ("\t"):rep(math.floor(columns / TAB_WIDTH)) or (" "):rep(columns)) .. (" "):rep(rest)
  end

  local fitted = {}
  for index, line in ipairs(new) do
    local own = margins.of(line)
    local original = originals[line] and table.remove(originals[line])
    if original then
      known[width(own)] = margins.of(original)
    end
    local keeps = agrees or not line:find("%S")
    fitted[index] = original or keeps and line or (known[width(own)] or translate(width(own))) .. line:sub(#own + 1)
  end
  return fitted
end

return indent
