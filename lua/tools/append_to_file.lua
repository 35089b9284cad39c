local edit = require("space.edit")
local endings = require("space.endings")
local files = require("space.files")

return {
  description = "Add text to the end of a file.",
  risk = { "filesystem-write", "shell" },
  aliases = { "append", "append_file" },
  body = "content",
  parameters = {
    { name = "path", type = "string", aliases = { "file", "filename" } },
    { name = "content", type = "string", list = "lines", aliases = { "text" } },
  },
  ---@param args { path: string, content: string }
  run = function(args)
    local path = files.spelling(args.path)
    local was, added = files.editable(path, true), args.content
    -- Whole lines are not meant to continue an unfinished last line.
    if was and was:sub(-1):find("[^\r\n]") and added:sub(-1) == "\n" and not added:find("^\r?\n") then
      added = "\n" .. added
    end
    local text = (was or "") .. endings.adopt(added, "", endings.usual(was or ""))
    return edit.save({ { path = path, text = text, was = was } })
  end,
}
