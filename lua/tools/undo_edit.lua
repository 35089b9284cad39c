local files = require("space.files")

return {
  description = "Take back the last change to a file.",
  risk = "destructive",
  aliases = { "undo", "revert_file" },
  parameters = {
    { name = "path", type = "string", aliases = { "file", "filename" } },
  },
  ---@param args { path: string }
  run = function(args)
    return ("Undid the last change to %s.\n%s"):format(args.path, files.describe(space.checkpoint.undo_file(args.path)))
  end,
}
