local excerpts = require("space.excerpts")
local locate = require("space.code.locate")

local MAX_BYTES = 3500

return {
  description = "Find the code that some words or an error are about.",
  risk = "filesystem-read",
  parameters = { { name = "query", type = "string" } },
  ---@param args { query: string }
  run = function(args)
    local picked = excerpts.pick(locate.rank(args.query), MAX_BYTES)
    return picked[1] and excerpts.describe(picked) or "No code matches. Try other words, a name, or grep_search."
  end,
}
