local commands = require("space.commands")

---@type space.Command
return {
  description = "List the provider's models",
  run = function()
    local rows, current = {}, space.session.state().model
    for index, model in ipairs(commands.models()) do
      local name = commands.literal(model.name)
      rows[index] = { model.name == current and ("**%s** (in use)"):format(name) or name, model.description }
    end
    if #rows == 0 then
      return "There are no models yet. `space models pull NAME` gets one."
    end
    return commands.table({ "Model", "Size" }, rows) .. "\n\n`/model` switches."
  end,
}
