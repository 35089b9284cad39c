---@type space.Tool
return {
  description = "List space's own Lua modules.",
  parameters = { { name = "kind", type = "string", optional = true, description = "Such as tool or hook" } },
  ---@param args { kind?: string }
  run = function(args)
    local lines = {}
    for index, module in ipairs(space.modules.list(args.kind ~= "" and args.kind or nil)) do
      lines[index] = ("%s %s (%s)"):format(module.kind, module.name, module.source)
    end
    return #lines > 0 and table.concat(lines, "\n") or "There are none."
  end,
}
