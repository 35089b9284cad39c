-- Uses the tool that the model chose, with the arguments that it gives under the tool's own schema.

local catalog = require("space.catalog")
local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")
local project = require("space.project")

---@param talk guided.Dialogue
---@param tool space.ToolSummary
---@return string?
return function(talk, tool)
  local properties, lines = tool.parameters.properties or {}, { catalog.lines({ tool }) }
  for _, name in ipairs(project.keys(properties)) do
    if properties[name].description then
      table.insert(lines, ("%s: %s"):format(name, properties[name].description))
    end
  end
  local named = context.named_files(talk)
  -- A small model makes up folders for a file that the request names.
  if named[1] and (properties.path or {}).type == "string" then
    properties.path.enum = named
  end
  local question = table.concat(lines, "\n") .. "\nGive the arguments for my request."
  local arguments = not next(properties) and {} or talk:fields(question, tool.parameters)
  return arguments and dialogue.call(tool.name, arguments) or dialogue.give_up("the model gave the tool no arguments")
end
