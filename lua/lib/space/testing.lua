-- Finds a project's test runner, runs it, and reduces its log to counts and failures.

local durations = require("space.testing.durations")
local languages = require("space.languages")
local output = require("space.output")
local project = require("space.project")

local testing = {}

local DEFAULT_SECONDS = 300
-- Only so much of a line is read, which bounds the time that the frameworks' patterns can take.
local MAX_LINE_BYTES = 2000
local MAX_FAILURES_SHOWN = 8
local MAX_LINES_A_FAILURE = 6
local MAX_FILES_DISCOVERED = 2000
local MAX_RELATED_FILES, MAX_NAMES_SOUGHT = 20, 50
-- Files that go by their folder's name.
local ENTRY_NAMES = { __init__ = true, index = true, mod = true }

---@class space.TestFailure
---@field name string
---@field id? string What the runner takes to run just this test, such as a pytest node id. A build error has none.
---@field place? string As `path:line`.
---@field lines string[] What went wrong.

---@class space.TestCounts
---@field passed integer
---@field failed integer
---@field skipped integer
---@field failures space.TestFailure[]

---@class space.TestResult: space.TestCounts
---@field runner string
---@field ok boolean The runner exited with 0, and at least one test may have run.
---@field counted boolean The log had counts.
---@field process space.ProcessResult

---@class space.TestCommand
---@field runner string
---@field kind? "checker"|"load"|"related" What it is, if not a whole suite.
---@field files? string Of a suite: the glob of files that may hold its tests.
---@field is_related? boolean It runs no tests beyond those that are related to a change.
---@field argv string[]
---@field cwd? string
---@field env? table<string, string>
---@field parse fun(lines: string[]): space.TestCounts?

---@class space.TestFramework
---@field files string A glob of files that may hold tests.
---@field parse? fun(lines: string[]): space.TestCounts? For a command that it did not choose.
---@field inline? boolean Tests also lie in the source files that they test, or in their package.
---@field command fun(path: string, filter?: string): space.TestCommand? Nil where the project has no such tests.
---@field discover fun(path: string, text: string): { name: string, line: integer }[]

---@type table<string, space.TestFramework>
local FRAMEWORKS = {
  rust = require("space.testing.cargo"),
  go = require("space.testing.go"),
  javascript = require("space.testing.npm"),
  python = require("space.testing.python"),
}
FRAMEWORKS.typescript, FRAMEWORKS.tsx = FRAMEWORKS.javascript, FRAMEWORKS.javascript
local ORDER = { "rust", "go", "javascript", "python" }

---@param path? string
---@return string # relative to the root, which is ""
local function locate(path)
  if not path or path == "" then
    return ""
  end
  local info = space.fs.info(path) or error(path .. " does not exist. discover_tests lists the tests.", 0)
  return info.path == "." and "" or info.path
end

---@param path string
---@return space.TestFramework?
local function framework_of(path)
  return FRAMEWORKS[(languages.of(path) or {}).name]
end

---The commands that would run the tests at `path`, one for each language that has some.
---@param path? string a file, a folder, or `file::test`
---@param filter? string only tests whose names hold this
---@return space.TestCommand[]
function testing.detect(path, filter)
  local file, name = (path or ""):match("^(.-)::(.+)$")
  path = locate(file or path)
  local own = framework_of(path)
  local commands = {}
  for _, language in ipairs(ORDER) do
    local framework = FRAMEWORKS[language]
    -- A manifest above a folder says nothing about the languages in that folder.
    if framework == own or not own and (path == "" or space.fs.list(path, { glob = framework.files }).total > 0) then
      local command = framework.command(path, filter or name and name:match("[^:]*$"))
      if command then
        command.files = framework.files
        table.insert(commands, command)
      end
    end
  end
  return commands
end

---@param path string
---@return boolean # whether runners would take it for a file of tests, going by its name
function testing.is_test_file(path)
  local name = "/" .. path
  if name:find("%.py$") then
    return (name:find("/test_[^/]*$") or name:find("_test%.py$") or name:find("/tests?%.py$")) ~= nil
  end
  local is_named = name:find("_test%.go$") or name:find("[./]test%.%a+$") or name:find("%.spec%.%a+$")
  return framework_of(path) ~= nil and (is_named or name:find("/tests?/") or name:find("/__tests__/")) ~= nil
