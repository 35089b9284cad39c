local commands = require("space.commands")

---@type space.Command
return {
  description = 'Set a goal to plan and work through; "done" drops it',
  run = function(goal)
    if goal == "" then
      local current = space.session.state().goal
      return type(current) == "string" and "The task: " .. commands.literal(current)
        or "There is no task. Set one with `/task GOAL`."
    elseif goal == "done" then
      space.session.set("goal", "")
      return "The task is dropped."
    end
    space.session.set("goal", goal)
    space.session.send(goal)
  end,
}
