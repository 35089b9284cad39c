-- Fixes a fault. A failing run shows where it is, and judges each draft: the project's tests, or else a small program.

local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")
local lists = require("space.lists")
local locate = require("space.code.locate")
local oracle = require("space.code.oracle")
local output = require("space.output")
local repair = require("space.guided.repair")
local verify = require("space.code.verify")

local MAX_RESULT_BYTES = 300
local UNPROVEN = "no run shows that this fix is right, so it is a guess. Check it, or take it back with `space undo`"

---The failing tests that the request is about. A project may have others, which no fix of this fault would pass.
---@param talk guided.Dialogue
---@param failures space.TestFailure[]
---@param ranked space.Region[]
---@return space.TestFailure[]
local function relevant(talk, failures, ranked)
  local named, related, names = {}, {}, {}
  for index, failure in ipairs(failures) do
    local name = failure.name:gsub("%[.*", ""):gsub(" %(.*", ""):match("[^.:]*$")
    local subject = (ranked[1] and ranked[1].name or "\0"):match("[^.]*$")
    if talk.request:find(name, 1, true) then
      table.insert(named, failure)
    elseif (failure.name .. table.concat(failure.lines)):find(subject, 1, true) then
      table.insert(related, failure)
    end
    names[index] = failure.name
  end
  if named[1] or related[1] or not failures[1] or not locate.strong(ranked)[1] then
    return named[1] and named or related[1] and related or failures
  end
  local question = "These tests fail now:\n%s\nCould that be the problem that I mean?"
  question = question:format(context.quote(table.concat(names, "\n", 1, math.min(#names, 4))))
  return talk:choose(question, "answer", { "yes", "no" }) == "yes" and failures or {}
end

---Turns the report into a program, and has the model correct what that prints. Asked for an assertion instead, a small
---model mostly asserts the fault.
---@param talk guided.Dialogue
---@param region? space.Region
---@return space.Oracle?
local function reproduce(talk, region)
  space.status("Reproducing the fault")
  local run, printed, kind = require("space.guided.script")(talk, region, "report")
  if run and kind == "passed" then
    local lines = output.lines(output.trim(printed))
    local gap = lines[2] and "\n" or " "
    local statements = run.script:match(".*\n\n(.*)") or run.script
    local opening = ("```\n%s\nWrong:%s%s\nCorrect:"):format(statements, gap, table.concat(lines, "\n"))
    local question = { prompt = "What is the correct result?", opening = opening, max_tokens = #printed + 10 }
    question.enough = "\nCorrect:%s*" .. ("[^\n]*\n"):rep(#lines)
    local reply = #printed <= MAX_RESULT_BYTES and talk:code(question) or ""
    -- A model may correct only the last lines. With no correction no draft passes, but one may still be a guess.
    local corrected = lists.slice(output.lines(output.trim(reply:match("Correct:(.*)") or "")), 1, #lines)
    run.expected = table.concat(lists.extend(lists.slice(lines, 1, #lines - #corrected), corrected), "\n")
    run.expected = run.expected ~= table.concat(lines, "\n") and run.expected or "\0"
  end
  return run
end

---@param talk guided.Dialogue
---@return string
return function(talk)
  space.status("Running the tests")
  local all_failures, command = verify.failures()
  local failures = relevant(talk, all_failures, context.rank(talk))
  -- A fix that changed a test would pass it without fixing anything.
  local ranked = lists.filter(context.rank(talk, failures), function(region)
    return not region.is_test
  end)
  local run = context.may_run_code(talk)
    and (failures[1] and command and oracle.of_tests(failures, command) or reproduce(talk, ranked[1]))
  local report, is_proven
  if run then
    report, is_proven = repair(talk, ranked, run, #failures)
  else
    report = require("space.guided.jobs.edit")(talk, ranked)
    is_proven = failures[1] and verify.turn().fixed[1]
  end
  if not report then
    dialogue.give_up("no draft fixed the fault, so nothing was changed")
  elseif not is_proven then
    space.notice(report)
    dialogue.give_up(UNPROVEN)
  elseif run and run.script then
    return ("%s\nThis went wrong before:\n%s"):format(report, context.evidence(run, (select(2, run:run()))))
  end
  return report .. (run and "\nThe tests that failed pass now." or "\nA test that failed passes now.")
end
