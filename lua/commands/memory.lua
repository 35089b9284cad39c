---@type space.Command
return {
  description = 'Show the lasting notes, add one, or "edit" them',
  risk = "filesystem-write",
  run = function(note)
    if note ~= "" and note ~= "edit" then
      space.session.remember(note)
      return nil
    end
    local notes, path = space.session.notes()
    if note == "edit" and notes ~= "" then
      space.ui.edit_file(path)
      notes = space.session.notes()
    end
    return notes:find("%S") and notes or "There are no notes yet. Add one with `/memory TEXT`."
  end,
}
