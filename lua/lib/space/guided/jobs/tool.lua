-- Uses one of the user's own tools: picks it, and has the model fill its arguments.

local ask = require("space.guided.ask")
local catalog = require("space.catalog")
local change = require("space.guided.change")
local request = require("space.guided.request")
local words = require("space.guided.words")

local tool = {}

local MAX_CHOICES = 4
local NAME_MATCH = 3
local MIN_COVERAGE = 0.8
local FETCHING = "find|show|list|get|give|tell|look|print"
local FILLERS = words.set(FETCHING:gsub("|", " ") .. " file quote many much contain contains")

---The request without the words that would fit any tool, and those that name something in the project.
---@param asked guided.Request
---@return string
local function need(asked)
  local text = asked.prose:gsub("number of", "")
  -- "When do we deploy?" asks about a deed, and doesn't order it.
  for _, doer in ipairs(request.is_question(asked) and { "we", "[Ii]", "they", "how to" } or {}) do
    text = text:gsub("%f[%w]" .. doer .. " %a+", "")
  end
  for _, noun in ipairs({ "function", "method", "class", "variable" }) do
    text = text:gsub("[%w_]+ " .. noun .. "%f[%W]", noun)
  end
  return (
    text:gsub("[%w_]+", function(word)
      local is_code = words.index(asked.names, word) and require("space.symbols").definitions(word).hits[1]
      return (is_code or FILLERS[word:lower()]) and "" or word:lower()
    end)
  )
end

---@param summary space.ToolSummary
---@return string[]
local function stems_of(summary)
  return words.stems(summary.name .. " " .. summary.description)
end

---An order to edit is for a tool only if the tool has its verb: one that lists notes doesn't remove them.
---@param asked guided.Request
---@param summary space.ToolSummary
---@return boolean
local function may_serve(asked, summary)
  if not words.opens(asked.prose, request.ORDERS) or words.opens(asked.prose, FETCHING .. "|use") then
    return true
  end
  local verb = words.stems(asked.prose:sub(words.find(asked.prose, request.ORDERS) or 1))[1]
  return words.match(verb, stems_of(summary)) > 0
end

---The one tool whose name and description cover all that is asked for.
---@param asked guided.Request
---@param needed string
---@param tools space.ToolSummary[]
---@return space.ToolSummary?
local function covering(asked, needed, tools)
  if words.find(asked.prose, "what does|how does|why|where|explain|" .. request.FAULTS) then
    return nil
  end
  local terms, found = words.terms(needed), {}
  for _, summary in ipairs(tools) do
    found[#found + 1] = words.coverage(terms, stems_of(summary)) > MIN_COVERAGE and summary or nil
  end
  return not found[2] and found[1] or nil
end

---@param asked guided.Request
---@param is_open boolean no other job has a clear claim on the request
---@return space.ToolSummary?
function tool.pick(asked, is_open)
  local own = {}
  for _, summary in ipairs(space.tools.list()) do
    local is_named = asked.text:find(words.whole(summary.name))
    if
      is_named
      and (
        summary.source ~= "built-in" and summary.name:find("_")
        or words.find(asked.text, words.escape(summary.name) .. "`? tool|use `?" .. words.escape(summary.name))
      )
    then
      return summary
    end
    own[#own + 1] = summary.source ~= "built-in" and (is_open or may_serve(asked, summary)) and summary or nil
  end
  if not own[1] then
    return nil
  end
  local needed = need(asked)
  local found, scores = catalog.search(own, needed)
  local best = found[1] and scores[found[1].name]
  local evident = covering(asked, needed, found)
  if evident or not best or not is_open and best <= NAME_MATCH then
    return evident
  elseif is_open and best >= NAME_MATCH and (not found[2] or scores[found[2].name] < best) then
    return found[1]
  end
  local shown, names = table.move(found, 1, MAX_CHOICES, 1, {}), {}
  for index, summary in ipairs(shown) do
    names[index] = summary.name
  end
  names[#names + 1] = "none"
  local prompt = "Tools:\n%s\n\nRequest: %s\n\nWhich tool does what the request asks? Say none if no tool does."
  return shown[words.index(names, ask.choice(prompt:format(catalog.lines(shown), asked.text), names))]
end

---@param asked guided.Request
---@param summary space.ToolSummary
---@return string?, string?
function tool.run(asked, summary)
  local arguments, lines = {}, { catalog.lines({ summary }) }
  local properties = summary.parameters.properties or {}
  for _, name in ipairs(require("space.project").keys(properties)) do
    lines[#lines + 1] = properties[name].description and ("%s: %s"):format(name, properties[name].description)
  end
  if next(properties) then
    space.status("Filling in " .. summary.name)
    local prompt = "%s\n\nRequest: %s\n\nGive the arguments for this request, as JSON."
    arguments = ask.fields(prompt:format(table.concat(lines, "\n"), asked.text), summary.parameters)
  end
  -- The model makes up folders for a file that the request names.
  for name, value in pairs(asked.files[1] and not asked.files[2] and not asked.missing[1] and arguments or {}) do
    if type(value) == "string" and (name:lower():find("path") or name:lower():find("file")) then
      arguments[name] = asked.files[1]
    end
  end
  return change.call(summary.name, arguments)
end

return tool
