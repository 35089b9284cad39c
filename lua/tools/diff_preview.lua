local edit = require("space.edit")
local endings = require("space.endings")
local files = require("space.files")
local output = require("space.output")

local MAX_BYTES = 16000

return {
  description = "Show the diff that edit_file would make, without changing anything.",
  risk = "filesystem-read",
  parameters = edit.replace_parameters({ name = "path", type = "string", aliases = { "file", "filename" } }),
  ---@param args { path: string, old_text: string, new_text: string, replace_all?: boolean }
  run = function(args)
    local path = files.spelling(args.path)
    files.existing(path)
    local replaced, was = edit.replace(path, args)
    if not replaced then
      return nil, was
    end
    local diff = endings.plain(space.fs.diff(path, was or "", replaced.text))
    if #diff > MAX_BYTES then
      return output.head(diff, MAX_BYTES) .. "\n[The diff is cut here. Preview a smaller edit to see the rest]"
    end
    return diff ~= "" and diff or "The edit would change nothing."
  end,
}
