-- Places where a function may lack something. A reply that is opened one step into such a gap can't copy the fault.

local locate = require("space.guided.locate")
local source = require("space.guided.source")
local words = require("space.guided.words")

local gaps = {}

local MAX_LINE_BYTES = 300
local TRACED = 3
local ON_TEXT = "%a*strip|trim|%a*lower%a*|%a*upper%a*|replace%a*|remove%a+fix|join"

---@class guided.Gap
---@field line integer
---@field head string the line up to the gap, and that step
---@field tail? string the rest of the line; none where the gap is for a statement above it
---@field is_in_loop? boolean
---@field weight number how often something is missing in such a place
---@field fields? table what it is scored by
---@field score? number

---@param line string
---@return string # as long, with the insides of its strings blanked and its comment cut off
local function masked(line)
  local function blank(text)
    return text:sub(1, 1) .. ("_"):rep(#text - 2) .. text:sub(-1)
  end
  line = line:gsub('%b""', blank):gsub("%b''", blank):gsub("%b``", blank)
  return (line:gsub("%s+# .*", ""):gsub("([;{]%s*)// .*", "%1"):gsub("%s+$", ""))
end

---The steps by which the expression at the end of some code might go on, each with its weight.
---@param code string
---@param is_python boolean
---@return table[]
local function steps_after(code, is_python)
  local flat = code:gsub("%b()", "\1"):gsub("%b[]", "\1")
  local last = flat:match("[^([{,]*$"):gsub(".*=> ", ""):gsub(".*%f[%w_]for .- in ", "")
  if
    last:find(" [<>]=? ")
    or last:find("[=!]=")
    or last:find("[&|][&|]")
    or words.find(last, "if|elif|while|not")
    or flat:find("if %([^(]*$")
    or flat:find("filter%([^(]*=> [^(]*$")
  then
    return { { is_python and " and" or " &&", 3 }, { is_python and " or" or " ||", 2 } }
  elseif last:find(" [*/+-]/?=? ") then
    return { { " *", 2.5 }, { " -", 1 }, { " +", 1 } }
  elseif flat:find("^%s*[%w_.]+\1$") or flat:find("%[[^[(]*$") and not last:find(" ") then
    -- Nothing uses the value of a whole statement, and an index is rarely more than a name.
    return {}
  elseif last:find("%.[%w_]+\1$") then
    return { { ".", 2.5 }, words.find(last, ON_TEXT) and { ".replace(", 2.3 } or nil }
  end
  return (last:find("^ ?[%a_][%w_.]*\1?$") or last:find("[=n] [%a_][%w_.]*\1?$")) and { { ".", 1.5 } } or {}
end

---@param file guided.File
---@param number integer
---@param found guided.Gap[]
local function add_inside(file, number, found)
  local line = file.lines[number]
  local code = masked(line)
  for place in code:gmatch("[%w_)%]\"'`]()") do
    local at = math.tointeger(place) or 1
    local rest = code:sub(at)
    local is_end = rest:find("^[)%],;]") or rest:find("^:?$") or rest:find("^ for ")
    for _, step in
      ipairs(
        is_end and not rest:find("^[%w_, ]*%)? ?=[ >]") and steps_after(code:sub(1, at - 1), file.grammar == "python")
          or {}
      )
    do
      found[#found + 1] =
        { line = number, head = line:sub(1, at - 1) .. step[1], tail = line:sub(at), weight = step[2] }
    end
  end
end

---A case may be missing where a function or a loop starts, and a last step where one ends.
---@param region guided.Region
---@param number integer
---@param above? string the line of code before it
---@param found guided.Gap[]
local function add_above(region, number, above, found)
  local file, line = region.file, region.file.lines[number]
  local margin = line:match("^%s*")
  local is_in_loop = above ~= nil and above:find("^%s*for ") ~= nil and #above:match("^%s*") < #margin
  local function add(head, weight)
    found[#found + 1] = { line = number, head = margin .. head, weight = weight, is_in_loop = is_in_loop }
  end
  local is_after_block = above and line:find("^%s*return") and (#above:match("^%s*") > #margin or above:find("^%s*}$"))
  if not above or is_in_loop or number == region.traced or is_after_block then
    add("if", 2.8)
    add(file.grammar == "python" and "if not" or "if (!", 1.2)
  elseif line:find("^%s*return") then
    add("if", 2)
  end
  if above and (line:find("^%s*return") or number == region.traced) then
    add(source.remark(file) .. " This step was missing:", 1.8)
  end
end

---@param asked guided.Request
---@param region guided.Region
---@return guided.Gap[] # likeliest first
function gaps.of(asked, region)
  local found, above = {}, nil
  for _, number in ipairs(source.statements(region)) do
    local line = region.file.lines[number]
    if #line < MAX_LINE_BYTES and not words.find(line, "raise|throw") then
      add_above(region, number, above, found)
      add_inside(region.file, number, found)
    end
    above = line
  end
  for _, gap in ipairs(found) do
    gap.fields = { { region.file.lines[gap.line], 1 } }
  end
  locate.score(asked.terms, found --[[@as guided.Candidate[] ]])
  for _, gap in ipairs(found) do
    gap.score = gap.weight + math.min(gap.score, 1) / 2 + (gap.line == region.traced and TRACED or 0)
  end
  return locate.best_first(found)
end

---@param written string the step, and what the model put after it
---@return string # up to where the expression ends
local function expression(written)
  local code, depth = masked(written), 0
  for at, mark in code:gmatch("()([][(){},;:])") do
    depth = depth + (mark:find("[[({]") and 1 or mark:find("[])}]") and -1 or 0)
    if depth < 0 or depth == 0 and mark:find("[,;:]") then
      code = code:sub(1, at - 1)
      break
    end
  end
  return written:sub(1, #code:gsub(" for .*", ""):gsub("%s+$", ""))
end

---@param gap guided.Gap
---@param written string whole lines, starting with the gap's own
---@param below string the line that follows the gap
---@return string? # the first statement, once it is complete
function gaps.statement(gap, written, below)
  local lines = source.parse("", written).lines
  local first = source.is_comment(lines[1] or "") and 2 or 1
  local line = lines[first]
  if not (line and line:find("[:{]$")) then
    return line and line .. "\n"
  end
  local margin, condition = line:match("^(%s*)if (.-) ?[:{]$")
  -- To put the rest of a loop under a condition is to skip it otherwise.
  local wraps = condition and (lines[first + 1] or ""):match("%S.*") == below:match("%S.*")
  if wraps and gap.is_in_loop and not below:find("^%s*return") then
    return (line:find(":$") and "if not (%s):\n    continue\n" or "if (!%s) continue;\n"):format(condition)
  end
  margin = margin or line:match("^%s*")
  for last = first + 1, #lines do
    local is_out = #lines[last]:match("^%s*") <= #margin
    if is_out or words.find(lines[last], "^%s*return|^%s*raise|^%s*throw|^%s*continue") then
      local body = table.concat(lines, "\n", first, is_out and last - 1 or last)
      return body .. (line:find("{$") and "\n" .. margin .. "}\n" or "\n")
    end
  end
end

---@param gap guided.Gap
---@param line string as it is
---@param written string the model's line, or its statement
---@return string? # the line with only the gap filled, or the statement at the gap's margin
function gaps.fill(gap, line, written)
  written = source.indent(written, line:match("^%s*"))
  if not gap.tail then
    return (not written:find("^%s*return") or line:find("^%s*return")) and written or nil
  end
  local before = line:sub(1, #line - #gap.tail)
  local more = written:sub(1, #gap.head) == gap.head and expression(written:sub(#before + 1))
  return more and before .. more .. gap.tail .. "\n" or nil
end

return gaps
