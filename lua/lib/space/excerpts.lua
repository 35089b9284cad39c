-- Ranked regions as the text that the loop attaches and `find_code` returns.

local locate = require("space.code.locate")
local output = require("space.output")

local excerpts = {}

local MAX_COMMENT_LINES = 5

---@param region space.Region
---@return string # its text, with a marker for the middle of each long comment in a definition
local function brief(region)
  local shown, comments = {}, region.name and region.comments or {}
  for index, line in ipairs(output.lines(region.text)) do
    local number = region.first + index - 1
    local start = math.max(comments[number] or number, region.first)
    table.insert(shown, line)
    if number - start >= MAX_COMMENT_LINES and (number == region.last or not comments[number + 1]) then
      for _ = start + 2, number - 1 do
        table.remove(shown, #shown - 1)
      end
      table.insert(shown, #shown, ("[comment lines %d-%d not shown]"):format(start + 2, number - 1))
    end
  end
  return table.concat(shown, "\n")
end

---@param list space.Region[]
---@return string # a `path:first-last` line and a fenced block for each
function excerpts.describe(list)
  local parts = {}
  for place, region in ipairs(list) do
    local text, fence = brief(region), "```"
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
