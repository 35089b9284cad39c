local INTRODUCTION = [[
A %s is one Lua 5.4 file, without io or require of outside libraries. `risk` must cover what it does.

The module:
%s
Its test:
%s
Save both with write_module. Other topics: fs, process, http, json, git, state, test, risk, or a kind of module.]]

---@type space.Tool
return {
  description = "Learn the Lua API, to write a new tool, hook or other module for space.",
  parameters = {
    { name = "topic", type = "string", default = "tool", description = "A kind of module, or fs, http, process" },
  },
  ---@param args { topic: string }
  run = function(args)
    pcall(space.tools.show, { "write_module" })
    local is_a_kind, text, test = pcall(space.modules.template, args.topic, "example")
    return is_a_kind and INTRODUCTION:format(args.topic, text, test) or space.modules.reference(args.topic)
  end,
}
