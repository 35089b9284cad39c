---@type space.Tool
return {
  description = "Ask the user to remove an MCP server.",
  risk = "external",
  parameters = { { name = "name", type = "string" } },
  ---@param args { name: string }
  run = function(args)
    space.mcp.remove(args.name)
    return ("Removed %s."):format(args.name)
  end,
}
