-- Chooses what the system prompt says of the skills: every name first, then as much of each description as fits.

local output = require("space.output")

local skills = {}

local MIN_BYTES, MAX_BYTES = 1000, 8000
-- Less of a description tells nothing.
local MIN_DESCRIPTION_BYTES = 24
local LINE_BYTES = #": \n"
local ELLIPSIS = "…"
local CUT = "The list of skills is cut to %d bytes for this window: %d shortened, %d left out. /NAME runs any."

---The most that one description may take of `room`, where the short ones leave the rest to the others.
---@param listed { description: string }[]
---@param room integer
---@return integer
local function fair_share(listed, room)
  local sizes, share = {}, 0
  for index, skill in ipairs(listed) do
    sizes[index] = #skill.description
  end
  table.sort(sizes)
  for index, size in ipairs(sizes) do
    share = math.floor(room / (#sizes - index + 1))
    room = room - math.min(share, size)
  end
  return share
end

---@param window integer in tokens
---@return { skills: { name: string, description: string }[], more: integer }? # nil where there are none
---@return string? notice where the list had to be cut
function skills.offer(window)
  local budget = math.min(math.max(math.floor(window / 4), MIN_BYTES), MAX_BYTES)
  local listed, more, room = {}, 0, budget
  for _, skill in ipairs(space.modules.list("skill")) do
    if not skill.internal and #skill.name + LINE_BYTES <= room then
      room = room - #skill.name - LINE_BYTES
      table.insert(listed, { name = skill.name, description = skill.description })
    elseif not skill.internal then
      more = more + 1
    end
  end
  local share, shortened = fair_share(listed, room), 0
  for _, skill in ipairs(listed) do
    if #skill.description > share then
      local start = share >= MIN_DESCRIPTION_BYTES and output.head(skill.description, share - #ELLIPSIS)
      skill.description = start and start .. ELLIPSIS or ""
      shortened = shortened + 1
    end
  end
  local offer = listed[1] and { skills = listed, more = more }
  if shortened + more > 0 then
    return offer, CUT:format(budget, shortened, more)
  end
  return offer
end

return skills
