-- Choose it with --preset NAME.
---@type space.Preset
return {
  description = "Only reading and searching.",
  tools = { "list_files", "read_file", "grep_search" },
}
