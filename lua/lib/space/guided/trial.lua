-- Runs the project's tests, or the command that the request runs them with.

local examples = require("space.guided.examples")
local output = require("space.output")
local project = require("space.project")
local source = require("space.guided.source")
local testing = require("space.testing")

local trial = {}

local TEST_SECONDS = 120
local SCRIPTS = { py = "python3", js = "node", mjs = "node", cjs = "node", sh = "bash" }
-- For files of plain test functions, where pytest is not installed.
local PLAIN_PYTHON = [[
import runpy, sys
for path in sys.argv[1:]:
    for name, test in runpy.run_path(path).items():
        if name.startswith("test") and callable(test):
            test()]]

---@class guided.Tests
---@field ok boolean
---@field passed number
---@field failures space.TestFailure[]
---@field log string
---@field report string

---@type space.TestCommand[]?
local chosen

---@param runner string
---@param argv? string[]
---@return space.TestCommand
local function unlisted(runner, argv)
  local env = { PYTHONDONTWRITEBYTECODE = "1", PYTHONPATH = "." }
  local parse = assert(require("space.testing.npm").parse)
  return { runner = runner, argv = argv or { "bash", "-c", runner }, env = env, parse = parse }
end

---Tests that no framework runs: a target of the Makefile, or scripts.
---@param asked guided.Request
---@return space.TestCommand[]
local function loose(asked)
  local found = {}
  if ("\n" .. (project.read("Makefile") or "")):find("\ntest:") then
    return { unlisted("make test") }
  end
  for _, path in ipairs(asked.paths) do
    local program = source.is_test(path) and SCRIPTS[path:match("[^.]*$")]
    if program and not path:find("__init__") then
      local text = program == "python3" and project.read(path) or ""
      local argv = text:find("TestCase") and { program, "-m", "unittest", path }
        or text:find("\ndef test") and { program, "-c", PLAIN_PYTHON, path }
      found[#found + 1] = unlisted(path, argv or { program, "./" .. path })
    end
  end
  return found
end

---Settles how the tests run, for a request that is about them.
---@param asked guided.Request
function trial.prepare(asked)
  local named, known = (examples.commands(asked.text)[1] or {}).given, testing.detect()
  local is_known = known[1] and not known[1].runner:find("not installed")
  if
    named
    and not (
      is_known and (named:find("^npm test") or named == "make test" or named:find("pytest") or named:find("unittest"))
    )
  then
    chosen = { unlisted(named) }
  elseif not is_known then
    chosen = loose(asked)
  end
end

---The tests as one command, for the many runs of a search.
---@return guided.Command?
function trial.command()
  local command = (chosen or testing.detect())[1]
  if command and command.argv[1] == "npm" and (command.cwd or "") == "" then
    -- npm takes longer to start than small tests take to run.
    local script = project.section(project.manifest("package.json"), "scripts").test
    return { argv = { "bash", "-c", "PATH=$PWD/node_modules/.bin:$PATH; " .. script }, env = command.env }
  end
  return command and (command.cwd or "") == "" and command --[[@as guided.Command]] or nil
end

---What a log without counts says: its last lines, and the places that it names.
---@param log string
---@return space.TestFailure
local function failure_in(log)
  local lines = {}
  for _, line in ipairs(output.lines(log)) do
    local is_noise = line:find("^%s+at ")
      or line:find("^Node%.js v")
      or line:find('^%s*File "')
      or line:find("^Traceback")
    lines[#lines + 1] = line:find("%w") and not is_noise and output.clip(line) or nil
  end
  local place = source.places(log)[1]
  return {
    name = "",
    lines = { table.unpack(lines, math.max(#lines - 3, 1)) },
    place = place and place.path .. ":" .. place.line,
  }
end

---A script stops at its first failure, so getting further down it is progress.
---@param log string
---@return number # under 1
local function headway(log)
  for _, place in ipairs(source.places(log)) do
    if source.is_test(place.path) then
      return place.line / (place.line + 1)
    end
  end
  return 0
end

---@param path? string tests that can't be counted or run are then passed over
---@return guided.Tests? # nil where there are none, or they may not run
function trial.test(path)
  local all
  for _, command in ipairs(chosen or testing.detect()) do
    space.status("Running the tests")
    local ran, result = pcall(testing.run, command, TEST_SECONDS)
    if not ran and not path then
      error(result, 0)
    elseif ran and (result.passed + result.failed > 0 or not path or chosen) then
      local log = result.process.stdout .. result.process.stderr
      all = all or { ok = true, passed = 0, failures = {}, log = "", report = "" }
      all.ok = all.ok and result.ok
      all.passed = all.passed + (result.counted and result.passed or result.ok and 1 or headway(log))
      table.move(result.failures, 1, #result.failures, #all.failures + 1, all.failures)
      all.failures[#all.failures + 1] = not (result.ok or result.failures[1]) and failure_in(log) or nil
      all.log, all.report = all.log .. log, all.report .. "\n" .. testing.describe(result)
    end
  end
  return all
end

return trial
