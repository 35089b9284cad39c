local commands = require("space.commands")

---@type space.Command
return {
  description = "Choose which tools the model is shown",
  run = function(name)
    return commands.choose("preset", name)
  end,
}
