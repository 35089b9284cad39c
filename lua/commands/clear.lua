---@type space.Command
return {
  description = "Start a new conversation",
  run = function()
    space.session.clear()
    return "This is a new conversation. `/resume` goes back to an earlier one."
  end,
}
