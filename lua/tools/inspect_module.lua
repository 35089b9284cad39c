local NOT_LOADED = "No %s named %s is loaded. See list_modules, and check_modules for those that are broken."

---@type space.Tool
return {
  description = "Show a loaded Lua module's risk, parameters and origin.",
  parameters = {
    { name = "name", type = "string" },
    { name = "kind", type = "string", default = "tool" },
  },
  ---@param args { name: string, kind: string }
  run = function(args)
    for _, module in ipairs(space.modules.list(args.kind)) do
      if module.name == args.name then
        ---@cast module table
        local tool = module.kind == "tool" and space.tools.find(args.name)
        if tool and tool.name == args.name then
          module.parameters = tool.parameters
        end
        return module
      end
    end
    return nil, NOT_LOADED:format(args.kind, args.name)
  end,
}
