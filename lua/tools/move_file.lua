local files = require("space.files")

return {
  description = "Move or rename a file or a folder.",
  risk = "destructive",
  aliases = { "move", "mv", "rename", "rename_file" },
  parameters = files.TRANSFER_PARAMETERS,
  run = function(args)
    return ("Moved %s to %s"):format(args.source, files.transfer("move", args))
  end,
}
