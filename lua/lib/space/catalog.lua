-- Tools in words: listing them for a model, and finding those that fit a need.

local catalog = {}

local SHARE_OF_BEST = 0.7
local FILLERS = " the and for with tool tools that this from into can need want some its are "

---@param tools { name: string, signature: string, description: string }[]
---@return string
function catalog.lines(tools)
  local lines = {}
  for index, tool in ipairs(tools) do
    lines[index] = ("%s(%s): %s"):format(tool.name, tool.signature, tool.description)
  end
  return table.concat(lines, "\n")
end

---A word without its ending, so that "tests" meets "testing", and "commit" doesn't meet "command".
---@param word string
---@return string
local function stem(word)
  for _, ending in ipairs({ "ies$", "s$", "ing$", "ed$", "er$", "[ey]$" }) do
    local short = word:gsub(ending, "")
    word = #short >= 3 and short or word
  end
  return (word:gsub("(%a)%1$", "%1"))
end

---@param text string
---@return table<string, boolean>
local function stems(text)
  local found = {}
  for word in text:lower():gmatch("%w%w%w+") do
    if not FILLERS:find(" " .. word .. " ", 1, true) then
      found[stem(word)] = true
    end
  end
  return found
end

---What each of a tool's words counts for.
---@param tool space.ToolSummary
---@return table<string, number>
local function weights(tool)
  local found = {}
  for weight, text in ipairs({ tool.description, table.concat(tool.aliases or {}, " "), tool.name }) do
    for word in pairs(stems(text)) do
      found[word] = 1 + weight
    end
  end
  return found
end

---Whether all the words of a name such as `create_tool` are among those of the need.
---@param tool space.ToolSummary
---@param said table<string, boolean>
---@return boolean
local function is_spelled_out(tool, said)
  for _, name in ipairs({ tool.name, table.unpack(tool.aliases or {}) }) do
    local fits = name:find("_") ~= nil
    for word in name:gmatch("[^_]+") do
      fits = fits and said[word] == true
    end
    if fits then
      return true
    end
  end
  return false
end

---The tools that fit `need` about as well as the best one, best first. The rarer a word, the more it counts.
---@param tools space.ToolSummary[]
---@param need string
---@return space.ToolSummary[]
function catalog.search(tools, need)
  local wanted, words, spread, said = stems(need), {}, {}, {}
  for index, tool in ipairs(tools) do
    words[index] = weights(tool)
    for word in pairs(words[index]) do
      spread[word] = (spread[word] or 0) + 1
    end
  end
  for word in need:gmatch("[%w_-]+") do
    said[word] = true
  end
  local scores, best, found = {}, 0, {}
  for index, tool in ipairs(tools) do
    local score = 0
    for word in pairs(wanted) do
      score = score + (words[index][word] and words[index][word] * math.log(1 + #tools / spread[word]) or 0)
    end
    -- Rounded, since the order of the sum changes between runs.
    score = math.floor(score * (is_spelled_out(tool, said) and 200 or 100) + 0.5)
    local is_named = tool.name == need or said[tool.name] and tool.name:find("_")
    scores[tool] = is_named and math.huge or score
    best = math.max(best, scores[tool])
  end
  for _, tool in ipairs(tools) do
    if scores[tool] > 0 and scores[tool] >= best * SHARE_OF_BEST then
      found[#found + 1] = tool
    end
  end
  table.sort(found, function(a, b)
    return scores[a] > scores[b] or (scores[a] == scores[b] and a.name < b.name)
  end)
  return found
end

return catalog
