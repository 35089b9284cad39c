local output = require("space.output")
local testing = require("space.testing")

local MAX_LINES = 50

return {
  description = "List the project's tests without running them.",
  risk = "filesystem-read",
  parameters = { { name = "path", type = "string", optional = true } },
  ---@param args { path?: string }
  run = function(args)
    local tests, partial = testing.discover(args.path)
    local lines, runners = {}, {}
    for index, test in ipairs(tests) do
      lines[index] = ("%s:%d: %s"):format(test.path, test.line, test.name)
    end
    if not lines[1] and not partial then
      return "Found no tests for pytest, unittest, cargo, npm or go."
    end
    for index, command in ipairs(testing.detect(args.path)) do
      runners[index] = command.runner
    end
    return ("%s%s%s:\n%s"):format(
      output.count(#tests, "test"),
      partial and " (some files were not read)" or "",
      runners[1] and ", for " .. table.concat(runners, " and ") or "",
      output.first(lines, MAX_LINES, "narrow it with path")
    )
  end,
}
