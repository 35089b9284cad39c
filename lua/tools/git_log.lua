local output = require("space.output")

return {
  description = "Show the latest commits.",
  risk = "filesystem-read",
  parameters = { { name = "limit", type = "integer", default = 10, aliases = { "n", "count", "max_count" } } },
  ---@param args { limit: integer }
  run = function(args)
    local lines = {}
    for index, commit in ipairs(space.git.log(args.limit)) do
      lines[index] = output.clip(("%s %s %s: %s"):format(commit.id, commit.date, commit.author, commit.subject))
    end
    return lines[1] and table.concat(lines, "\n") or "No commits yet."
  end,
}
