-- The `test` script of package.json. It reads the logs of node:test, Jest, Vitest and Mocha.

local languages = require("space.languages")
local output = require("space.output")
local project = require("space.project")

local EXTENSIONS = "{js,jsx,mjs,cjs,ts,tsx}"
local COUNT_WORDS = { passed = "pass", failed = "fail", skipped = "skipped" }
-- What begins a failure's report: in TAP, node:test's list, Jest, Vitest and Mocha.
local FAILURE_STARTS = { "^%s*not ok %d+ %- (.+)", "^✖ (.+) %(", "^%s*● (.+)", "^%s*FAIL  (.+)", "^  (%d+%) .+)" }
-- Stack frames, quoted source and TAP's bookkeeping.
local NOISE = {
  "^at ",
  "^❯",
  "^>? ?%d* ?|",
  "^duration_ms:",
  "^failureType:",
  "^type:",
  "^location:",
  "^error: |",
  "^%-%-%-$",
  "^⎯",
}

---@param line string
---@param patterns string[]
---@return string?
local function match_any(line, patterns)
  for _, pattern in ipairs(patterns) do
    local found = line:match(pattern)
    if found then
      return found
    end
  end
end

---@param line string
---@param counts table<string, integer>
---@return boolean # whether the line is part of a summary
local function read_counts(line, counts)
  local summary = line:match("^%s*Tests:?%s+(%d.*)")
  local found = false
  for field, word in pairs(COUNT_WORDS) do
    local mocha = field == "skipped" and "pending" or word .. "ing"
    local count = summary and summary:match("(%d+) " .. field)
      or match_any(line, { "^# " .. word .. " (%d+)$", "^ℹ " .. word .. " (%d+)$", "^  (%d+) " .. mocha })
    if count then
      counts[field] = tonumber(count)
      found = true
    end
  end
  return found
end

---@param line string
---@return string?
local function place_in(line)
  local file, number = line:match("([^%s('\"]+%.[cm]?[jt]sx?):(%d+):%d+")
  if file and not file:find("node_modules/") and not file:find("^node:") then
    return project.relative((file:gsub("^file://", ""))) .. ":" .. number
  end
end

---@param lines string[]
---@return space.TestCounts?
local function parse(lines)
  local counts, failures, by_name, failure = {}, {}, {}, nil
  for _, whole in ipairs(lines) do
    local line = output.head(whole, 500)
    local name, text = match_any(line, FAILURE_STARTS), output.trim(line)
    if read_counts(line, counts) or text == "..." or text:find("^✔") or text:find("^Test [FS]") then
      failure = nil
    elseif name and name ~= "Console" then
      -- Some runners name a failure as it happens, and explain it at the end.
      failure = by_name[name] or { name = name, id = (name:gsub("^%d+%) ", "")) }
      if not by_name[name] then
        failures[#failures + 1] = failure
      end
      by_name[name], failure.lines = failure, {}
    elseif failure then
      failure.place = failure.place or place_in(line)
      if text ~= "" and not match_any(text, NOISE) then
        failure.lines[#failure.lines + 1] = text
      end
    end
  end
  if not next(counts) then
    return nil
  end
  local failed = counts.failed or 0
  return {
    passed = counts.passed or 0,
    failed = failed,
    skipped = counts.skipped or 0,
    failures = failed > 0 and failures or {},
  }
end

---@type space.TestFramework
return {
  files = ("{**/*.{test,spec}.EXT,**/{test,tests,__tests__}/**/*.EXT,**/test.js}"):gsub("EXT", EXTENSIONS),
  parse = parse,
  command = function(path, filter)
    local folder, inside = project.package_of(path, 'package.json:"test"')
    local script = folder and project.section(project.manifest(project.join(folder, "package.json")), "scripts").test
    if type(script) ~= "string" or script:find("no test specified", 1, true) then
      return nil
    end
    local argv = { "npm", "test", "--silent" }
    if filter or inside ~= "" then
      table.insert(argv, "--")
    end
    if filter then
      local flag = script:find("mocha") and "--grep=" or script:find("%-%-test") and "--test-name-pattern="
      argv[#argv + 1] = (flag or "--testNamePattern=") .. filter
    end
    if inside ~= "" then
      argv[#argv + 1] = project.argument(inside)
    end
    -- Without CI, Vitest and some Jest setups would go on watching.
    return { runner = "npm test", argv = argv, cwd = folder, env = { CI = "true" }, parse = parse }
  end,
  discover = function(path, text)
    local tests = {}
    for _, callee in ipairs({ "test", "it" }) do
      for _, call in ipairs(space.code.occurrences(text, (languages.of(path) or {}).grammar or "javascript", callee)) do
        local _, name = text:sub(call.last + 1, call.last + 500):match("^[.%a]*%(%s*(['\"`])(.-)%1")
        if name and not call.member then
          tests[#tests + 1] = { name = name, line = call.line }
        end
      end
    end
    table.sort(tests, function(a, b)
      return a.line < b.line or a.line == b.line and a.name < b.name
    end)
    return tests
  end,
}
