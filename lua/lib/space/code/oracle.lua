-- Judges a draft by running it in a copy of the project: tests have to pass, or a script has to print a result.

local output = require("space.output")
local project = require("space.project")
local testing = require("space.testing")

local MAX_TESTS, MAX_OUTPUT_LINES = 10, 8
local SCRIPT_SECONDS, TEST_SECONDS = 10, 60
local LAUNCH = "import os, sys; os.execv(sys.executable, [sys.executable, '-B', '_space_harness.py'])"

---@class space.Oracle
---@field language? "python"|"javascript" the harness that can run it
---@field script? string
---@field expected? string what the script has to print; without this, it only has to end
---@field command? space.TestCommand
---@field failures space.TestFailure[] those that have to pass
---@field ids string[] their ids
---@field top string the folder that unittest imports the tests from
---@field passed_before? integer
local Oracle = {}
Oracle.__index = Oracle

---Runs a job of the language's harness. What it printed before it was stopped still counts.
---@param job table
---@param files? table<string, string>
---@return table[] results
---@return space.ProcessResult
function Oracle:harness(job, files)
  local command, copy, argv = self.command or {}, {}, { "node", "_space_harness.cjs" }
  local env = { PYTEST_XDIST_AUTO_NUM_WORKERS = "0", NODE_PATH = "_space_modules", NO_COLOR = "1" }
  if self.language == "python" then
    local program = command.argv and command.argv[1] or ""
    copy["_space_harness.py"], copy["_space_launch.py"] = require("space.code.oracle_python"), LAUNCH
    -- pipx and `uv tool` give pytest a Python of its own, so the harness starts from inside it.
    argv = program == "pytest" and { "pytest", "-p", "_space_launch" }
      or { program:find("python") and program or project.python(), "-B", "_space_harness.py" }
  else
    copy["_space_harness.cjs"] = require("space.code.oracle_node")
    -- A script may require the project by its published name.
    local name = tostring((project.manifest("package.json") or {}).name):match("^@?%w[%w_.-]*/?[%w_-]*$") or "_"
    copy["_space_modules/" .. name .. "/index.js"] = "module.exports = require(process.cwd());"
  end
  for path, text in pairs(files or {}) do
    copy[path] = text
  end
  for name, value in pairs(command.env or {}) do
    env[name] = value
  end
  job.script, job.expected, job.runner, job.cwd = self.script, self.expected, command.runner, command.cwd
  job.ids, job.paths = space.json.array(self.ids), space.json.array({ self.top })
  job.args = space.json.array(job.args or self.ids)
  local options = { copy = copy, env = env, stdin = space.json.encode(job), timeout = 2 * job.seconds + 3 }
  local results, process = {}, space.process.run(argv, options)
  for line in process.stdout:gmatch("@@({[^\n]*})\n") do
    table.insert(results, space.json.decode(line))
  end
  return results, process
end

---@param files table<string, string>
---@param seconds? number
---@return space.TestResult
function Oracle:test(files, seconds)
  local command = setmetatable({}, { __index = self.command })
  if self.language == "python" then
    local words = command.runner == "pytest" and { "-m", "pytest", "-x", "--tb=short" } or { "-m", "unittest", "-bf" }
    command.argv = { command.argv[1], table.unpack(words, command.argv[1] == "pytest" and 3 or 1) }
    table.move(self.ids, 1, #self.ids, #command.argv + 1, command.argv)
    command.env = { PYTHONHASHSEED = (self.command.env or {}).PYTHONHASHSEED }
    command.env.PYTHONPATH = ".:src:" .. self.top .. ":" .. (space.env("PYTHONPATH") or "")
  end
  return testing.run(command, seconds or TEST_SECONDS, { copy = files })
end

---@param files? table<string, string> the draft: new texts by path
---@param seconds? number how long tests may take; 60 by default
---@return boolean passed
---@return string output what a script printed, then the exception and its place
---@return "passed"|"assertion"|"error"|"broken" kind `broken`: the script failed outside the project's code
function Oracle:run(files, seconds)
  if self.script then
    local results, process = self:harness({ mode = "run", seconds = SCRIPT_SECONDS }, files)
    local result = results[1]
    if process.timed_out then
      return false, "The script did not end in time.", "error"
    elseif not result then
      return process.code == 0, output.ending(process, MAX_OUTPUT_LINES), process.code == 0 and "passed" or "broken"
    end
    local text = result.printed:gsub(" at 0x%x+", "") -- An address differs in each run.
      .. output.first(output.lines(result.output), MAX_OUTPUT_LINES)
      .. (result.places[1] and "\nat " .. result.places[1] or "")
      .. ((result.source or "") ~= "" and "\nin the script's line: " .. output.clip(result.source) or "")
    local is_unexpected = result.kind == "passed" and self.expected and self.expected ~= output.trim(result.printed)
    return result.kind == "passed" and not is_unexpected, text, is_unexpected and "assertion" or result.kind
  end
  local result = self:test(files or {}, seconds)
  local passed, failure = result.ok and (result.passed > 0 or not result.counted), nil
  for _, found in ipairs(result.failures) do
    for _, wanted in ipairs(self.failures) do
      failure = failure or (found.id or found.name) == (wanted.id or wanted.name) and found or nil
    end
  end
  if not (passed or failure) and self.language ~= "python" and result.passed > 0 then
    -- The whole suite ran, so other tests may fail. The count tells that from tests that no longer build.
    self.passed_before = self.passed_before or self:test({}).passed
    passed = result.passed > self.passed_before
  end
  failure = failure or result.failures[1]
  if passed then
    return true, "", "passed"
  elseif not failure then
    return false, testing.describe(result), "error"
  end
  local text = output.first(failure.lines, MAX_OUTPUT_LINES)
  local kind = (text:lower():find("assert") or text:lower():find("expect")) and "assertion" or "error"
  return false, ("%s%s\n%s"):format(failure.name, failure.place and " at " .. failure.place or "", text), kind
end

local oracle = {}

---@param failures space.TestFailure[] one at least; ten at most are used, spread over the list
---@param command space.TestCommand that found them
---@return space.Oracle
function oracle.of_tests(failures, command)
  local top = table.concat(command.argv, "\0"):match("\0%-t\0([^\0]*)") or "."
  local self = setmetatable({ command = command, failures = {}, ids = {}, top = top }, Oracle)
  for index = 1, #failures, math.ceil(#failures / MAX_TESTS) do
    table.insert(self.failures, failures[index])
    self.ids[#self.ids + 1] = failures[index].id
  end
  if command.runner == "npm test" then
    self.language = "javascript"
  elseif #self.ids == #self.failures and (command.runner == "pytest" or command.runner:find("^unittest")) then
    self.language = "python"
  end
  return self
end

---@param language "python"|"javascript"
---@param code string runs in the project's root, and can import the project
---@return space.Oracle
function oracle.of_script(language, code)
  return setmetatable({ language = language, script = code, failures = {}, ids = {}, top = "." }, Oracle)
end

return oracle
