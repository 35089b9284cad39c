local files = require("space.files")

return {
  description = "Copy a file or a folder.",
  risk = "filesystem-write",
  aliases = { "copy", "cp" },
  parameters = {
    { name = "source", type = "string", aliases = { "src", "from", "path", "old_path" } },
    { name = "destination", type = "string", aliases = { "dst", "to", "target", "new_path" } },
    { name = "overwrite", type = "boolean", optional = true },
  },
  ---@param args { source: string, destination: string, overwrite?: boolean }
  run = function(args)
    files.existing(args.source)
    local to = files.destination(args.source, args.destination)
    space.fs.apply({ { action = "copy", path = args.source, to = to, overwrite = args.overwrite } })
    return ("Copied %s to %s"):format(args.source, to)
  end,
}
