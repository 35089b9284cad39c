---@type space.Tool
return {
  description = "Get the code of every Lua module added to space, and what doesn't load, as JSON.",
  risk = "filesystem-read",
  run = function()
    local problems, modules = space.modules.reload(), space.json.array()
    for _, module in ipairs(space.modules.list()) do
      if module.source ~= "built-in" then
        local saved = space.modules.read(module.kind, module.name)
        modules[#modules + 1] =
          { kind = module.kind, name = module.name, source = saved.source, code = saved.text, test = saved.test }
      end
    end
    return { modules = modules, problems = problems }
  end,
}
