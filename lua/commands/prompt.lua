local commands = require("space.commands")

---@type space.Command
return {
  description = "Open the system prompt, or another by name, in $EDITOR",
  risk = { "filesystem-write", "external" },
  run = function(name)
    local path = space.modules.eject("prompt", name ~= "" and name or "system")
    space.ui.edit_file(path)
    return ("%s applies whenever you save it. Delete it to go back."):format(commands.literal(path))
  end,
}
