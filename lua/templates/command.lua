---@type space.Command
return {
  description = "Ask for a short explanation of a file.",
  run = function(argument)
    if argument == "" then
      return nil, "Name a file: /NAME src/main.py"
    end
    space.session.send(("Explain @%s in three sentences."):format(argument))
  end,
}
