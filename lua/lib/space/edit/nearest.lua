-- Shows a model the real lines that an edit which failed most likely meant.

local lookalike = require("space.lookalike")
local output = require("space.output")

local nearest = {}

local MAX_LINES_SHOWN = 20
-- Only so much of a line is compared, which bounds the time on minified files.
local COMPARED_BYTES = 200

---@param line string
---@param visit fun(triple: string)
local function each_triple(line, visit)
  local squeezed = " " .. line:sub(1, COMPARED_BYTES):gsub("%s+", ""):lower() .. " "
  for at = 1, #squeezed - 2 do
    visit(squeezed:sub(at, at + 2))
  end
end

---Where the run of lines starts that shares the most three-letter pieces with `wanted`, for its size.
---@param lines string[]
---@param wanted string[]
---@return integer
local function best_start(lines, wanted)
  local pieces, size = {}, 0
  for _, line in ipairs(wanted) do
    each_triple(line, function(triple)
      pieces[triple], size = true, size + 1
    end)
  end
  local hits, sizes, best, best_score = { [0] = 0 }, { [0] = 0 }, 1, 0
  local hit, all = 0, 0
  local function count(triple)
    hit, all = hit + (pieces[triple] and 1 or 0), all + 1
  end
  for index, line in ipairs(lines) do
    each_triple(line, count)
    hits[index], sizes[index] = hit, all
    local before = math.max(0, index - #wanted)
    local score = math.min(hit - hits[before], size) / (all - sizes[before] + size + 1)
    if score > best_score then
      best, best_score = before + 1, score
    end
  end
  return best
end

---The lines are bare, so that they can be copied into another edit.
---@param path string
---@param lines string[] the file
---@param wanted string[]
---@return string
function nearest.lines(path, lines, wanted)
  if not lines[1] then
    return "The file is empty."
  end
  local start = best_start(lines, wanted)
  local first, shown = math.max(1, start - 1), {}
  for index = first, math.min(#lines, start + #wanted, first + MAX_LINES_SHOWN - 1) do
    shown[#shown + 1] = output.clip(lines[index])
  end
  local text = table.concat(shown, "\n")
  local odd = lookalike.name(text)
  return ("The nearest lines, %sfrom %s:%d:\n%s"):format(odd and "which hold " .. odd .. ", " or "", path, first, text)
end

---@param path string
---@param lines string[] the file
---@param numbers integer[] where each match starts
---@return string
function nearest.places(path, lines, numbers)
  local shown = {}
  for index = 1, math.min(#numbers, 5) do
    shown[index] = ("%s:%d: %s"):format(path, numbers[index], output.clip(lines[numbers[index]] or ""))
  end
  return table.concat(shown, "\n")
end

return nearest
