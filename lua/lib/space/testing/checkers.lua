-- The checks besides tests that some changed files call for: types, undefined names, and whether a module still loads.
-- Each is a command that `space.testing` can run.

local languages = require("space.languages")
local project = require("space.project")
local testing = require("space.testing")

local MAX_MODULES_LOADED = 5
-- A script may stop for want of its arguments or its data. Only these errors say that the code itself is at fault.
local LOAD_ERRORS = "NameError ImportError ModuleNotFoundError AttributeError SyntaxError ReferenceError"
local LOAD_PYTHON = "import sys; __import__(sys.argv.pop())"
local LOAD_JAVASCRIPT = "import(require('url').pathToFileURL(process.argv.pop()))"

-- `finding` is a pattern for the messages that count. A checker with no `config` is given the changed files.
local CHECKERS = {
  { "py", "ruff check --select=F821,F822,F823 --no-fix --no-cache --quiet --output-format=concise", finding = "^F8" },
  { "py", "mypy --no-pretty .", finding = "^error", config = "mypy.ini pyproject.toml:[tool.mypy setup.cfg:[mypy" },
  { "py", "pyright", finding = "^%- error", config = "pyrightconfig.json pyproject.toml:[tool.pyright" },
  { "[cm]?tsx?", "tsc --noEmit --pretty false", finding = "^error", config = "tsconfig.json" },
  { "rs", "cargo check --quiet --all-targets --message-format=short", finding = "^error", config = "Cargo.toml" },
  { "go", "go vet ./...", finding = ".", config = "go.mod" },
}

---@param text string
---@return string[]
local function words(text)
  local list = {}
  for word in text:gmatch("%S+") do
    table.insert(list, word)
  end
  return list
end

---@param failures space.TestFailure[]
---@return space.TestCounts? # nil without failures, so that the exit status decides
local function counts(failures)
  return failures[1] and { passed = 0, failed = #failures, skipped = 0, failures = failures }
end

---@return space.TestCommand? # nil unless the project configures the checker and has it
local function checker_for(checker, path)
  local argv = words(checker[2])
  local name, config = argv[1], checker.config and project.nearest(path, words(checker.config))
  local program, cwd = project.program(name, path), config and project.folder(config) or ""
  if not program or checker.config and not config then
    return nil
  end
  argv[1] = program == name and name or cwd:gsub("[^/]+", "..") .. (cwd == "" and "" or "/") .. program
  local function parse(lines)
    local failures = {}
    for _, line in ipairs(lines) do
      local file, number, message = line:gsub("^vet: ", ""):match("^%s*([^:]-)[:(](%d+)[,:%d)]* (.*)")
      if file and message:find(checker.finding) then
        table.insert(failures, { name = name, place = project.relative(file) .. ":" .. number, lines = { message } })
      end
    end
    return counts(failures)
  end
  return {
    kind = "checker",
    runner = checker[2]:match("^%a+ ?%l*"):gsub(" $", ""),
    argv = argv,
    cwd = cwd,
    parse = parse,
  }
end

---@param path string
---@return space.TestCommand?
local function loading(path)
  local check = { kind = "load", runner = "loading " .. path }
  if path:find("%.py$") then
    local top = project.import_root(project.folder(path))
    local module = path:sub(top == "" and 1 or #top + 2, -4):gsub("/__init__$", ""):gsub("/", ".")
    check.argv, check.env = { project.python(path), "-B", "-c", LOAD_PYTHON, module }, { PYTHONPATH = "./" .. top }
  elseif (languages.of(path) or {}).name == "javascript" and space.process.which("node") then
    check.argv = { "node", "-e", LOAD_JAVASCRIPT, "./" .. path }
  end
  function check.parse(lines)
    for index = #lines, 1, -1 do
      local kind = lines[index]:match("^(%u%a+Error)[: ]")
      if kind and LOAD_ERRORS:find(kind, 1, true) or lines[index]:find("^Error.*Cannot find [mp]") then
        return counts({ { name = check.runner, id = check.runner, lines = { lines[index] } } })
      end
    end
  end
  return check.argv and check
end

---@param changes { path: string, kind: string }[] of files that still exist
---@return space.TestCommand[]
return function(changes)
  local checks = {}
  for _, checker in ipairs(CHECKERS) do
    local by_folder = {}
    for _, change in ipairs(changes) do
      local check = change.path:find("%." .. checker[1] .. "$") and checker_for(checker, change.path)
      if check and not by_folder[check.cwd] then
        by_folder[check.cwd] = check
        table.insert(checks, check)
      end
      if check and not checker.config then
        table.insert(by_folder[check.cwd].argv, project.argument(change.path))
      end
    end
  end
  local most = #checks + MAX_MODULES_LOADED
  for _, change in ipairs(changes) do
    local is_wanted = change.kind == "modified" and #checks < most and not testing.is_test_file(change.path)
    local check = is_wanted and loading(change.path)
    if check then
      table.insert(checks, check)
    end
  end
  return checks
end
