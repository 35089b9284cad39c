---@generic T
---@param list T[]
---@param name string
---@return T?
local function named(list, name)
  for _, item in ipairs(list) do
    if item.name == name then
      return item
    end
  end
end

---@type space.Tool
return {
  description = "Show a loaded Lua module's risk, parameters and origin.",
  parameters = {
    { name = "name", type = "string" },
    { name = "kind", type = "string", default = "tool" },
  },
  ---@param args { name: string, kind: string }
  run = function(args)
    ---@type table?
    local module = named(space.modules.list(args.kind), args.name)
    if not module then
      return nil,
        ("No %s named %s is loaded. See list_modules, and check_modules for those that are broken."):format(
          args.kind,
          args.name
        )
    end
    ---@type table?
    local tool = module.kind == "tool" and named(space.tools.list(), args.name) or nil
    module.parameters = tool and tool.parameters
    return module
  end,
}
