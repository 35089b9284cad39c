local commands = require("space.commands")

---@type space.Command
return {
  description = "Take back the last turn's changes to files",
  risk = "destructive",
  run = function(argument)
    return commands.restore(
      "undo",
      argument,
      { user = "Undone. `/redo` makes the changes again.", model = "The user undid the last changes to" }
    )
  end,
}
