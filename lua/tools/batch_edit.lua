local edit = require("space.edit")
local files = require("space.files")

return {
  description = "Make the same replacement in several files, all or nothing.",
  risk = { "filesystem-write", "shell" },
  parameters = edit.replace_parameters({ name = "paths", type = "array", items = "string", aliases = { "files" } }),
  ---@param args { paths: string[], old_text: string, new_text: string, replace_all?: boolean }
  run = function(args)
    local steps, listed = {}, {}
    for _, given in ipairs(args.paths) do
      local path = files.spelling(given)
      local real = files.existing(path).path
      if not listed[real] then
        local replaced, was = edit.replace(path, args)
        if not replaced then
          return nil, ("No file was changed. %s"):format(was)
        end
        listed[real] = true
        table.insert(steps, { path = path, text = replaced.text, was = was })
      end
    end
    if not steps[1] then
      return nil, "paths is empty. Name the files to change."
    end
    return edit.save(steps)
  end,
}