end

---The files whose tests are the likeliest to notice a change, at most 20: the changed ones that can hold tests, then
---the test files that are named after a changed file, then those that mention one.
---@param changes { path: string, kind: string }[]
---@return string[]
function testing.related(changes)
  local own, named, mentioning, stems = {}, {}, {}, {}
  for _, change in ipairs(changes) do
    local path = change.path
    local framework, stem = framework_of(path), path:match("([^/.]*)[^/]*$")
    if framework and change.kind ~= "deleted" and (framework.inline or testing.is_test_file(path)) then
      table.insert(own, path)
    end
    stem = ENTRY_NAMES[stem] and project.folder(path):match("[^/]*$") or stem
    if framework and stem:find("^[%w_-]+$") and not testing.is_test_file(path) then
      stems[framework] = stems[framework] or {}
      if #stems[framework] < MAX_NAMES_SOUGHT then
        table.insert(stems[framework], stem)
      end
    end
  end
  for _, language in ipairs(ORDER) do
    local framework = FRAMEWORKS[language]
    if stems[framework] then
      for _, file in ipairs(space.fs.list("", { glob = framework.files, limit = 20000 }).paths) do
        for _, stem in ipairs(stems[framework]) do
          if file:match("[^/]*$"):find(stem, 1, true) then
            table.insert(named, file)
          end
        end
      end
      local pattern = ("\\b(%s)\\b"):format(table.concat(stems[framework], "|"))
      for _, match in ipairs(space.fs.search(pattern, { glob = framework.files, limit = 5000 }).matches) do
        table.insert(mentioning, match.path)
      end
    end
  end
  local files, seen = {}, {}
  for _, group in ipairs({ own, named, mentioning }) do
    for _, file in ipairs(group) do
      if not seen[file] and #files < MAX_RELATED_FILES and (group == own or testing.is_test_file(file)) then
        table.insert(files, file)
        seen[file] = true
      end
    end
  end
  return files
end

