-- Fixes a fault. A failing run shows where it is, and judges each draft: the project's tests, or else a small program.

local context = require("space.guided.context")
local coverage = require("space.code.coverage")
local dialogue = require("space.guided.dialogue")
local drafts = require("space.guided.drafts")
local lists = require("space.lists")
local locate = require("space.code.locate")
local mutants = require("space.code.mutants")
local oracle = require("space.code.oracle")
local regions = require("space.code.regions")
local rewrite = require("space.guided.rewrite")
local verify = require("space.code.verify")

local MAX_SCRIPTS = 2
local MUTATION_SECONDS = 15
local MAX_REGIONS, SHOWN_BYTES, PLACES = 3, 1500, 2
local HIDDEN_LINES = 12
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
  if named[1] or related[1] or not failures[1] or not locate.pick(ranked, math.maxinteger)[1] then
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
  local language, import = context.import(region)
  local prompt = "Write two or three plain statements, with no function or class: make that call, and assert the "
    .. (language == "javascript" and "correct result with assert.deepEqual." or "correct result.")
  -- Straight after the imports, a model would set up a whole test suite.
  local start = import .. (language == "javascript" and 'const assert = require("assert");\n\n//' or "\n#")
  start = start .. " The call from the report:\n"
  for attempt = 1, language and MAX_SCRIPTS or 0 do
    space.status("Reproducing the fault")
    local opening = ("```%s\n%s"):format(language, start)
    local code = talk:code({ prompt = prompt, opening = opening, max_tokens = 120, attempt = attempt })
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

---Weighs each line that the failing run executes by how well its region fits the request.
---@param suspects space.Suspect[] which this sorts
---@param ranked space.Region[]
---@return space.Region[] # those of the likeliest lines, best first
local function narrow_down(suspects, ranked)
  for order, suspect in ipairs(suspects) do
    for _, region in ipairs(ranked) do
      if region.path == suspect.path and region.first <= suspect.line and suspect.line <= region.last then
        suspect.score = suspect.score * (1 + region.score / ranked[1].score)
        suspect.region = region
      end
    end
    suspect.score = suspect.score - order / 1e6
  end
  table.sort(suspects, function(a, b)
    return a.score > b.score
  end)
  local found, seen = {}, {}
  for _, suspect in ipairs(table.move(suspects, 1, 40, 1, {})) do
    local region = suspect.region or regions.at(suspect.path, suspect.line)
    suspect.region = region
    if region and not seen[region.path .. region.first] and #context.view(region) <= 2 * SHOWN_BYTES then
      seen[region.path .. region.first], region.score = true, suspect.score
      table.insert(found, region)
    end
  end
  return found
end

---Hides each of the likeliest lines in turn, for the model to write. A region's lines go together, from the top.
---@param brief guided.Brief
---@param suspects space.Suspect[]
---@return string? report
local function complete_lines(brief, suspects)
  local hidden, ranks = lists.slice(suspects, 1, space.model.info().opening and HIDDEN_LINES or 0), {}
  local function key(suspect)
    return suspect.region and suspect.path .. suspect.region.first or ""
  end
  for rank, suspect in ipairs(hidden) do
    ranks[key(suspect)] = ranks[key(suspect)] or rank
  end
  table.sort(hidden, function(a, b)
    return ranks[key(a)] < ranks[key(b)] or key(a) == key(b) and a.line < b.line
  end)
  for _, suspect in ipairs(hidden) do
    space.status(("Trying a fix at %s:%d"):format(suspect.path, suspect.line))
    local report = suspect.region and rewrite.complete_line(brief, suspect.region, suspect.line)
    if report then
      return report
    end
  end
end

---Looks for a small mutation that passes. It finds the line, but may fit only the cases that were run, so the model's
---own version of that line goes first.
---@param brief guided.Brief
---@param run space.Oracle
---@param suspects space.Suspect[]
---@param failing integer how many tests a fix has to make pass
---@return string? report
local function mutate(brief, run, suspects, failing)
  local files, change = mutants.search(run, suspects, {
    seconds = MUTATION_SECONDS,
    accept = function(mutated)
      local verdict = verify.draft(mutated)
      -- The oracle runs only a few of many failing tests.
      return not verdict or not verdict.broken and (#run.failures == failing or #verdict.fixed >= failing)
    end,
  })
  if not (files and change) then
    return nil
  end
  local suspect = { path = change.path, line = change.line, score = 1, region = regions.at(change.path, change.line) }
  local mutant = { path = change.path, text = require("space.endings").plain(files[change.path]) }
  return complete_lines(brief, { suspect }) or (drafts.judge()(mutant))
end

---@param talk guided.Dialogue
---@param run space.Oracle
---@param ranked space.Region[]
---@param failing integer
---@return string? report
---@return boolean is_proven
local function repair(talk, run, ranked, failing)
  space.status("Following the failing run")
  local suspects, _, failure, before = coverage.suspects(run), run:run()
  local candidates, is_proven = narrow_down(suspects, ranked), true
  local function objection(draft)
    local _, printed, after = run:run({ [draft.path] = draft.text })
    -- A program that expects the wrong result still shows that a crash is gone, or that the result has changed.
    if after ~= before and (after == "passed" or run.script and after == "assertion") then
      is_proven = after == "passed"
      return nil
    end
    return printed == failure and "the result stays the same" or printed
  end
  local brief = { talk = talk, judge = drafts.judge(objection), failure = before ~= "passed" and failure or nil }
  local report = brief.failure and (mutate(brief, run, suspects, failing) or complete_lines(brief, suspects))
    or rewrite.regions(brief, context.best(candidates[1] and candidates or ranked, MAX_REGIONS, SHOWN_BYTES), PLACES)
  return report, is_proven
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
  local report
  local is_proven, proof = failures[1] ~= nil, "The tests that failed pass now."
  if run then
    report, is_proven = repair(talk, run, ranked, #failures)
    proof = run.script and ("This failed before, and passes now:\n```%s\n%s\n```"):format(run.language, run.script)
      or proof
  elseif failures[1] then
    proof = "A test that failed passes now."
    local judge = drafts.judge(function(draft)
      return not ((verify.draft({ [draft.path] = draft.text }) or {}).fixed or {})[1] and "the test still fails" or nil
    end)
    local brief =
      { talk = talk, judge = judge, failure = failures[1].name .. "\n" .. table.concat(failures[1].lines, "\n") }
    report = rewrite.regions(brief, context.best(ranked, MAX_REGIONS, SHOWN_BYTES), PLACES)
  else
    report = require("space.guided.jobs.edit")(talk, ranked)
  end
  if not report then
    dialogue.give_up("no draft fixed the fault, so nothing was changed")
  elseif not is_proven then
    space.notice(report)
    dialogue.give_up(UNPROVEN)
  end
  return report .. "\n" .. proof
end
