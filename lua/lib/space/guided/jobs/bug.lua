-- Fixes a fault. A failing run shows where it is, and judges each draft: the project's tests, or else a small program.

local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")
local lists = require("space.lists")
local locate = require("space.code.locate")
local oracle = require("space.code.oracle")
local repair = require("space.guided.repair")
local verify = require("space.code.verify")

local MAX_SCRIPTS = 2
local ASSERTION = "\nassert[ .(][^\n]*[^\n[({,\\]\n"
local UNPROVEN = "no run shows that this fixes the fault, so it is a guess. Check it, or take it back with `space undo`"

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

---Has the model turn the report into a program. Its call is mostly right, and the result that it expects often wrong.
---@param talk guided.Dialogue
---@param region? space.Region
---@return space.Oracle?
local function reproduce(talk, region)
  local language, opening = require("space.guided.script")(talk.prompt, region, "report")
  local prompt = "Write two or three plain statements, with no function or class: make that call, and assert the "
    .. (language == "javascript" and "correct result with assert.deepEqual." or "correct result.")
  opening = opening:gsub("\n// ", 'const assert = require("assert");\n%0', 1)
  for attempt = 1, language and MAX_SCRIPTS or 0 do
    space.status("Reproducing the fault")
    -- Each further assertion is one more chance to expect the wrong thing.
    local question = { prompt = prompt, opening = opening, max_tokens = 120, attempt = attempt, last_line = ASSERTION }
    local code = talk:code(question)
    local run = code and oracle.of_script(language --[[@as "python"]], code)
    if run then
      local _, printed, kind = run:run()
      if kind ~= "broken" then
        return run
      end
      prompt = ("%s\nYour last one did not run:\n%s"):format(prompt, context.quote(printed))
    end
  end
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
    return ("%s\nThis failed before, and passes now:\n```%s\n%s\n```"):format(report, run.language, run.script)
  end
  return report .. (run and "\nThe tests that failed pass now." or "\nA test that failed passes now.")
end
