---@type space.Tool
return {
  description = "Read the code of one of space's Lua modules.",
  risk = "filesystem-read",
  parameters = {
    { name = "name", type = "string" },
    { name = "kind", type = "string", default = "tool" },
    { name = "test", type = "boolean", default = false, description = "Its test file instead" },
  },
  ---@param args { name: string, kind: string, test: boolean }
  run = function(args)
    local module = space.modules.read(args.kind, args.name)
    if args.test and not module.test then
      return nil, module.path .. " has no test file."
    end
    return args.test and module.test or module.text
  end,
}
