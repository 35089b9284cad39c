-- Where a fault may be. A report describes what the user sees, and the cause is often in something that this calls.

local locate = require("space.guided.locate")
local source = require("space.guided.source")
local words = require("space.guided.words")

local suspects = {}

local MAX_DEPTH = 3
local MAX_SUSPECTS = 4
local MAX_NEAR = 24

---@param region guided.Region
---@return string[] # the names by which other code reaches it
local function names(region)
  local definition, found = region.definition, {}
  if definition then
    return { words.find(definition.name, "__init__|constructor") and definition.parent or definition.name }
  end
  for _, own in ipairs(region.file.outline) do
    local is_inside = own.kind == "variable" and region.first <= own.line and own.line <= region.last
    found[#found + 1] = is_inside and not region.file.lines[own.line]:find("require%(") and own.name or nil
  end
  found[#found + 1] = not region.file.grammar and region.file.path:match("[^/]*$") or nil
  return found
end

---The regions that some code uses, directly or through others.
---@param text string
---@param regions guided.Region[]
---@return table<guided.Region, integer> # how many steps away each is
function suspects.reached(text, regions)
  local reached = {}
  for depth = 1, MAX_DEPTH do
    local callers = text
    for _, region in ipairs(regions) do
      for _, name in ipairs(reached[region] and {} or names(region)) do
        if not reached[region] and callers:find(words.whole(name)) then
          reached[region], text = depth, text .. source.slice(region.file, region.first, region.last)
        end
      end
    end
  end
  return reached
end

---@param asked guided.Request
---@param ranked guided.Region[] best first
---@param is_order boolean it says what to change, where a report says what goes wrong
---@param known? guided.Region a function that was seen to show the fault
---@return guided.Region[] likely few enough to show to the model
---@return guided.Region[] near those, and the rest that are worth a look for pitfalls
function suspects.of(asked, ranked, is_order, known)
  local regions, best = {}, known or ranked[1]
  for _, region in ipairs(ranked) do
    regions[#regions + 1] = (region == best or not source.is_test(region.file.path)) and region or nil
    -- A report quotes data, but the fault is more often in a function.
    local is_better = not (is_order or best.definition) and best.file.grammar and region.definition
    best = is_better and region == regions[#regions] and region.score >= ranked[1].score * 0.2 and region or best
  end
  local parent = best.definition and best.definition.parent or ""
  local reached = suspects.reached(source.slice(best.file, best.first, best.last) .. parent, regions)
  local entries, is_certain =
    {}, known or best.definition and not best.definition.parent and words.index(asked.names, best.definition.name)
  for _, region in ipairs(regions) do
    local share = region.score / math.max(best.score, 0.01)
    local closeness = region == best and math.huge
      or math.min(share, 1) + (reached[region] and (region.definition and 0.7 or 0.3) / reached[region] or 0)
    local is_apart = is_certain
      and region ~= best
      and not reached[region]
      and not words.index(asked.names, (region.definition or {}).name)
    entries[#entries + 1] = not is_apart
        and { region = region, score = closeness + (region.file == best.file and 0.1 or 0) }
      or nil
  end
  local likely, near = {}, {}
  for _, entry in ipairs(locate.best_first(entries)) do
    likely[#likely + 1] = entry.score >= 0.65 and #likely < MAX_SUSPECTS and entry.region or nil
    near[#near + 1] = entry.score >= 0.1 and #near < MAX_NEAR and entry.region or nil
  end
  return likely, near
end

return suspects
