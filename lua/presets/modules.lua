---@type space.Preset
return {
  description = "Write, test and reload Lua modules. For another agent, with `space mcp serve`.",
  tools = {
    "list_modules",
    "inspect_module",
    "read_module",
    "patch_module",
    "write_module",
    "check_modules",
    "test_modules",
    "reload_modules",
    "read_module_log",
    "snapshot_modules",
    "read_api",
  },
}
