local shell = require("space.shell")

return {
  description = "Stop a background command.",
  aliases = { "kill_command", "stop_process", "stop_server" },
  risk = "shell",
  parameters = {
    { name = "id", type = "integer", optional = true, description = "The latest by default" },
  },
  ---@param args { id?: integer }
  run = function(args)
    local id = args.id or shell.latest()
    return shell.describe(space.process.stop(id), ("command %d is stopped"):format(id))
  end,
}
