-- Has the model rewrite a region. A small model tends to copy a fault, so each attempt asks in another way.

local ask = require("space.guided.ask")
local locate = require("space.guided.locate")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local words = require("space.guided.words")

local redraft = {}

---@alias guided.Way "change"|"fix"|"anew"|"resume" the last two hide the body: all of it, or from one line on

local PROMPTS = {
  change = "Rewrite the code with this change. Reply with only the new code.",
  fix = "Fix this bug. Change as little as possible. Reply with only the fixed code.",
  anew = "Write this function so that it has no such bug. Reply with only the code.",
}
local SIGNATURE =
  "parameters?|arguments?|defaults?|optional|accepts?|signature|hints?|async|comments?|jsdoc|shared?|previous"
local MAX_LINES_ANEW = 15

---The lines of a function's body that do something, the likeliest to be wrong first.
---@param region guided.Region
---@param terms string[]
---@return { line: integer }[]
local function suspect_lines(region, terms)
  local lines, candidates = region.file.lines, {}
  for number = region.last, assert(region.definition).line + 1, -1 do
    local is_code = lines[number]:find("%w") and not source.is_comment(lines[number]) and not lines[number]:find('"""')
    candidates[#candidates + 1] = is_code and { line = number, fields = { { lines[number], 1 } } } or nil
  end
  locate.score(terms, candidates)
  for _, candidate in ipairs(candidates) do
    candidate.score = candidate.score + math.min(select(2, lines[candidate.line]:gsub("[-+*/<>%%([]", "")), 2)
  end
  return locate.best_first(candidates)
end

---The function's comments and its first line, without its body.
---@param region guided.Region
---@return string shown
---@return string opening without the comments above it
local function emptied(region)
  local file, head = region.file, assert(region.definition).line
  local text, rest = source.slice(file, source.top(region), head), source.slice(file, head + 1, region.last)
  local docstring = rest:match('^%s*""".-"""\n') or ""
  return text .. docstring .. rest:match("^[ \t]*") .. "...\n" .. (rest:match("\n(%s*};?\n)$") or ""),
    source.slice(file, region.first, head) .. docstring
end

---How every question about a region starts, so that the server reads it only once.
---@param region guided.Region
---@param wish string
---@param text? string in place of the region's own
---@return string
function redraft.lead(region, wish, text)
  local file, own = region.file, source.slice(region.file, source.top(region), region.last)
  local constants = region.definition and source.constants(file, own) or ""
  return ("%s\n\n%s\n\n"):format(ask.block(file.path, constants .. source.indent(text or own, "")), wish)
end

---@param asked guided.Request
---@param region guided.Region counts the attempts made on it
---@param ways guided.Way[] taken in turn
---@param wish string
---@return string? text the file's
---@return string? fault
---@return guided.Way? way
function redraft.region(asked, region, ways, wish)
  local file, name = region.file, region.definition and region.definition.name
  region.attempts = (region.attempts or 0) + 1
  local way, round = ways[(region.attempts - 1) % #ways + 1], math.ceil(region.attempts / #ways)
  local shown, opening =
    nil, region.definition and round == 1 and source.slice(file, region.first, region.definition.line) or nil
  if way == "anew" or way == "resume" then
    local lines = name and region.last - region.first <= MAX_LINES_ANEW and suspect_lines(region, asked.terms) or {}
    if not lines[1] then
      way, round = "fix", round + 1
    else
      shown, opening = emptied(region)
      region.resumed = (region.resumed or 0) + (way == "resume" and 1 or 0)
      local kept = source.slice(file, region.first, lines[(region.resumed - 1) % #lines + 1].line - 1)
      round = way == "resume" and (#kept <= #opening or region.resumed > #lines) and 3 or way == "resume" and 1 or round
      opening = way == "resume" and kept or opening
    end
  elseif source.constants(file, source.slice(file, region.first, region.last)):find("[{[]\n") then
    -- The fault may be in a table above the function.
    opening = nil
  elseif opening and words.find(wish, SIGNATURE) then
    opening = opening:match("^[^(]*")
  end
  space.status("Rewriting " .. (name or file.path))
  local reply = ask.code(asked, {
    prompt = redraft.lead(region, wish, shown) .. PROMPTS[shown and "anew" or way],
    attempt = round,
    path = file.path,
    -- A line break is one token with the margin after it.
    opening = opening and source.indent(opening, ""):gsub("%s+$", ""),
    max_tokens = math.floor(#source.slice(file, region.first, region.last) / 2) + 200,
    enough = name and splice.is_past(file, name),
  })
  if reply and reply:find(" %.%.%.[;:)]*%s") and not file.text:find(" %.%.%.[;:)]*%s") then
    return nil, "it left code out"
  end
  local text, fault = splice.region(region, reply, wish)
  return text, fault, way
end

return redraft
