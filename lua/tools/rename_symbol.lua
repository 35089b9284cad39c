local edit = require("space.edit")
local rename = require("space.refactor.rename")

return {
  description = "Rename a function, class, method or variable, and every use of it.",
  risk = { "filesystem-write", "shell" },
  aliases = { "rename_function", "rename_variable", "rename_identifier" },
  parameters = {
    { name = "symbol", type = "string", aliases = { "name", "old_name", "old", "from" } },
    { name = "new_name", type = "string", aliases = { "to" } },
    { name = "path", type = "string", optional = true, aliases = { "file" } },
    { name = "line", type = "integer", optional = true },
  },
  ---@param args { symbol: string, new_name: string, path?: string, line?: integer }
  run = function(args)
    -- Models fill a number that they don't care about with 0.
    local steps, report = rename.plan(args.symbol, args.new_name, args.path, args.line ~= 0 and args.line or nil)
    return edit.save(steps, report, { lint = false })
  end,
}
