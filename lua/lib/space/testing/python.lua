-- pytest where it is installed, and else unittest.

local lists = require("space.lists")
local output = require("space.output")
local project = require("space.project")

local FILES = "{test_*.py,*_test.py,test.py,tests.py}"

---@param file string
---@return boolean
local function is_library(file)
  return file:find("^<") ~= nil or file:find("/lib/python%d") ~= nil or file:find("site%-packages/") ~= nil
end

---@param entry string of pytest's short summary: a node id, and perhaps " - " and a message
---@return string
local function node_id(entry)
  local id = entry:match("^(.-) %- ") or entry
  -- A parameter may hold that dash too.
  return id:find("::.*%[") and entry:match("^.-::[^[]*%b[]") or id
end

---Only the short summary has the node ids. It lists errors and failures apart, each in the order of their reports.
---@param failures space.TestFailure[]
---@param ids { errors: string[], failures: string[] }
local function add_ids(failures, ids)
  local reports = { errors = {}, failures = {} }
  for _, failure in ipairs(failures) do
    table.insert(failure.name:find("^ERROR ") and reports.errors or reports.failures, failure)
  end
  for kind, listed in pairs(reports) do
    for index, failure in ipairs(listed) do
      failure.id = #listed == #ids[kind] and ids[kind][index] or failure.name
    end
  end
end

