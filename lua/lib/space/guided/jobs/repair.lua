-- Makes failing tests pass. The failure leads to the suspects, and the tests judge each draft.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local locate = require("space.guided.locate")
local losses = require("space.guided.losses")
local mutants = require("space.guided.mutants")
local output = require("space.output")
local redraft = require("space.guided.redraft")
local request = require("space.guided.request")
local scratch = require("space.guided.scratch")
local source = require("space.guided.source")
local suspects = require("space.guided.suspects")
local trial = require("space.guided.trial")
local wiring = require("space.guided.wiring")
local words = require("space.guided.words")

-- The smallest changes come first. Steps that share a prompt stand together, since the server keeps only the last.
-- stylua: ignore
---@type guided.Step[]
local SCHEDULE = {
  { "sure" }, { "likely" },
  { "fix", on = 1 }, { "extend", on = 1 }, { "gap", on = 1, times = 6 }, { "misnamed" }, { "misplaced" },
  { "anew", on = 1 }, { "fix", on = 2 }, { "gap", on = 2, times = 6 }, { "unlikely" },
  { "gap", on = 1, times = 14 }, { "line", on = 1 },
  { "resume", on = 1 }, { "anew", on = 1, times = 2 }, { "anew", on = 2 },
  { "fix", on = 3 }, { "gap", on = 3, times = 4 },
}
local ATTEMPTS_AT_A_FUNCTION = 10
-- Some tests can't pass in a copy, which lacks the ignored files.
local GAPS_IN_PLACE = 2
local MAX_SUSPECTS = 6
local MAX_OTHER_CASES = 2
local MAX_ROUNDS = 5
local MAX_TEST_LINES = 12

---The failing test's source.
---@param failure space.TestFailure
---@param asked guided.Request
---@return string
local function test_source(failure, asked)
  local name = failure.name:gsub("%[.*", ""):gsub(" %(.*", ""):match("[^:>]*$"):gsub("^%s+", "")
  name = name:find(" ") and name or name:match("[^.]*$")
  for _, match in ipairs(name ~= "" and space.fs.search(name, { literal = true, limit = 20 }).matches or {}) do
    local file = words.index(asked.paths, match.path)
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
  local place = source.places(failure.place or "")[1]
  local file = place and source.is_test(place.path) and source.open(place.path)
  if not (place and file) then
    local script = source.is_test(asked.files[1] or "") and source.open(asked.files[1])
    return script and #script.lines <= MAX_TEST_LINES and script.text or ""
  end
  local first = (source.enclosing(file, place.line) or {}).line or place.line
  return source.indent(source.slice(file, place.line - first < MAX_TEST_LINES and first or place.line, place.line), "")
end

