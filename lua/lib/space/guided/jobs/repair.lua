-- Makes failing tests pass. The failure leads to the suspects, and the tests judge each draft.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local imports = require("space.guided.imports")
local locate = require("space.guided.locate")
local output = require("space.output")
local request = require("space.guided.request")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local trial = require("space.guided.trial")
local words = require("space.guided.words")

local SCHEDULE = { 1, 1, 2, 1, 2, 3, 1, 2 }
local MAX_ROUNDS = 5
local MAX_TEST_LINES = 12

---The failing test's source.
---@param failure space.TestFailure
---@param paths string[]
---@return string
local function test_source(failure, paths)
  local name = failure.name:gsub("%[.*", ""):gsub(" %(.*", ""):match("[^:>]*$"):gsub("^%s+", "")
  name = name:find(" ") and name or name:match("[^.]*$")
  for _, match in ipairs(name ~= "" and space.fs.search(name, { literal = true, limit = 20 }).matches or {}) do
    local file = words.index(paths, match.path)
      and (source.is_test(match.path) or match.text:find("fn "))
      and source.open(match.path)
    if file then
      local depth, last = #file.lines[match.line]:match("^%s*"), match.line + 1
      while
        last < match.line + MAX_TEST_LINES
        and (file.lines[last] == "" or #(file.lines[last] or ""):match("^%s*") > depth)
      do
        last = last + 1
      end
      last = (file.lines[last] or ""):find("^%s*[}e]") and last or last - 1
      return source.indent(source.slice(file, match.line, last), "")
    end
  end
  return ""
end

---The functions that the test reaches, the nearest and those in the traceback first.
---@param asked guided.Request
---@param test string
---@param tests guided.Tests
---@return guided.Region[]
local function suspects(asked, test, tests)
  local failure = tests.failures[1] or { name = "", lines = { output.head(tests.log, 1000) } }
  local clues = request.read(("%s\n%s\n%s"):format(test, failure.name, table.concat(failure.lines, "\n")), asked.job)
  clues.files, clues.prose = {}, ""
  local regions = {}
  for _, region in ipairs(locate.regions(clues, locate.files(clues))) do
    local is_test = source.is_test(region.file.path) or region.definition and region.definition.parent == "tests"
    regions[#regions + 1] = not is_test
        and not source.is_prose(region.file.path)
        and (region.file.grammar or region.score > 0)
        and region
      or nil
  end
  local reached, text = {}, test
  for depth = 1, 3 do
    local callers = text
    for _, region in ipairs(regions) do
      if not reached[region] and region.definition and callers:find(words.whole(region.definition.name)) then
        reached[region], text = true, text .. source.slice(region.file, region.first, region.last)
        region.score = region.score + 40 / depth
      end
    end
  end
  local path, line = (failure.place or ""):match("^(.*):(%d+)$")
  for _, region in ipairs(regions) do
    local holds = region.file.path == path and region.first <= tonumber(line) and tonumber(line) <= region.last
    region.score = region.score + (holds and 100 or 0) + (words.index(asked.files, region.file.path) and 10 or 0)
  end
  return locate.best_first(regions)
end

---@param asked guided.Request
---@param tests guided.Tests
---@return guided.Tests? better after a change that was kept
---@return string? path
local function improve(asked, tests)
  local failure = tests.failures[1] or { name = "", lines = {} }
  local test = test_source(failure, asked.paths)
  local regions, tried, attempts = suspects(asked, test, tests), {}, {}
  local function judge(file, text)
    if not text or text == file.text or tried[text] then
      return nil
    end
    tried[text] = true
    change.try({ [file.path] = text })
    local after = trial.test()
    return after and (after.ok or after.passed > tests.passed) and after or nil
  end
  for _, place in ipairs(regions[1] and SCHEDULE or {}) do
    local region = regions[place]
    region = region and region.score >= regions[1].score / 5 and region or regions[1]
    local file, name = region.file, region.definition and region.definition.name
    local after = judge(file, imports.complete(file.path, file.text))
    if not after then
      attempts[region] = (attempts[region] or 0) + 1
      local text = source.indent(source.slice(file, region.first, region.last), "")
      local prompt = ("This test fails:\n%s\n%s\n\nThe bug is in this code:\n%s\n\nWrite the corrected %s."):format(
        ask.block(file.path, test),
        output.head(table.concat(failure.lines, "\n"), 300),
        ask.block(file.path, source.constants(file, text) .. text),
        name and "function " .. name or "code"
      )
      space.status("Repairing " .. (name or file.path))
      local code = ask.code(
        asked,
        {
          prompt = prompt,
          attempt = attempts[region],
          max_tokens = math.floor(#text / 2) + 250,
          enough = name and splice.is_past(file, name),
        }
      )
      after = judge(file, (splice.region(region, code)))
    end
    if after then
      change.keep()
      return after, file.path
    end
  end
  change.restore()
end

---@param asked guided.Request
---@return string?, string?
return function(asked)
  local tests, changed = trial.test(), {}
  if not tests then
    return require("space.guided.jobs.edit")(asked)
  end
  for _ = 1, MAX_ROUNDS do
    local better, path
    if not tests.ok then
      better, path = improve(asked, tests)
    end
    if not better then
      break
    end
    tests = better
    words.include(changed, path)
  end
  local summary = changed[1] and ("Changed %s."):format(table.concat(changed, ", ")) or "Nothing was changed."
  if tests.ok then
    return summary .. " The tests pass."
  end
  return nil, ("The model found no fix for these tests. %s%s"):format(summary, tests.report)
end
