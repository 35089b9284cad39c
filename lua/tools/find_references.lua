local symbols = require("space.symbols")

local MAX_LINES = 40

return {
  description = "Find where a name is used in code.",
  risk = "filesystem-read",
  parameters = {
    { name = "symbol", type = "string", aliases = { "name" } },
    { name = "path", type = "string", optional = true },
  },
  ---@param args { symbol: string, path?: string }
  run = function(args)
    local name = symbols.split(args.symbol)
    return symbols.describe(symbols.references(name, args.path), MAX_LINES) or ("No code uses %s."):format(name)
  end,
}
