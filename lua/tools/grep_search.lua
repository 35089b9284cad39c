local search = require("space.search")

return {
  description = "Search in files by regex.",
  risk = "filesystem-read",
  aliases = { "grep", "search", "rg", "search_files", "search_code" },
  parameters = {
    { name = "pattern", type = "string", aliases = { "query", "regex", "text" } },
    { name = "path", type = "string", optional = true, aliases = { "dir", "directory", "folder", "glob", "include" } },
    { name = "offset", type = "integer", optional = true },
  },
  ---@param args { pattern: string, path?: string, offset?: integer }
  run = function(args)
    local is_glob = args.path and args.path:find("[*?{]") and not space.fs.info(args.path)
    return search.matches(args.pattern, is_glob and { glob = args.path } or { path = args.path }, args.offset)
  end,
}
