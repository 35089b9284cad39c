-- Does a chore with git or with files. The model writes the commands, and the gate sees them like any other.

local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")

local MAX_TRIES = 2

---@param talk guided.Dialogue
---@param tool? string runs the commands; run_command by default
---@param facts? string shown in place of git's state
---@return string
return function(talk, tool, facts)
  local order = "Write the fewest shell commands that do just what I asked. They run in the project's root."
  local failure = "the model wrote no command"
  for attempt = 1, MAX_TRIES do
    local status = not facts and pcall(space.git.status) and space.tools.call("git_status", {})
    local shown = facts or status and context.quote(status) .. "\n" or ""
    -- With the whole request in view, a step of a plan would do the other steps too.
    local prompt = ("%sMy request: %s\n%s"):format(shown, talk.prompt, order)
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
