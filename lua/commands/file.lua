local commands = require("space.commands")

---@type space.Command
return {
  description = "Attach a file to your next message",
  risk = "filesystem-read",
  run = function(argument)
    -- Completion adds the @, and dragging a file in adds the quotes.
    local path = argument:gsub("^@", ""):gsub("^(['\"])(.*)%1$", "%2")
    if path == "" then
      return nil, "Name the file: /file PATH. Typing @ completes a path."
    end
    local home = space.env("HOME")
    space.session.attach(home and path:sub(1, 2) == "~/" and home .. path:sub(2) or path)
    return commands.literal(path) .. " goes with your next message."
  end,
}
