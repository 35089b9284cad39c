local commands = require("space.commands")

---@type space.Command
return {
  description = "Take back the last turn's changes to files",
  risk = "destructive",
  run = function(argument)
    if argument ~= "" then
      return nil, "/undo takes no argument: it takes back a whole turn."
    end
    local restore = space.checkpoint.undo()
    if not restore then
      return "There is nothing to undo."
    elseif #restore.changes == 0 then
      return "No file was changed." .. commands.spared(restore)
    end
    -- Otherwise the model would go on believing in its edits.
    space.session.attach("The user undid the last changes to", commands.paths(restore.changes))
    return "Undone. `/redo` makes the changes again." .. commands.spared(restore)
  end,
}
