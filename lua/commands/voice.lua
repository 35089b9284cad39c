local commands = require("space.commands")

---@type space.Command
return {
  description = "Speak the answers: on, off, or a voice's name",
  run = function(choice)
    local voice = space.voice.get()
    if choice == "" and not voice.on and #voice.installed < 2 then
      choice = "on"
    elseif choice == "" then
      local items, selected = { { label = "off" } }, 1
      for index, name in ipairs(voice.installed) do
        items[index + 1] = { label = name }
        selected = (not voice.on and name == voice.name) and index + 1 or selected
      end
      local index = space.ui.pick("Voice", items, selected)
      if not index then
        return nil
      end
      choice = items[index].label
    end
    if choice == "off" then
      space.voice.set(false)
      return "The voice is off."
    end
    local name = choice == "on" and voice.name or choice
    space.voice.set(true, choice ~= "on" and name or nil)
    name = commands.literal(name)
    local missing = space.voice.get().ready and "" or (" To hear it, run: space voices install %s"):format(name)
    return ("The voice is on: **%s**.%s"):format(name, missing)
  end,
}
