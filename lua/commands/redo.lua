local commands = require("space.commands")

---@type space.Command
return {
  description = "Make the last undone changes again",
  risk = "destructive",
  run = function(argument)
    if argument ~= "" then
      return nil, "/redo takes no argument: it redoes a whole turn."
    end
    local restore = space.checkpoint.redo()
    if not restore then
      return "There is nothing to redo."
    elseif #restore.changes == 0 then
      return "No file was changed." .. commands.spared(restore)
    end
    space.session.attach("The user brought back the undone changes to", commands.paths(restore.changes))
    return "Redone." .. commands.spared(restore)
  end,
}
