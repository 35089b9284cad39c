-- go test.

local lists = require("space.lists")
local project = require("space.project")

---@param lines string[]
---@param module string the module's import path
---@return space.TestCounts?
local function parse(lines, module)
  local counts = { passed = 0, failed = 0, skipped = 0, failures = {} }
  -- A test's messages come before its verdict, and parallel tests take turns.
  local logs, log, failed, finished = {}, nil, {}, false
  for _, line in ipairs(lines) do
    local running = line:match("^=== %u+%s+(%S+)")
    local indent, verdict, name = line:match("^(%s*)%-%-%- (%u+): (%S+)")
    local broken, message = line:match("^([^%s:]+%.go:%d+):%d+: (.*)")
    if running then
      log = not line:find("^=== RUN") and logs[running] or { name = running, id = running, lines = {} }
      logs[running] = log
    elseif verdict then
      local field = ({ PASS = "passed", FAIL = "failed", SKIP = "skipped" })[verdict]
      if field and indent == "" then
        counts[field] = counts[field] + 1
      end
      log = verdict == "FAIL" and logs[name] or nil
      local parent = failed[#failed]
      if log and parent and not parent.lines[1] and name:sub(1, #parent.name + 1) == parent.name .. "/" then
        table.remove(failed)
      end
      if log then
        table.insert(failed, log)
      end
    elseif broken then
      table.insert(counts.failures, { name = "to compile", place = broken, lines = { message } })
    elseif line:find("^ok%s") or line:find("^FAIL\t") or line:find("^%?%s") then
      -- A message names its file without the folder, which only the package's last line gives.
      local folder = (line:match("^FAIL\t(%S+)") or ""):sub(#module + 2)
      for _, failure in ipairs(failed) do
        failure.place = failure.place and project.join(folder, failure.place)
        table.insert(counts.failures, failure)
      end
      log, failed, finished = nil, {}, true
    elseif log and (line:find("^    ") or line:find("^panic: ")) then
      local place, text = line:match("^%s+([^%s:]+%.go:%d+): (.*)")
      log.place = log.place or place
      table.insert(log.lines, text or line:match("^%s*(.*)"))
    end
  end
  return finished and counts or nil
end

---@type space.TestFramework
return {
  files = "*_test.go",
  inline = true,
  command = function(path, filter)
    local module, inside = project.package_of(path, "go.mod")
    if not module then
      return nil
    end
    local packages = "./" .. (inside:find("%.go$") and project.folder(inside) or project.join(inside, "..."))
    local argv = { "go", "test", "-v", packages }
    if filter then
      table.insert(argv, "-run=" .. filter)
    end
    local manifest = project.read(project.join(module, "go.mod")) or ""
    local import_path = ("\n" .. manifest):match('\nmodule%s+"?([^%s"]+)') or ""
    local function parse_log(lines)
      return parse(lines, import_path)
    end
    return { runner = "go test", argv = argv, cwd = module, parse = parse_log }
  end,
  discover = function(_, text)
    return lists.filter(space.code.outline(text, "go"), function(definition)
      return definition.kind == "function" and definition.name:find("^Test") and definition.name ~= "TestMain"
    end)
  end,
}
