-- Uses one of the user's own tools: picks it, and has the model fill its arguments.

local ask = require("space.guided.ask")
local catalog = require("space.catalog")
local change = require("space.guided.change")
local words = require("space.guided.words")

local tool = {}

local MAX_CHOICES = 4
local NAME_MATCH = 3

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
    own[#own + 1] = summary.source ~= "built-in" and summary or nil
  end
  local found, scores = catalog.search(own, asked.text)
  local best = found[1] and scores[found[1].name]
  if not best or not is_open and best <= NAME_MATCH then
    return nil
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
