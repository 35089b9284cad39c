local output = require("space.output")

local MOST_NAMED = 30

---@type space.Tool
return {
  description = "Ask the user to add an MCP server, by its command or its URL.",
  risk = "external",
  parameters = {
    { name = "name", type = "string" },
    { name = "command", type = "string", optional = true, description = "The whole command line" },
    { name = "url", type = "string", optional = true },
  },
  ---@param args { name: string, command?: string, url?: string }
  run = function(args)
    local tools = space.mcp.add(args.name, args)
    if #tools == 0 then
      return ("Added %s. It has no tools."):format(args.name)
    end
    return ("Added %s. Use find_tools to get its tools: %s."):format(args.name, output.list(tools, MOST_NAMED))
  end,
}
