local commands = require("space.commands")

---@type space.Command
return {
  description = "Choose the tone of the answers",
  run = function(name)
    return commands.choose("personality", name)
  end,
}
