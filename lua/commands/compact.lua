---@type space.Command
return {
  description = "Summarise the conversation to make room",
  risk = "filesystem-read",
  run = function()
    if #space.session.prompts() == 0 then
      return "There is nothing to summarise yet."
    end
    space.session.compact()
    return "The conversation was summarised."
  end,
}
