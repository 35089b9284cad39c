local endings = require("space.endings")
local files = require("space.files")
local marks = require("space.edit.marks")
local output = require("space.output")

-- While no model is known: the usual size of a part, and the most for a caller that names a `limit`.
local DEFAULT_BYTES = 16000
local MAX_BYTES = 100000

return {
  description = "Read lines of a file.",
  risk = "filesystem-read",
  aliases = { "read", "cat", "open_file", "view_file", "view" },
  parameters = {
    { name = "path", type = "string", aliases = { "file", "filename" } },
    { name = "offset", type = "integer", optional = true, aliases = { "start", "start_line", "line" } },
    { name = "limit", type = "integer", optional = true, aliases = { "lines", "max_lines", "count" } },
  },
  ---@param args { path: string, offset?: integer, limit?: integer }
  run = function(args)
    local path = files.spelling(args.path)
    files.existing(path)
    local first, limit = math.max(1, args.offset or 1), args.limit and args.limit > 0 and args.limit or nil
    local bytes = marks.room(output.room(limit and MAX_BYTES or DEFAULT_BYTES))
    local part = files.read_lines(path, { offset = first, limit = limit, bytes = bytes, seen = true })
    if part.total == 0 then
      return "[The file is empty]"
    elseif part.last < first then
      return nil, ("%s ends before line %d%s."):format(args.path, first, part.total and ", at " .. part.total or "")
    end
    local notes = {}
    if part.cut then
      notes[1] = ("[Line %d is cut after %d bytes. search_file finds text in the rest]"):format(first, #part.text)
    end
    if part.more then
      local of = part.total and " of " .. part.total or ""
      notes[#notes + 1] = ("[Lines %d-%d%s. Read on with offset=%d]"):format(first, part.last, of, part.last + 1)
    end
    local text = endings.usual(part.text) == "\r" and part.text:gsub("\r", "\n") or endings.plain(part.text)
    return marks.add(text, first) .. (part.cut and "\n" or "") .. table.concat(notes, "\n")
  end,
}
