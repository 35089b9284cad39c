---@type space.Tool
return {
  description = "Find mistakes in space's Lua modules, without calling them.",
  risk = "filesystem-read",
  parameters = {
    { name = "path", type = "string", optional = true, description = "A file or folder; else the user's modules" },
  },
  ---@param args { path?: string }
  run = function(args)
    local problems = space.modules.check(args.path ~= "" and args.path or nil)
    if #problems > 0 then
      return nil, table.concat(problems, "\n")
    end
    return "No problems."
  end,
}
