-- Does a chore with git or with files. The model writes the commands, and the gate sees them like any other.

local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")
local output = require("space.output")

local MAX_TRIES = 2
local MAX_FILES_SHOWN = 15

---@return string
local function git_state()
  local is_repository, status = pcall(space.git.status)
  if not is_repository then
    return ""
  end
  local lines = {}
  for index, file in ipairs(status.files) do
    lines[index] = ("%s: %s"):format(file.unstaged or "staged", file.path)
  end
  local files = lines[1] and output.first(lines, MAX_FILES_SHOWN) or "nothing to commit"
  return ("git is on %s:\n%s\n"):format(status.branch or "no branch", files)
end

---@param talk guided.Dialogue
---@param tool? string runs the commands; run_command by default
---@param facts? string shown in place of git's state
---@return string
return function(talk, tool, facts)
  local order = "Write the fewest shell commands that do just what I asked. They run in the project's root."
  local failure = "the model wrote no command"
  for attempt = 1, MAX_TRIES do
    local prompt = (facts or git_state()) .. talk:restated() .. order
    local code = talk:code({ prompt = prompt, opening = "```bash\n", max_tokens = 150, attempt = attempt })
    if code then
      -- A later command may rely on an earlier one, as a deletion does on a copy.
      local command = code:find("\n") and "set -e\n" .. code or code
      local result, reason, is_denied = space.tools.call(tool or "run_command", { command = command })
      if result then
        return ("Ran:\n```bash\n%s\n```\n%s"):format(code, context.quote(result))
      end
      failure = context.quote(reason or "")
      if is_denied then
        break
      end
      order = ("This failed:\n%s\n%s\nWrite the commands that do the rest of what I asked."):format(code, failure)
    end
  end
  return dialogue.give_up(failure) --[[@as string]]
end
