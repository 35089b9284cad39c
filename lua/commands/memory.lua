---@type space.Command
return {
  description = 'Show the lasting notes, add one, or "edit" them',
  risk = { "filesystem-write", "external" },
  run = function(note)
    if note ~= "" and note ~= "edit" then
      space.session.remember(note)
      -- The notes in the prompt stay as they were when the conversation began.
      space.session.attach("A note about this project", note)
      return nil
    end
    local notes, path = space.session.notes()
    if note == "edit" and notes ~= "" then
      space.ui.edit_file(path)
      notes = space.session.notes()
      space.session.attach("The notes about this project are now", notes)
    end
    return notes:find("%S") and notes or "There are no notes yet. Add one with `/memory TEXT`."
  end,
}
