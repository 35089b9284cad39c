local replace = require("space.edit.replace")

---@type space.Tool
return {
  description = "Replace old_text in one of space's Lua modules. A built-in one is copied to the user's folder.",
  risk = { "filesystem-write", "shell" },
  parameters = {
    { name = "name", type = "string" },
    { name = "old_text", type = "string" },
    { name = "new_text", type = "string" },
    { name = "replace_all", type = "boolean", default = false },
    { name = "kind", type = "string", default = "tool" },
  },
  ---@param args { name: string, old_text: string, new_text: string, replace_all: boolean, kind: string }
  run = function(args)
    local module = space.modules.read(args.kind, args.name)
    if not module.path:find("%.lua$") then
      return nil, module.path .. " is not Lua. Ask the user to edit it."
    end
    local edit, problem = replace(module.path, module.text, args.old_text, args.new_text, args.replace_all)
    if not edit then
      return nil, problem
    end
    local project = module.source == "project"
    return space.tools.call("write_module", { name = args.name, kind = args.kind, code = edit.text, project = project })
  end,
}
