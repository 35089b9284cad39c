-- Has the model rewrite a region. A small model tends to copy a fault, so each attempt asks in another way.

local ask = require("space.guided.ask")
local locate = require("space.guided.locate")
local source = require("space.guided.source")
local splice = require("space.guided.splice")

local redraft = {}

---@alias guided.Way "change"|"fix"|"blank"|"comment"|"test"

local PROMPTS = {
  change = "{code}\n\n{wish}\n\nRewrite the code with this change. Reply with only the new code.",
  fix = "Fix the bug in this code.\n{code}\nBug report: {wish}\n\n"
    .. "Change as little as possible. Reply with only the fixed code.",
  blank = "Complete this function.\n{code}\nThe last version had this bug, so avoid it: {wish}\n\n"
    .. "Reply with only the code.",
  comment = "Complete this function, as its comment says.\n{code}\n\nReply with only the code.",
  test = "{wish}\n\nThe bug is in this code:\n{code}\n\nReply with only the corrected code.",
}
-- Each captures what stays of a line: the part before its expression, and the part after.
local EXPRESSIONS = {
  "^(%s*return ).-(;?)$",
  "^(%s*[%a} ]*if %().*(%) {)$",
  "^(%s*%a*if ).*(:)$",
  "^(%s*while ).*(:)$",
  "^(%s*for .- in ).*(:)$",
  "^(%s*[%w_. ]+ [-+*]?= ).-[^[{(](;?)$",
}

---The function with one expression left out.
---@param region guided.Region
---@param terms string[]
---@param rank integer 1 for the line that is likeliest to be wrong
---@return string?
local function blanked(region, terms, rank)
  local lines, candidates = { table.unpack(region.file.lines, source.top(region), region.last) }, {}
  for index = #lines, 1, -1 do
    for _, pattern in ipairs(EXPRESSIONS) do
      local before, after = lines[index]:match(pattern)
      if before and not lines[index]:find("[[{(,]$") or after == ") {" then
        candidates[#candidates + 1] =
          { index = index, text = before .. "..." .. after, fields = { { lines[index], 1 } } }
        break
      end
    end
  end
  locate.score(terms, candidates)
  for _, candidate in ipairs(candidates) do
    local operators = select(2, lines[candidate.index]:gsub("[-+*/<>%%([]", ""))
    candidate.score = candidate.score + math.min(operators, 2)
  end
  local chosen = candidates[1] and locate.best_first(candidates)[(rank - 1) % #candidates + 1]
  if chosen then
    lines[chosen.index] = chosen.text
    return table.concat(lines, "\n") .. "\n"
  end
end

---@param asked guided.Request
---@param region guided.Region counts the attempts made on it
---@param ways guided.Way[] taken in turn
---@param wish string
---@return string? text the file's
---@return string? fault
function redraft.region(asked, region, ways, wish)
  local file, name = region.file, region.definition and region.definition.name
  region.attempts = (region.attempts or 0) + 1
  local way, round = ways[(region.attempts - 1) % #ways + 1], math.ceil(region.attempts / #ways)
  local text = source.slice(file, source.top(region), region.last)
  local constants = name and source.constants(file, text) or ""
  if way == "blank" or way == "comment" then
    region.blanks = (region.blanks or 0) + 1
    local gapped = name and blanked(region, asked.terms, region.blanks)
    way, text, round = gapped and way or "fix", gapped or text, gapped and round or round + 1
  end
  local code = ask.block(file.path, constants .. source.indent(text, ""))
  space.status("Rewriting " .. (name or file.path))
  local reply = ask.code(asked, {
    prompt = PROMPTS[way]:gsub("{(%a+)}", { code = code, wish = wish }),
    attempt = round,
    max_tokens = math.floor(#code / 2) + 250,
    enough = name and splice.is_past(file, name),
  })
  if reply and reply:find(" %.%.%.[;:)]*%s") and not file.text:find(" %.%.%.[;:)]*%s") then
    return nil, "it left code out"
  end
  return splice.region(region, reply, wish)
end

return redraft
