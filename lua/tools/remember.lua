---@type space.Tool
return {
  description = "Save a short note to the project's memory, for later conversations.",
  risk = "filesystem-write",
  aliases = { "save_memory", "save_note", "memory" },
  parameters = { { name = "note", type = "string" } },
  ---@param args { note: string }
  run = function(args)
    space.session.remember(args.note)
    return "Remembered."
  end,
}