---The tests' other assertions about a function. Without them, the model trades one case for another.
---@param region guided.Region
---@param test string
---@return string
local function other_cases(region, test)
  local name, lines = region.definition and region.definition.name, {}
  for _, match in ipairs(name and space.fs.search(name .. "(", { literal = true, limit = 200 }).matches or {}) do
    local line = output.trim(match.text)
    local is_case = source.is_test(match.path)
      and line:find("assert")
      and line:find("[)%w];?$")
      and not test:find(line, 1, true)
    lines[#lines + 1] = is_case and #lines < MAX_OTHER_CASES and line or nil
  end
  return lines[1] and "\nThis must still pass:\n" .. table.concat(lines, "\n") or ""
end

---The functions that the test reaches, the nearest and those in the traceback first.
---@param asked guided.Request
---@param test string
---@param tests guided.Tests
---@return guided.Region[]
local function reached_by(asked, test, tests)
  local failure = tests.failures[1] or { name = "", lines = { output.head(tests.log, 1000) } }
  local clues = request.read(("%s\n%s\n%s"):format(test, failure.name, table.concat(failure.lines, "\n")), asked.job)
  clues.files, clues.prose = {}, ""
  local regions = {}
  for _, region in ipairs(locate.regions(clues, locate.files(clues))) do
    local is_test = source.is_test(region.file.path) or region.definition and region.definition.parent == "tests"
    local is_code = source.is_code(region.file)
    regions[#regions + 1] = not is_test
        and not (source.is_prose(region.file.path) or region.file.path == "Makefile")
        and (is_code or region.score > 0 or words.index(asked.files, region.file.path))
        and region
      or nil
  end
  local reached = suspects.reached(test, regions)
  for region, depth in pairs(reached) do
    region.score = region.score + (region.definition and 40 or region.file.grammar and 15 or 40) / depth
  end
  local path, line = (failure.place or ""):match("^(.*):(%d+)$")
  for _, region in ipairs(regions) do
    local holds = region.file.path == path and region.first <= tonumber(line) and tonumber(line) <= region.last
    region.traced = holds and math.tointeger(tonumber(line)) or nil
    region.score = region.score + (holds and 100 or 0) + (words.index(asked.files, region.file.path) and 10 or 0)
  end
  local likely = {}
  for index, region in ipairs(locate.best_first(regions)) do
    local is_likely = reached[region] or region.score >= regions[1].score / 4
    likely[#likely + 1] = index <= MAX_SUSPECTS and is_likely and region or nil
  end
  return likely
end

---Has the model write a function that the test calls and nothing defines.
---@param asked guided.Request
---@param name string
---@param test string
---@param region guided.Region near where it belongs
---@param attempt integer
---@return string? text
local function supply(asked, name, test, region, attempt)
  local uses = require("space.symbols").references(name).hits
  local form = "Add the function %s() to %s, so that this passes:\n%s"
  local wish = form:format(name, region.file.path, test ~= "" and test or uses[#uses] and uses[#uses].text or "")
  local wanted, parent = request.read(wish, asked.job), region.definition and region.definition.parent
  wanted.prose = parent and "method " .. parent or "function"
  return (require("space.guided.jobs.add").draft(wanted, { region.file }, attempt))
end

---The changes that may make a test pass, in the order in which to try them.
---@param asked guided.Request
---@param tests guided.Tests
---@param offer fun(version: guided.Draft|false|nil): boolean whether that one will do
local function propose(asked, tests, offer)
  local failure = tests.failures[1] or { name = "", lines = {} }
  local test = test_source(failure, asked)
  local regions, command, unknown = reached_by(asked, test, tests), trial.command(), wiring.unknown(tests.log)
  for _, version in ipairs(unknown and wiring.mend(unknown) or {}) do
    if
      offer(version --[[@as guided.Draft]])
    then
      return
    end
  end
  local is_missing = unknown
    and (test:find(unknown .. "(", 1, true) or not tests.log:find("%w%." .. unknown .. " is not"))
    and not require("space.symbols").definitions(unknown).hits[1]
  local evidence = ("This test fails:\n%s%s"):format(
    test ~= "" and ask.block((failure.place or ""):gsub(":%d+$", ""), test) .. "\n" or "",
    output.head(table.concat(failure.lines, "\n"):gsub("\ncode: .*", ""):gsub("\n[?-] .*\n%? .*", ""), 200)
  )
  local supplied = 0
  for _, step in ipairs(redraft.steps(SCHEDULE, #regions)) do
    local region = regions[step.on or 1]
    local version
    if not step.on then
      local found = mutants[step[1]](regions)
      version = command and found[(scratch.try(command, found) or {}).passed]
    elseif is_missing then
      supplied = supplied + 1
      local text = supplied <= ATTEMPTS_AT_A_FUNCTION
        and supply(asked, unknown --[[@as string]], test, regions[1], supplied)
      version = text and { path = regions[1].file.path, text = text }
    else
      local text = redraft.region(asked, region, step[1], evidence .. other_cases(region, test))
      local both = text and losses.joined(region, text, "")
      if both and offer({ path = region.file.path, text = both }) then
        return
      end
      version = text and { path = region.file.path, text = text, doubt = losses.doubt(region, text, test) }
      -- Most gaps are the wrong one. With a single failure to mend, a copy can tell that.
      local is_late_gap = step[1] == "gap" and region.rounds.gap > GAPS_IN_PLACE
      local is_single = command and is_late_gap and not tests.failures[2] and tests.passed % 1 == 0
      local outcome = is_single and scratch.try(command --[[@as guided.Command]], { version or nil })
      version = (not outcome or outcome.passed) and version or nil
    end
    if offer(version) then
      return
    end
  end
end

---Keeps the first change that gets the tests further.
---@param asked guided.Request
---@param tests guided.Tests
---@return guided.Draft?
local function improve(asked, tests)
  local tried, kept = {}, nil
  propose(asked, tests, function(version)
    if not version or tried[version.text] then
      return false
    end
    tried[version.text] = true
    change.try({ [version.path] = version.text })
    version.tests = trial.test()
    kept = version.tests and (version.tests.ok or version.tests.passed > tests.passed) and version or nil
    if kept then
      change.keep()
    end
    change.restore()
    return kept ~= nil
  end)
  return kept
end

---@param asked guided.Request
---@return string?, string?
return function(asked)
  trial.prepare(asked)
  local tests, changed, doubt = trial.test(), {}, ""
  local is_about_them = words.find(asked.prose, "fail%a*|pass%a*|red|green") and not words.find(asked.prose, "should")
  if not tests or tests.ok and not is_about_them then
    return require("space.guided.jobs.change")(asked)
  end
  for _ = 1, MAX_ROUNDS do
    local kept = not tests.ok and improve(asked, tests)
    if not kept then
      break
    end
    tests = kept.tests or tests
    doubt = kept.doubt and (" It may be wrong: the new code %s."):format(kept.doubt) or doubt
    words.include(changed, kept.path)
  end
  local summary = changed[1] and ("Changed %s."):format(table.concat(changed, ", ")) or "Nothing was changed."
  if tests.ok then
    return summary .. " The tests pass." .. doubt
  end
  return nil, ("The model found no fix for these tests. %s%s"):format(summary, tests.report)
end
