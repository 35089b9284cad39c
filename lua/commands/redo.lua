local commands = require("space.commands")

---@type space.Command
return {
  description = "Make the last undone changes again",
  risk = "destructive",
  run = function(argument)
    return commands.restore(
      "redo",
      argument,
      { user = "Redone.", model = "The user brought back the undone changes to" }
    )
  end,
}
