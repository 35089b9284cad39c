local commands = require("space.commands")

---@type space.Command
return {
  description = "Name the model in use",
  run = function()
    local state = space.session.state()
    local place = state.remote and "Requests leave this machine." or "It runs on this machine."
    return ("**%s**, from %s. %s"):format(commands.literal(state.model), commands.literal(state.provider), place)
  end,
}
