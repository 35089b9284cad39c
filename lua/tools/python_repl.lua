local project = require("space.project")
local shell = require("space.shell")

local SECONDS = 5
-- The code is an argument, so that the user sees it when asked; Linux allows 128 KB for one.
local MAX_CODE_BYTES = 100000

-- Prints the value of a last expression, as a prompt would, and keeps itself out of tracebacks.
local RUNNER = [[
import ast, linecache, sys, traceback
source, name, scope = sys.argv.pop(), "<code>", {"__name__": "__main__"}
linecache.cache[name] = (len(source), None, source.splitlines(True), name)
try:
    tree = ast.parse(source, name)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec"), scope)
    if last:
        sys.displayhook(eval(compile(ast.Expression(last.value), name, "eval"), scope))
except Exception as error:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != name:
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
    sys.exit(1)
]]

return {
  description = "Run Python code, for up to 5 seconds. No state is kept.",
  risk = "shell",
  aliases = { "python", "run_python" },
  body = "code",
  parameters = { { name = "code", type = "string", list = "lines" } },
  ---@param args { code: string }
  run = function(args)
    if #args.code > MAX_CODE_BYTES then
      return nil, "The code is over 100 KB. Write it to a file, and run that."
    end
    local options = { stdin = RUNNER, timeout = SECONDS, max_output = shell.limit() }
    local result = space.process.run({ project.python(), "-B", "-u", "-", args.code }, options)
    if result.timed_out then
      return nil, shell.describe(result, ("Stopped after %d seconds. Use run_command for longer work."):format(SECONDS))
    elseif result.code ~= 0 then
      return nil, shell.describe(result, "exit status " .. result.code)
    elseif result.stdout == "" and result.stderr == "" then
      return "The code ran and printed nothing. Use print() to see a value."
    end
    return shell.describe(result)
  end,
}
