---@type space.Tool
return {
  description = "Load space's Lua modules as they are saved, and name those that don't load.",
  run = function()
    local problems = space.modules.reload()
    return #problems == 0 and "Every module is loaded." or table.concat(problems, "\n")
  end,
}
