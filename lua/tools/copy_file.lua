local files = require("space.files")

return {
  description = "Copy a file or a folder.",
  risk = "filesystem-write",
  aliases = { "copy", "cp" },
  parameters = files.TRANSFER_PARAMETERS,
  run = function(args)
    return ("Copied %s to %s"):format(args.source, files.transfer("copy", args))
  end,
}
