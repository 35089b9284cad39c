-- Tools in words: listing them for a model, and finding those that fit a need.

local catalog = {}

---@param tools { name: string, signature: string, description: string }[]
---@return string
function catalog.lines(tools)
  local lines = {}
  for index, tool in ipairs(tools) do
    lines[index] = ("%s(%s): %s"):format(tool.name, tool.signature, tool.description)
  end
  return table.concat(lines, "\n")
end

---The starts of the words, so that "tests" meets "testing".
---@param text string
---@return table<string, boolean>
local function stems(text)
  local found = {}
  for word in text:lower():gmatch("%w%w%w+") do
    found[word:gsub("s$", ""):sub(1, 4)] = true
  end
  found.the, found["and"], found["for"], found.with, found.tool = nil, nil, nil, nil, nil
  return found
end

---The tools that share words with `need`, best first. A word of the name counts for more.
---@param tools space.ToolSummary[]
---@param need string
---@return space.ToolSummary[] found
---@return table<string, integer> scores # by name
function catalog.search(tools, need)
  local wanted, scores, found = stems(need), {}, {}
  for _, tool in ipairs(tools) do
    local in_name, in_description = stems(tool.name), stems(tool.description)
    local score = need:find(tool.name, 1, true) and 10 or 0
    for stem in pairs(wanted) do
      score = score + (in_name[stem] and 3 or in_description[stem] and 1 or 0)
    end
    scores[tool.name] = score
    found[#found + 1] = score > 0 and tool or nil
  end
  table.sort(found, function(a, b)
    return scores[a.name] > scores[b.name] or (scores[a.name] == scores[b.name] and a.name < b.name)
  end)
  return found, scores
end

return catalog
