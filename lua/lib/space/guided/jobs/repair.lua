-- Makes failing tests pass. The failure leads to the suspects, and the tests judge each draft.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local imports = require("space.guided.imports")
local locate = require("space.guided.locate")
local mutants = require("space.guided.mutants")
local output = require("space.output")
local redraft = require("space.guided.redraft")
local request = require("space.guided.request")
local source = require("space.guided.source")
local trial = require("space.guided.trial")
local words = require("space.guided.words")

-- Which suspect each attempt goes to, or which small changes it tries in all of them.
local SCHEDULE = { mutants.LIKELY, 1, 2, 1, mutants.UNLIKELY, 3, 1, 2, 1, 1 }
local UNDEFINED = {
  "name '([%w_]+)' is not defined",
  "cannot import name '([%w_]+)'",
  "has no attribute '([%w_]+)'",
  "([%w_]+) is not a function",
}
local MAX_SUSPECTS = 4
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
  local likely = {}
  for index, region in ipairs(locate.best_first(regions)) do
    likely[index] = index <= MAX_SUSPECTS and (reached[region] or region.score >= regions[1].score / 4) and region
      or nil
  end
  return likely
end

---A draft that has not seen the test can't be made to fit it alone, so a comment is tried first.
---@param region guided.Region
---@return guided.Way[]
local function ways(region)
  local has_comment = source.top(region) < region.first
    or source.slice(region.file, region.first, region.last):find('"""')
  return has_comment and { "comment", "test", "blank" } or { "test", "blank" }
end

---The name of a function that the test calls and nothing defines.
---@param test string
---@param log string
---@return string?
local function undefined(test, log)
  for _, pattern in ipairs(UNDEFINED) do
    local name = log:match(pattern)
    if
      name
      and (test == "" or test:find(name .. "(", 1, true))
      and not require("space.symbols").definitions(name).hits[1]
    then
      return name
    end
  end
end

---@param asked guided.Request
---@param tests guided.Tests
---@return guided.Tests? better after a change that was kept
---@return string? path
local function improve(asked, tests)
  local failure = tests.failures[1] or { name = "", lines = {} }
  local test = test_source(failure, asked.paths)
  local regions, tried = suspects(asked, test, tests), {}
  local function judge(file, text)
    if not text or text == file.text or tried[text] then
      return nil
    end
    tried[text] = true
    change.try({ [file.path] = text })
    local after = trial.test()
    return after and (after.ok or after.passed > tests.passed) and after or nil
  end
  local evidence = ("This test fails:\n%s\n%s"):format(
    ask.block((failure.place or ""):gsub(":%d+$", ""), test),
    output.head(table.concat(failure.lines, "\n"), 300)
  )
  local missing = undefined(test, tests.log)
  for number, step in ipairs(regions[1] and SCHEDULE or {}) do
    local region = regions[step] or regions[1]
    local file = region.file
    local after = judge(file, imports.complete(file.path, file.text))
    if not after and missing then
      local uses = require("space.symbols").references(missing).hits
      local wish = ("Add the function %s() to %s, so that this passes:\n%s"):format(
        missing,
        file.path,
        test ~= "" and test or uses[#uses] and uses[#uses].text or ""
      )
      local wanted = request.read(wish, asked.job)
      wanted.prose = region.definition and region.definition.parent and "method " .. region.definition.parent
        or "function"
      after = judge(file, require("space.guided.jobs.add").draft(wanted, { file }, number))
    elseif not after and type(step) == "table" then
      local mutant = mutants.search(regions, step, asked.paths) or {}
      file, after = mutant.file, judge(mutant.file, mutant.text)
    elseif not after then
      after = judge(file, (redraft.region(asked, region, ways(region), evidence)))
    end
    if after then
      change.keep()
      return after, file.path
    end
    change.restore()
  end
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