---The commands that run the tests of some files, which need not exist yet.
---@param files string[]
---@return space.TestCommand[]
function testing.for_files(files)
  local commands, known = {}, {}
  for _, file in ipairs(files) do
    local framework = framework_of(file)
    local command = framework and framework.command(file)
    if command then
      -- These two take any number of files, as their last arguments.
      local takes_more = command.runner == "pytest" or command.runner == "npm test"
      local key = (command.cwd or "") .. "\0" .. table.concat(command.argv, "\0", 1, takes_more and 1 or nil)
      if not known[key] then
        known[key] = command
        table.insert(commands, command)
      elseif takes_more then
        table.insert(known[key].argv, command.argv[#command.argv])
      end
    end
  end
  return commands
end

---Whether running the tests of some files would run the whole of a suite.
---@param files string[]
---@param suite space.TestCommand from `detect`
---@return boolean
function testing.covers(files, suite)
  for _, command in ipairs(testing.for_files(files)) do
    if durations.key(command) == durations.key(suite) then
      return true
    end
  end
  local is_given = {}
  for _, file in ipairs(files) do
    is_given[file] = true
  end
  local all = space.fs.list(suite.cwd or "", { glob = suite.files, limit = #files + 1 }).paths
  for _, file in ipairs(all) do
    if not is_given[file] then
      return false
    end
  end
  return all[1] ~= nil
end

---@param command space.TestCommand
---@param process space.ProcessResult
---@return space.TestResult
local function read_result(command, process)
  local log = (process.stdout .. "\n" .. process.stderr):gsub("\27%[[%d;]*m", "")
  local lines = output.lines(log)
  for index, line in ipairs(lines) do
    lines[index] = output.head(line, MAX_LINE_BYTES)
  end
  local counts = command.parse(lines)
  local result = counts or { passed = 0, failed = 0, skipped = 0, failures = {} }
  ---@cast result space.TestResult
  for _, failure in ipairs(result.failures) do
    local from_root = failure.place and project.join(command.cwd or "", failure.place)
    failure.place = from_root and project.exists((from_root:gsub(":%d+$", ""))) and from_root or failure.place
  end
  result.runner, result.process, result.counted = command.runner, process, counts ~= nil
  result.ok = process.code == 0 and not process.timed_out and (not counts or counts.passed + counts.skipped > 0)
  return result
end

---@param command space.TestCommand
---@param seconds? number
---@param options? { copy?: "original"|table<string, string|false> } as for `space.process.run`
---@return space.TestResult
function testing.run(command, seconds, options)
  local how = { cwd = command.cwd, env = command.env, timeout = seconds or DEFAULT_SECONDS }
  how.copy = options and options.copy
  return read_result(command, space.process.run(command.argv, how))
end

---Like `run`, but it never asks.
---@param command space.TestCommand
---@param seconds number
---@param copy? "original"|table<string, string|false>
---@return space.TestResult? # nil where it would take a question
function testing.try(command, seconds, copy)
  local how = { cwd = command.cwd, env = command.env, timeout = seconds, copy = copy, ask = false }
  local process = space.process.run(command.argv, how)
  return process and read_result(command, process)
end

---Whether the runner worked, and found nothing to run.
---@param result space.TestResult
---@return boolean
function testing.is_empty(result)
  local tests = result.passed + result.failed + result.skipped + #result.failures
  -- pytest and unittest exit with 5 for that.
  return result.counted and tests == 0 and (result.process.code == 0 or result.process.code == 5)
end

---@param result space.TestResult
---@return string
local function headline(result)
  local counts = ("%d passed, %d failed"):format(result.passed, result.failed)
    .. (result.skipped > 0 and (", %d skipped"):format(result.skipped) or "")
  if result.process.timed_out then
    return "stopped for taking too long. Run fewer tests, or give a longer timeout."
  elseif not result.counted then
    return result.ok and "passed; its output has no counts." or ("exited with status %d."):format(result.process.code)
  elseif result.passed + result.failed + result.skipped == 0 then
    return "no tests ran."
  end
  return counts
    .. (not result.ok and result.failed == 0 and (", but exited with status %d."):format(result.process.code) or ".")
end

---@param result space.TestResult
---@return string
function testing.describe(result)
  local parts = { result.runner .. ": " .. headline(result) }
  for index = 1, math.min(#result.failures, MAX_FAILURES_SHOWN) do
    local failure = result.failures[index]
    parts[#parts + 1] =
      output.clip(("FAILED %s%s"):format(failure.name, failure.place and " at " .. failure.place or ""))
    if failure.lines[1] then
      parts[#parts + 1] = "  " .. output.first(failure.lines, MAX_LINES_A_FAILURE):gsub("\n", "\n  ")
    end
  end
  if #result.failures > MAX_FAILURES_SHOWN then
    parts[#parts + 1] = ("[%d more failures: narrow it with path or filter]"):format(
      #result.failures - MAX_FAILURES_SHOWN
    )
  end
  if result.process.omitted > 0 then
    parts[#parts + 1] = "[The log was too long to keep whole, so tests may be missing here]"
  end
  if not result.failures[1] and not (result.ok and result.counted) then
    parts[#parts + 1] = output.ending(result.process, 20)
  elseif not result.ok and result.process.blocked then
    table.insert(parts, result.process.blocked)
  end
  return output.trim(table.concat(parts, "\n"))
end

---The tests that the source shows. Nothing is run, so generated and parametrised cases are not expanded.
---@param path? string
---@return { path: string, name: string, line: integer }[] tests
---@return boolean partial
function testing.discover(path)
  local tests, partial = {}, false
  for _, language in ipairs(ORDER) do
    local framework = FRAMEWORKS[language]
    local listing = space.fs.list(locate(path), { glob = framework.files, limit = MAX_FILES_DISCOVERED })
    partial = partial or listing.total > #listing.paths
    for _, file in ipairs(listing.paths) do
      local parsed, found = pcall(framework.discover, file, project.read(file))
      if parsed then
        for _, test in ipairs(found) do
          table.insert(tests, { path = file, name = test.name, line = test.line })
        end
      else
        partial = true
      end
    end
  end
  return tests, partial
end

return testing
