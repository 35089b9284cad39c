local edit = require("space.edit")
local move = require("space.refactor.move")

return {
  description = "Move a function, class or constant to another file, with its imports.",
  risk = { "filesystem-write", "shell" },
  aliases = { "move_function", "move_class", "move_symbol" },
  parameters = {
    { name = "path", type = "string", aliases = { "file", "source", "from" } },
    { name = "name", type = "string", aliases = { "symbol" } },
    { name = "destination", type = "string", aliases = { "to", "target", "new_path" } },
  },
  ---@param args { path: string, name: string, destination: string }
  run = function(args)
    return edit.save(move.plan(args.path, args.name, args.destination))
  end,
}
