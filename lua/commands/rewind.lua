local commands = require("space.commands")

---The turns of this conversation, from prompt `number` on, whose changes still stand. Newest first.
---@param number integer
---@return space.CheckpointTurn[]
local function turns_since(number)
  local turns, id, later = {}, space.session.state().id, math.huge
  for _, turn in ipairs(space.checkpoint.turns()) do
    local conversation, digits = turn.label:match("^(.*)#(%d+)$")
    if conversation == id and not turn.undone then
      local prompt = assert(tonumber(digits))
      -- Numbers are used again after a rewind, so one that doesn't fall belongs to an abandoned branch.
      if prompt < number or prompt >= later then
        break
      end
      table.insert(turns, turn)
      later = prompt
    end
  end
  return turns
end

---@param turns space.CheckpointTurn[]
---@return string
local function files_of(turns)
  local files, seen = {}, {}
  for _, turn in ipairs(turns) do
    for _, change in ipairs(turn.changes) do
      if not seen[change.path] then
        files[#files + 1] = change
      end
      seen[change.path] = true
    end
  end
  return commands.paths(files)
end

---@param prompts string[]
---@return integer?
local function pick_prompt(prompts)
  local items = {}
  for index, prompt in ipairs(prompts) do
    items[index] = { label = ("%d. %s"):format(index, prompt) }
  end
  return space.ui.pick("Back to before", items, #items)
end

---@type space.Command
return {
  description = "Take files, the conversation or both back to a prompt",
  risk = "destructive",
  run = function(argument)
    local prompts = space.session.prompts()
    if #prompts == 0 then
      return "There is no prompt to go back to."
    end
    local number = math.tointeger(tonumber(argument))
    if argument ~= "" and not prompts[number] then
      return nil, ("Give a number from 1 to %d, or none to pick from a list."):format(#prompts)
    end
    number = number or pick_prompt(prompts)
    if not number then
      return nil
    end

    local turns = turns_since(number)
    local files = files_of(turns)
    local ways = #turns == 0 and { { label = "The conversation", detail = "no files to restore", conversation = true } }
      or {
        { label = "Both", detail = "the conversation, and " .. files, conversation = true, files = true },
        { label = "The conversation", detail = "the files stay as they are", conversation = true },
        { label = "The files", detail = files, files = true },
      }
    local way = ways[space.ui.pick("Rewind", ways)]
    if not way then
      return nil
    end

    local report = ("Back to before prompt %d: %s."):format(number, way.label:lower())
    if way.files then
      for _, turn in ipairs(turns) do
        local restore = space.checkpoint.undo({ id = turn.id })
        report = report .. (restore and commands.spared(restore) or "")
      end
    end
    if way.conversation then
      space.session.rewind(number)
      space.ui.draft(prompts[number])
    else
      space.session.attach("The user undid the last changes to", files)
    end
    return report
  end,
}
