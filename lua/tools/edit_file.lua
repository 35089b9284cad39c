local edit = require("space.edit")
local files = require("space.files")
local output = require("space.output")

return {
  description = "Replace old_text, copied exactly.",
  risk = { "filesystem-write", "shell" },
  aliases = { "edit", "replace", "str_replace", "replace_in_file", "search_replace", "modify_file" },
  parameters = edit.replace_parameters({ name = "path", type = "string", aliases = { "file", "filename" } }),
  ---@param args { path: string, old_text: string, new_text: string, replace_all?: boolean }
  run = function(args)
    local path = files.spelling(args.path)
    local replaced, was = edit.replace(path, args)
    if not replaced then
      return nil, was
    end
    local summary = ("Edited %s%s"):format(path, replaced.cell and ", cell " .. replaced.cell or ":" .. replaced.line)
      .. (replaced.count > 1 and " and " .. output.count(replaced.count - 1, "more place") or "")
      .. (replaced.loose and ", keeping the file's own white space" or "")
      .. (replaced.alike and ", where the file has " .. replaced.alike or "")
    return edit.save({ { path = path, text = replaced.text, was = was } }, summary)
  end,
}
