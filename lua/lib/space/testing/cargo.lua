-- cargo test.

local lists = require("space.lists")
local output = require("space.output")
local project = require("space.project")

---@param lines string[]
---@return space.TestCounts?
local function parse(lines)
  local counts = { passed = 0, failed = 0, skipped = 0, failures = {} }
  local errors, failure, finished = {}, nil, false
  for _, line in ipairs(lines) do
    local passed, failed, skipped = line:match("^test result: %a+%. (%d+) passed; (%d+) failed; (%d+) ignored")
    local name = line:match("^%-%-%-%- (.+) stdout %-%-%-%-$")
    local place = line:match("panicked at (.+:%d+):%d+:$")
    local broken, message = line:match("^([^:]+:%d+):%d+: (error.*)")
    if passed then
      counts.passed, counts.failed = counts.passed + tonumber(passed), counts.failed + tonumber(failed)
      counts.skipped, failure, finished = counts.skipped + tonumber(skipped), nil, true
    elseif name then
      failure = { name = name, id = name, lines = {} }
      table.insert(counts.failures, failure)
    elseif broken then
      errors[#errors + 1] = { name = "to compile", place = broken, lines = { message } }
    elseif line == "failures:" or line == "stack backtrace:" then
      failure = nil
    elseif failure and place then
      -- What the test printed before it panicked matters less.
      failure.place, failure.lines = place, {}
    elseif failure and line:find("%S") and not line:find("^note: run with") then
      table.insert(failure.lines, line)
    end
  end
  counts.failures = finished and counts.failures or errors
  return (finished or errors[1]) and counts or nil
end

---The arguments that narrow a run to a file or folder of the crate.
---@param inside string relative to the crate
---@return string[] targets
---@return string? filter
local function narrow(inside)
  local target, module = inside:match("^tests/([^/]+)/?(.*)")
  module = target and module or inside:match("^src/(.+)") or ""
  module = ("/" .. module):gsub("%.rs$", ""):gsub("/mod$", ""):gsub("^/lib$", ""):gsub("^/main$", ""):sub(2)
  return target and { "--test", (target:gsub("%.rs$", "")) } or {},
    module ~= "" and module:gsub("/", "::") .. "::" or nil
end

---@type space.TestFramework
return {
  files = "*.rs",
  inline = true,
  command = function(path, filter)
    local crate, inside = project.package_of(path, "Cargo.toml")
    if not crate then
      return nil
    end
    local flags, module = narrow(inside)
    local argv = { "cargo", "test", "--quiet", "--no-fail-fast", "--message-format=short", table.unpack(flags) }
    if filter or module then
      lists.extend(argv, { "--", ((filter or module or ""):gsub("^%-+", "")) })
    end
    return { runner = "cargo test", argv = argv, cwd = crate, parse = parse }
  end,
  discover = function(_, text)
    if not text:find("test[%](]") then
      return {}
    end
    local lines = output.lines(text)
    return lists.filter(space.code.outline(text, "rust"), function(definition)
      return definition.kind == "function"
        and table.concat(lines, "", definition.first_line, definition.line):find("#%[[%w_:]*test[%](]")
    end)
  end,
}
