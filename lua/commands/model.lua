local commands = require("space.commands")

---@type space.Command
return {
  description = "Switch the model, and keep the conversation",
  run = function(name)
    return commands.choose("model", name, commands.models)
  end,
}
