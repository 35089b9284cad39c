local commands = require("space.commands")
local lists = require("space.lists")

local LISTED = 10
local OPPOSITE = { created = "deleted", deleted = "created", modified = "modified" }

---The diff that leads the other way.
---@param diff string
---@return string
local function reverse(diff)
  local lines, added = {}, {}
  local function flush()
    lists.extend(lines, added)
    added = {}
  end
  for sign, text in diff:gsub("^%-%-%- [^\n]*\n[^\n]*\n", ""):gmatch("([^\n])([^\n]*)") do
    if sign == "-" then
      added[#added + 1] = "+" .. text
    elseif sign == "+" then
      lines[#lines + 1] = "-" .. text
    elseif sign ~= "\\" then
      flush()
      lines[#lines + 1] = (sign .. text):gsub("^@@ %-(%S+) %+(%S+)", "@@ -%2 +%1")
    end
  end
  flush()
  return "--- \n+++ \n" .. table.concat(lines, "\n")
end

---@param turn space.CheckpointTurn
local function show(turn)
  local preview = (turn.undone and space.checkpoint.redo or space.checkpoint.undo)({ id = turn.id, preview = true })
  local changes = preview and preview.changes or {}
  if not turn.undone then
    for _, change in ipairs(changes) do
      change.kind, change.diff = OPPOSITE[change.kind], reverse(change.diff)
    end
  end
  space.ui.show_changes(changes)
  if preview and #preview.spared > 0 then
    space.notice("Not shown, because changed since: " .. commands.paths(preview.spared))
  end
end

---@type space.Command
return {
  description = "List the turns that changed files, and show one's diff",
  risk = "filesystem-read",
  run = function(argument)
    local turns = space.checkpoint.turns()
    if #turns == 0 then
      return "No file has been changed yet."
    end
    local chosen = turns[argument == "" and 1 or tonumber(argument) or 0]
    if not chosen then
      return nil, ("Give a number from 1 to %d, or none for the latest."):format(#turns)
    end
    show(chosen)
    local rows = {}
    for index = 1, math.min(#turns, LISTED) do
      local turn = turns[index]
      local files = commands.literal(commands.paths(turn.changes)) .. (turn.undone and " (undone)" or "")
      rows[index] = { index, os.date("%b %d %H:%M", turn.time), files }
    end
    return commands.table({ "N", "When", "Files" }, rows) .. (#turns > 1 and "\n\n`/edits N` shows another." or "")
  end,
}