---@param lines string[]
---@return space.TestCounts?
local function parse_pytest(lines)
  local failures, failure, summary = {}, nil, nil
  local ids = { errors = {}, failures = {} }
  for _, line in ipairs(lines) do
    local name = line:match("^_+ (.*[^_ ].*) _+$")
    local file, number = line:match("^([^:]+%.py):(%d+): ")
    if name then
      failure = { name = name, lines = {} }
      failures[#failures + 1] = failure
    elseif line:find("^=+ short test summary") then
      failure, ids = nil, { errors = {}, failures = {} }
    elseif line:find("^=+ ") or line:find("^%-+ Captured") then
      failure = nil
    elseif failure and file and not is_library(file) then
      failure.place = file .. ":" .. number
    elseif failure then
      local message = line:match("^E%s+(%S.*)")
      if message then
        table.insert(failure.lines, message)
      end
    elseif line:find("^ERROR %S") then
      table.insert(ids.errors, node_id(line:sub(#"ERROR " + 1)))
    elseif line:find("^FAILED %S") or line:find("^SUBFAILED") then
      table.insert(ids.failures, node_id(line:match("^FAILED (.*)") or line:match(" (%S+::.*)") or line))
    end
    summary = line:match("^[= ]*(%d+ %l.*) in [%d.]+s") or line:match("^[= ]*(no tests ran) in") or summary
  end
  if not summary then
    return nil
  end
  add_ids(failures, ids)
  local function count(word)
    return tonumber(summary:match("(%d+) " .. word)) or 0
  end
  return {
    passed = count("passed") + count("xpassed"),
    failed = count("failed") + count("error"),
    skipped = count("skipped") + count("xfailed"),
    failures = failures,
  }
end

---@param name string such as `test_a (shop.Cart.test_a)`; before Python 3.11, `test_a (shop.Cart)`
---@return string
local function unittest_id(name)
  local method, owner = name:match("^(%S+) %((%S-)%)")
  if not method then
    return name
  elseif owner:find("^unittest%.loader%.") then
    -- A module that could not be imported.
    return method
  end
  return owner:sub(-#method - 1) == "." .. method and owner or owner .. "." .. method
end

---@param lines string[]
---@return space.TestCounts?
local function parse_unittest(lines)
  local failures, failure, ran, verdict = {}, nil, nil, ""
  for _, line in ipairs(lines) do
    local name = line:match("^FAIL: (.+)") or line:match("^ERROR: (.+)")
    local file, number = line:match('^  File "(.+)", line (%d+)')
    if name then
      failure = { name = name, id = unittest_id(name), lines = {} }
      failures[#failures + 1] = failure
    elseif line:find("^Ran %d+ test") then
      ran, failure = tonumber(line:match("%d+")), nil
    elseif failure and file and not is_library(file) then
      failure.place = project.relative(file) .. ":" .. number
    elseif failure and line:find("^[^%s=]") and not line:find("^%-%-%-%-") and not line:find("^Traceback") then
      table.insert(failure.lines, line)
    end
    verdict = line:match("^FAILED (%b())") or line:match("^OK (%b())") or verdict
  end
  if not ran then
    return nil
  end
  local function count(word)
    return tonumber(verdict:match("[(,] ?" .. word .. "=(%d+)")) or 0
  end
  local failed = count("failures") + count("errors") + count("unexpected successes")
  local skipped = count("skipped") + count("expected failures")
  -- Each failed subtest counts as a failure, but not as a test.
  return { passed = math.max(ran - failed - skipped, 0), failed = failed, skipped = skipped, failures = failures }
end

---@param path string
---@param first string a test file
---@return string[]?
local function pytest(path, first)
  local environment = project.environment(first)
  local argv
  if environment then
    argv = project.exists(project.installed(environment, "pytest"))
      and { project.installed(environment, "python"), "-B", "-m", "pytest" }
  elseif space.process.which("pytest") then
    argv = { "pytest" }
  end
  if not argv then
    return nil
  end
  lists.extend(argv, { "--verbosity=-1", "--tb=short", "--color=no", "-p", "no:cacheprovider", "-rfE" })
  -- One old failure must not keep the other tests from running.
  lists.extend(argv, { "--continue-on-collection-errors", "--maxfail=0" })
  if path ~= "" then
    table.insert(argv, project.argument(path))
  end
  return argv
end

---@param path string
---@param first string a test file
---@return string[]
local function unittest(path, first)
  local is_file = path:find("%.py$")
  local folder = is_file and project.folder(path) or path
  -- Discovery enters only packages, so it has to start in a plain folder of tests.
  if not is_file and not project.exists(project.join(project.folder(first), "__init__.py")) then
    folder = project.folder(first)
  end
  local pattern = is_file and path:match("[^/]*$") or first:find("_test%.py$") and "*test*.py" or "test*.py"
  local top = project.import_root(folder)
  local python = project.python(first)
  return { python, "-B", "-m", "unittest", "discover", "-b", "-s", "./" .. folder, "-t", "./" .. top, "-p", pattern }
end

---@type space.TestFramework
return {
  files = FILES,
  command = function(path, filter)
    local files = path:find("%.py$") and { path } or space.fs.list(path, { glob = FILES, limit = 1000 }).paths
    table.sort(files, function(a, b)
      local depth_a, depth_b = select(2, a:gsub("/", "")), select(2, b:gsub("/", ""))
      return depth_a < depth_b or depth_a == depth_b and a < b
    end)
    if not files[1] then
      return nil
    end
    -- By itself, pytest would not look into a lone tests.py.
    local argv = pytest(not files[2] and ("/" .. files[1]):find("/tests?%.py$") and files[1] or path, files[1])
    local command = argv and { runner = "pytest", argv = argv, parse = parse_pytest }
      or { runner = "unittest", argv = unittest(path, files[1]), parse = parse_unittest }
    if not argv and not (project.read(files[1]) or ""):find("TestCase") then
      command.runner = "unittest (pytest is not installed; install_package can add it)"
    end
    -- Cases that come from a set would be named differently in each run, so no two runs could be compared.
    command.env = { PYTHONHASHSEED = space.env("PYTHONHASHSEED") or "0" }
    if argv and argv[1] == "pytest" then
      -- What `python -B -m` does: the root's modules can be imported, and no bytecode outlives a quick edit.
      local inherited = space.env("PYTHONPATH")
      command.env.PYTHONDONTWRITEBYTECODE, command.env.PYTHONPATH = "1", inherited and ".:" .. inherited or "."
    end
    if filter then
      lists.extend(command.argv, { "-k", output.trim(filter) })
    end
    return command
  end,
  discover = function(_, text)
    local tests = {}
    for _, definition in ipairs(space.code.outline(text, "python")) do
      local is_callable = definition.kind == "method" or definition.kind == "function" and not definition.parent
      if is_callable and definition.name:find("^test") then
        local name = definition.parent and definition.parent .. "::" .. definition.name or definition.name
        tests[#tests + 1] = { name = name, line = definition.line }
      end
    end
    return tests
  end,
}
