local testing = require("space.testing")

local MAX_SECONDS = 1800

return {
  description = "Run the project's tests and show the failures.",
  risk = "shell",
  timeout = 4 * MAX_SECONDS + 60,
  parameters = {
    { name = "path", type = "string", optional = true },
    { name = "filter", type = "string", optional = true, description = "Part of a test's name" },
    { name = "timeout", type = "integer", default = 300 },
  },
  ---@param args { path?: string, filter?: string, timeout: integer }
  run = function(args)
    if args.timeout < 1 or args.timeout > MAX_SECONDS then
      return nil, ("timeout must be from 1 to %d seconds."):format(MAX_SECONDS)
    end
    local reports, passed, failed = {}, false, false
    for index, command in ipairs(testing.detect(args.path, args.filter ~= "" and args.filter or nil)) do
      local result = testing.run(command, args.timeout)
      reports[index], passed = testing.describe(result), passed or result.ok
      -- In a project of several languages, some may have no tests.
      failed = failed or not result.ok and not testing.is_empty(result)
    end
    if not reports[1] then
      return nil,
        "Found no tests for pytest, unittest, cargo, npm or go. Give their folder as path, or use run_command."
    elseif failed or not passed then
      return nil, table.concat(reports, "\n")
    end
    return table.concat(reports, "\n")
  end,
}
