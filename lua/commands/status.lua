local commands = require("space.commands")

---@type space.Command
return {
  description = "Show the settings in force, and the sandbox",
  run = function()
    local state, protection, caveat = space.session.state(), space.process.protection()
    local rows = {
      { "Model", ("%s (%s, %s)"):format(state.model, state.provider, state.remote and "remote" or "local") },
      { "Context", state.window > 0 and ("%d of %d tokens"):format(state.tokens, state.window) or "not known yet" },
      { "Mode", state.planning and "plan: nothing is changed" or "work" },
      { "Workflow", state.workflow },
      { "Tool calls", state.protocol },
      { "Preset", state.preset },
      { "Personality", state.personality },
      { "Task", type(state.goal) == "string" and state.goal or "none" },
      { "Sandbox", caveat and ("%s: %s"):format(protection, caveat) or protection },
      { "Conversation", state.id },
    }
    for _, row in ipairs(rows) do
      row[2] = commands.literal(row[2])
    end
    return commands.table({ "Setting", "Now" }, rows)
  end,
}
