---@type space.Command
return {
  description = "Turn plan mode on or off, or plan a request",
  run = function(request)
    local planning = request ~= "off" and (request ~= "" or not space.session.state().planning)
    space.session.set("planning", planning)
    if planning and request ~= "" and request ~= "on" then
      space.session.send(request)
    end
    return planning and "Plan mode is on: nothing changes until you approve a plan." or "Plan mode is off."
  end,
}
