local files = require("space.files")

return {
  description = "Move or rename a file or a folder.",
  risk = "destructive",
  aliases = { "move", "mv", "rename", "rename_file" },
  parameters = {
    { name = "source", type = "string", aliases = { "src", "from", "path", "old_path" } },
    { name = "destination", type = "string", aliases = { "dst", "to", "target", "new_path" } },
    { name = "overwrite", type = "boolean", optional = true },
  },
  ---@param args { source: string, destination: string, overwrite?: boolean }
  run = function(args)
    files.existing(args.source)
    local to = files.destination(args.source, args.destination)
    space.fs.apply({ { action = "move", path = args.source, to = to, overwrite = args.overwrite } })
    return ("Moved %s to %s"):format(args.source, to)
  end,
}
