---@type space.Tool
return {
  description = "Read what space's Lua modules wrote with space.log.",
  risk = "filesystem-read",
  parameters = { { name = "lines", type = "integer", default = 100 } },
  ---@param args { lines: integer }
  run = function(args)
    local lines = space.modules.log(math.max(args.lines, 1))
    return #lines > 0 and table.concat(lines, "\n") or "The log is empty."
  end,
}
