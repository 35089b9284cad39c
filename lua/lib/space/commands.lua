-- What the slash commands share: Markdown for their answers, and choosing a module.

local lists = require("space.lists")
local output = require("space.output")

local commands = {}

---Text that Markdown must leave as it is, on one line.
---@param text any
---@return string
function commands.literal(text)
  return (tostring(text):gsub("%s+", " "):gsub("[\\`*_%[%]<>|~&]", "\\%0"))
end

---@param headings string[]
---@param rows any[][] # Markdown cells
---@return string
function commands.table(headings, rows)
  local rules = {}
  for index in ipairs(headings) do
    rules[index] = type(rows[1] and rows[1][index]) == "number" and "--:" or "---"
  end
  local lines = {}
  for index, cells in ipairs(lists.extend({ headings, rules }, rows)) do
    lines[index] = "| " .. table.concat(cells, " | ") .. " |"
  end
  return table.concat(lines, "\n")
end

---@param changes { path: string }[]
---@return string # the first few paths
function commands.paths(changes)
  local paths = {}
  for index, change in ipairs(changes) do
    paths[index] = change.path
  end
  return output.list(paths, 5)
end

---@param restore space.Restore
---@return string # a line for each file that was left alone, and where the replaced ones are
function commands.spared(restore)
  local lines = {}
  for index, file in ipairs(restore.spared) do
    lines[index] = ("\n- Spared %s: %s"):format(commands.literal(file.path), commands.literal(file.reason))
  end
  if restore.kept then
    lines[#lines + 1] = "\n- The replaced files are in " .. commands.literal(restore.kept)
  end
  return table.concat(lines)
end

---Undoes or redoes a turn, and tells the model, which would otherwise go on believing in the files as they were.
---@param direction "undo"|"redo"
---@param argument string
---@param words { user: string, model: string }
---@return string? report
---@return string? failure
function commands.restore(direction, argument, words)
  if argument ~= "" then
    return nil, ("/%s takes no argument: it works on a whole turn."):format(direction)
  end
  local restore = space.checkpoint[direction]()
  if not restore then
    return ("There is nothing to %s."):format(direction)
  elseif #restore.changes == 0 then
    return "No file was changed." .. commands.spared(restore)
  end
  space.session.attach(words.model, commands.paths(restore.changes))
  return ("%s\n- The turn: %s"):format(words.user, commands.literal(restore.title)) .. commands.spared(restore)
end

---Sets `setting` to `name`, or with no name to what the user picks.
---@param setting "model"|"preset"|"workflow"|"personality"
---@param name string
---@param list? fun(): { name: string, description?: string }[] by default, the modules of that kind
---@return string?
function commands.choose(setting, name, list)
  if name == "" then
    local items, current, selected = {}, space.session.state()[setting], nil
    for index, choice in ipairs(list and list() or space.modules.list(setting)) do
      items[index] = { label = choice.name, detail = choice.description }
      if choice.name == current then
        selected = index
      end
    end
    local index = space.ui.pick(setting:gsub("^.", string.upper), items, selected)
    if not index then
      return nil
    end
    name = items[index].label
  end
  space.session.set(setting, name)
  return ("The %s is now **%s**."):format(setting, commands.literal(name))
end

---The provider's models, each with its size as its description.
---@return { name: string, description: string }[]
function commands.models()
  local models = {}
  for index, model in ipairs(space.model.list()) do
    local size = type(model.bytes) == "number" and ("%.1f GB"):format(model.bytes / 1e9) or ""
    models[index] = { name = model.name, description = model.remote and "remote" or size }
  end
  return models
end

return commands
