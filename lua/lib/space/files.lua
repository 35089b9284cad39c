-- What the file tools share: finding a file, and the one way in which they all write.

local output = require("space.output")
local placeholder = require("space.placeholder")
local quality = require("space.quality")

local files = {}

local MAX_SUGGESTIONS = 3
local MAX_NAMED = 20
local PLACEHOLDER = "%s was not changed: the line `%s` stands in for real code, which would be lost. "
  .. "Use edit_file for just the lines that change, or send the code in full."

---Fails, naming files that may have been meant, where nothing is at `path`.
---@param path string
---@return space.FileInfo
function files.existing(path)
  local info = space.fs.info(path)
  if info then
    return info
  end
  local stem = path:gsub("[/\\]+$", ""):match("^.*[/\\](.*)") or path
  local listed, similar = pcall(space.fs.list, "", { glob = stem:lower():gsub("%p", "\\%0"), folders = true })
  local names = listed and table.concat(similar.paths, " or ", 1, math.min(#similar.paths, MAX_SUGGESTIONS)) or ""
  local hint = names ~= "" and ("Did you mean %s?"):format(names) or "list_files shows what does."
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
  local source, to, there = files.existing(args.source), args.destination, space.fs.info(args.destination)
  if there and there.kind == "folder" or to:find("/$") and source.kind ~= "folder" then
    to = (there and there.path or to:gsub("/+$", "")) .. "/" .. args.source:gsub("/+$", ""):match("[^/]*$")
  end
  space.fs.apply({ { action = action, path = args.source, to = to, overwrite = args.overwrite } })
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

---Refuses placeholders, formats, writes after one approval, and reports what is wrong with the new text.
---A step with `text` needs `was`, unless it makes a new file.
---@param steps space.Step[]
---@param summary? string what to say in place of the list of files
---@return string? result
---@return string? problem
function files.save(steps, summary)
  local written, notes = {}, {}
  for _, step in ipairs(steps) do
    local path, text = step.to or step.path, step.text
    if text and text ~= step.was then
      local stand_in = step.was and placeholder.find(step.was, text)
      if stand_in then
        return nil, PLACEHOLDER:format(step.path, stand_in)
      end
      step.text, written[#written + 1] = quality.prepare(path, text, not step.was), path
      notes[#notes + 1] = step.text ~= text and path .. " was also formatted." or nil
    end
    step.was = text and (step.was or "")
  end
  local changes = space.fs.apply(steps)
  if not changes[1] then
    return "Nothing changed: the text was like that already."
  end
  for _, path in ipairs(written) do
    notes[#notes + 1] = quality.report(path)
  end
  table.insert(notes, 1, summary or files.describe(changes))
  return table.concat(notes, "\n")
end

return files
