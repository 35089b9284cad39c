---@type space.Preset
return {
  description = "Read and check Lua modules, and change nothing. For another agent, with `space mcp serve`.",
  tools = { "list_modules", "inspect_module", "read_module", "check_modules", "read_api" },
}
