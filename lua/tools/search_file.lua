local search = require("space.search")

return {
  description = "Find the lines of one file that match a regex.",
  risk = "filesystem-read",
  aliases = { "search_in_file" },
  parameters = {
    { name = "path", type = "string", aliases = { "file", "filename" } },
    { name = "pattern", type = "string", aliases = { "query", "regex", "text" } },
    { name = "offset", type = "integer", optional = true },
  },
  ---@param args { path: string, pattern: string, offset?: integer }
  run = function(args)
    return search.matches(args.pattern, { path = args.path }, args.offset)
  end,
}
