-- The AGENTS.md files deeper in the project, which a model is shown once it works below them.

local instructions = {}

local MAX_PATHS = 20
local MAX_LISTED = 200000
local PATH_PARAMETERS = { "path", "paths", "source", "destination", "cwd" }

---An ignored folder holds other people's code, whose instructions are not the user's.
---@param file string
---@return boolean
local function is_in_ignored_folder(file)
  local folder, name = file:match("^(.-([^/]+)/)[^/]+$")
  local _, depth = folder:gsub("/", "")
  local options = { glob = name:gsub("%p", "\\%0"), folders = true, depth = depth, limit = MAX_LISTED }
  for _, listed in ipairs(space.fs.list("", options).paths) do
    if listed == folder then
      return false
    end
  end
  return true
end

---@param paths string[]
---@param is_known? fun(text: string): boolean
---@return string # those that hold for the paths, each followed by a blank line
function instructions.of(paths, is_known)
  local parts, seen = {}, {}
  for index = 1, math.min(#paths, MAX_PATHS) do
    for _, file in ipairs(space.session.instructions(paths[index])) do
      local text = ("The project's rules for %s, from its %s:\n"):format(file.path:match("^(.*/)(.*)$")) .. file.text
      if not seen[text] and not (is_known and is_known(text)) and not is_in_ignored_folder(file.path) then
        table.insert(parts, text .. "\n\n")
      end
      seen[text] = true
    end
  end
  return table.concat(parts)
end

---@param arguments table
---@return string[] # what may be paths; those that aren't have no instructions
local function paths_in(arguments)
  local paths = {}
  for _, name in ipairs(PATH_PARAMETERS) do
    for _, path in ipairs(type(arguments[name]) == "table" and arguments[name] or { arguments[name] }) do
      if type(path) == "string" then
        paths[#paths + 1] = path
      end
    end
  end
  for _, text in pairs({ arguments.patch, arguments.command }) do
    text = "\n" .. tostring(text)
    for path in text:gmatch("\n%*%*%* %a+ File: *([^\r\n]+)") do
      table.insert(paths, path)
    end
    for path in text:gmatch("\n%+%+%+ ([^\t\r\n]+)") do
      table.insert(paths, (path:gsub("^b/", "")))
    end
  end
  for word in tostring(arguments.command or ""):match("^[^\n]*"):gmatch("[^%s'\";&|<>=]+") do
    table.insert(paths, word)
  end
  return paths
end

---Adds the instructions that a call has come upon to the note for its result, unless the model has them in view.
---@param call space.ToolCall
---@param note? string
---@return string?
function instructions.note(call, note)
  local messages
  local found = instructions.of(paths_in(call.arguments), function(text)
    messages = messages or space.session.messages()
    for _, message in ipairs(messages) do
      if message.content:find(text, 1, true) then
        return true
      end
    end
    return false
  end)
  if found == "" then
    return note
  end
  return note and found .. note or found:sub(1, -3)
end

return instructions
