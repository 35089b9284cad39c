local commands = require("space.commands")

local function workflows()
  local modules = space.modules.list("workflow")
  return table.move(modules, 1, #modules, 3, {
    { name = "auto", description = "Whichever suits the model's size" },
    { name = "agent", description = "The model picks each step" },
  })
end

---@type space.Command
return {
  description = "Choose who steers a turn",
  run = function(name)
    return commands.choose("workflow", name, workflows)
  end,
}
