local files = require("space.files")

return {
  description = "Create a folder and its parents.",
  risk = "filesystem-write",
  aliases = { "mkdir", "make_directory", "create_folder", "create_dir" },
  parameters = {
    { name = "path", type = "string", aliases = { "dir", "directory", "folder", "name" } },
  },
  ---@param args { path: string }
  run = function(args)
    local changes = space.fs.apply({ { action = "mkdir", path = args.path } })
    return changes[1] and files.describe(changes) or args.path .. " exists already."
  end,
}
