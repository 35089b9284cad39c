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
    local named = table.concat(tools, ", ", 1, math.min(#tools, MOST_NAMED))
    local rest = #tools > MOST_NAMED and (" and %d more"):format(#tools - MOST_NAMED) or ""
    return ("Added %s. Use find_tools to get its tools: %s%s."):format(args.name, named, rest)
  end,
}
