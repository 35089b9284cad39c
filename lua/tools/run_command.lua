local shell = require("space.shell")
local shell_patch = require("space.edit.shell_patch")

local DEFAULT_SECONDS = 60
local MAX_SECONDS = 3600

return {
  description = "Run bash. timeout is in s.",
  aliases = { "bash", "shell", "sh", "run", "exec", "execute", "terminal", "execute_command", "run_shell_command" },
  -- `destructive` is for apply_patch.
  risk = { "shell", "network", "external", "destructive" },
  body = "command",
  parameters = {
    { name = "command", type = "string", list = "words", aliases = { "cmd", "script", "code" } },
    { name = "cwd", type = "string", optional = true, aliases = { "dir", "directory", "workdir" } },
    { name = "timeout", type = "number", optional = true },
    { name = "background", type = "boolean", optional = true, aliases = { "run_in_background", "is_background" } },
    { name = "network", type = "boolean", optional = true, rare = true },
    { name = "approved", type = "boolean", optional = true, rare = true },
    { name = "unconfined", type = "boolean", optional = true, rare = true },
  },
  ---@param args { command: string, cwd?: string, timeout?: number, background?: boolean, [string]: any }
  run = function(args)
    local patch, problem = shell_patch.read(args.command, args.cwd)
    if patch then
      return space.tools.call("apply_patch", patch)
    elseif problem then
      return nil, problem
    elseif args.background then
      if args.unconfined then
        return nil, "A background command stays in the sandbox. Leave out background or unconfined."
      end
      return shell.start({ command = args.command, cwd = args.cwd, network = args.network })
    end
    -- Models fill a number that they don't care about with 0.
    local seconds = args.timeout ~= 0 and args.timeout or DEFAULT_SECONDS
    -- Other agents' tools take milliseconds.
    seconds = seconds > MAX_SECONDS and seconds % 1000 == 0 and seconds / 1000 or seconds
    local result = space.process.run(args.command, {
      cwd = args.cwd,
      timeout = seconds,
      -- Models fill a flag that they don't care about with false.
      network = args.network or nil,
      approved = args.approved,
      unconfined = args.unconfined,
      max_output = shell.limit(),
    })
    -- The result will name it, and Ollama drops a call to a tool that wasn't shown.
    if (result.timed_out or result.left_running) and space.tools.show then
      space.tools.show({ "start_command" })
    end
    local news = result.interrupted and "" or shell.ended_servers()
    if result.timed_out then
      local status = "timed out after %g s; give a longer timeout, or use start_command for a server"
      return nil, shell.describe(result, status:format(seconds)) .. news
    elseif result.code ~= 0 then
      return nil, shell.describe(result, "exit status " .. result.code) .. news
    end
    return shell.describe(result) .. news
  end,
}
