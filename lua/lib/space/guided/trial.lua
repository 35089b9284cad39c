-- Tries drafts against the project's tests, and keeps the best.

local testing = require("space.testing")

local trial = {}

local TEST_SECONDS = 120

---@class guided.Tests
---@field ok boolean
---@field passed integer
---@field failures space.TestFailure[]
---@field log string
---@field report string

---@param path? string only the tests in this file's language
---@return guided.Tests? # nil where there are none, or they may not run
function trial.test(path)
  local all
  for _, command in ipairs(testing.detect()) do
    space.status("Running the tests")
    local ran, result = pcall(testing.run, command, TEST_SECONDS)
    if not ran and not path then
      error(result, 0)
    elseif ran and (result.passed + result.failed > 0 or not path) then
      all = all or { ok = true, passed = 0, failures = {}, log = "", report = "" }
      all.ok, all.passed = all.ok and result.ok, all.passed + result.passed
      table.move(result.failures, 1, #result.failures, #all.failures + 1, all.failures)
      all.log = all.log .. result.process.stdout .. result.process.stderr
      all.report = all.report .. "\n" .. testing.describe(result)
    end
  end
  return all
end

return trial
