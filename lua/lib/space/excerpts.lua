-- Ranked regions as the text that the loop attaches and `find_code` returns.

local locate = require("space.code.locate")

local excerpts = {}

---@param list space.Region[]
---@return string # a `path:first-last` line and a fenced block for each
function excerpts.describe(list)
  local parts = {}
  for place, region in ipairs(list) do
    local text, fence = region.brief or region.text, "```"
    while text:find(fence, 1, true) do
      fence = fence .. "`"
    end
    local note = region.partial and region.name and (" (part of %s)"):format(region.name) or ""
    parts[place] = ("%s:%d-%d%s\n%s\n%s\n%s"):format(region.path, region.first, region.last, note, fence, text, fence)
  end
  return table.concat(parts, "\n")
end

---@param ranked space.Region[] best first
---@param bytes integer the most that `describe` may make of the result
---@return space.Region[] # without weak matches
function excerpts.pick(ranked, bytes)
  local picked = {}
  for _, region in ipairs(locate.strong(ranked)) do
    local size = #excerpts.describe({ region }) + 1
    if size <= bytes then
      table.insert(picked, region)
      bytes = bytes - size
    end
  end
  return picked
end

return excerpts
