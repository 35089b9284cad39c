local files = require("space.files")

return {
  description = "Delete a file, or with recursive a folder.",
  risk = "destructive",
  aliases = { "delete", "rm", "remove_file", "remove", "delete_directory" },
  parameters = {
    { name = "path", type = "string", aliases = { "file", "filename" } },
    { name = "recursive", type = "boolean", optional = true },
  },
  ---@param args { path: string, recursive?: boolean }
  run = function(args)
    files.existing(args.path)
    return files.describe(space.fs.apply({ { action = "delete", path = args.path, recursive = args.recursive } }))
  end,
}
