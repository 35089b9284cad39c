-- What the file tools share: finding, reading, copying and moving a file. `space.edit` changes its text.

local lookalike = require("space.lookalike")
local notebook = require("space.notebook")
local output = require("space.output")
local similar = require("space.files.similar")

local files = {}

local MAX_NAMED = 20
local MAX_TEXT_BYTES = 32 * 1024 * 1024

files.spelling = similar.spelling

---Fails, naming files that may have been meant, where nothing is at `path`.
---@param path string
---@return space.FileInfo
function files.existing(path)
  local info = space.fs.info(path)
  if info then
    return info
  end
  local listed, paths = pcall(similar.paths, path)
  local hint = "list_files shows what does."
  if listed and paths[1] then
    hint = ("Did you mean %s?"):format(table.concat(paths, " or "))
    local odd = lookalike.name(table.concat(paths))
    hint = hint .. (odd and (" That is spelled with %s."):format(odd) or "")
  end
  error(("%s does not exist. %s"):format(path, hint), 0)
end

---@param path string
---@return string
function files.read(path)
  files.existing(path)
  return space.fs.read(path)
end

---@param path string
---@return string? # nil where the file has yet to be made
function files.read_if_there(path)
  local info = space.fs.info(path)
  return info and info.kind ~= "link" and space.fs.read(path) or nil
end

---@param path string
---@return space.Notebook? # nil for any other file, and for a notebook that has to be read as JSON
function files.notebook(path)
  local info = notebook.is_named(path) and space.fs.info(path)
  return info and info.kind == "file" and info.size <= MAX_TEXT_BYTES and notebook.parse(space.fs.read(path)) or nil
end

---The text that an edit works on: of a notebook, its cells. `edit.save` writes those back.
---@param path string
---@param may_be_new? boolean
---@return string?
function files.editable(path, may_be_new)
  local book = files.notebook(path)
  return book and notebook.show(book) or (may_be_new and files.read_if_there or files.read)(path)
end

---As `space.fs.read_lines`, but a notebook's lines are those of its cells and their outputs.
---@param path string
---@param options { offset: integer, limit?: integer, bytes: integer, seen?: boolean }
---@return space.Excerpt
function files.read_lines(path, options)
  local book = files.notebook(path)
  if not book then
    local part = space.fs.read_lines(path, options)
    part.text = notebook.is_named(path) and notebook.without_base64(part.text) or part.text
    return part
  end
  local lines, shown, room = output.lines((notebook.show(book, true))), {}, options.bytes
  for number = options.offset, #lines do
    room = room - #lines[number] - 1
    if shown[1] and (room < 0 or #shown == options.limit) then
      break
    end
    table.insert(shown, lines[number] .. "\n")
  end
  local text, last = table.concat(shown), options.offset + #shown - 1
  local part = { text = output.head(text, options.bytes), last = last, more = last < #lines, total = #lines }
  part.cut = #part.text < #text
  if options.seen and shown[1] and not part.cut then
    -- The host counts what was read in lines of the JSON, so these stand in for as many of those.
    space.fs.read_lines(path, { offset = options.offset, limit = part.more and #shown or nil, seen = true })
  end
  return part
end

---The parameters of copy_file and move_file.
files.TRANSFER_PARAMETERS = {
  { name = "source", type = "string", aliases = { "src", "from", "path", "old_path" } },
  { name = "destination", type = "string", aliases = { "dst", "to", "target", "new_path" } },
  { name = "overwrite", type = "boolean", optional = true },
}

---As with `cp` and `mv`, a destination that is a folder receives the source under its own name.
---@param action "copy"|"move"
---@param args { source: string, destination: string, overwrite?: boolean }
---@return string # where the source went
function files.transfer(action, args)
  local from, to, there = files.spelling(args.source), args.destination, space.fs.info(args.destination)
  local source = files.existing(from)
  if there and there.kind == "folder" or to:find("/$") and source.kind ~= "folder" then
    to = (there and there.path or to:gsub("/+$", "")) .. "/" .. from:gsub("/+$", ""):match("[^/]*$")
  end
  space.fs.apply({ { action = action, path = from, to = to, overwrite = args.overwrite } })
  return to
end

---@param changes space.Change[]
---@return string
function files.describe(changes)
  local lines = {}
  for index, change in ipairs(changes) do
    lines[index] = ("%s %s"):format(change.kind:gsub("^%l", string.upper), change.path)
  end
  return output.first(lines, MAX_NAMED)
end

return files
