-- Searches for a draft that mends a failing run, in the lines that it executes. The cheapest drafts come first.

local context = require("space.guided.context")
local coverage = require("space.code.coverage")
local drafts = require("space.guided.drafts")
local lists = require("space.lists")
local mutants = require("space.code.mutants")
local regions = require("space.code.regions")
local rewrite = require("space.guided.rewrite")
local terms = require("space.code.terms")
local verify = require("space.code.verify")

local MUTATION_SECONDS = 12
local MAX_REGIONS, SHOWN_BYTES = 3, 1500
-- Which of the likeliest lines the model writes in each pass, in what form, and as which attempt.
local PASSES = { { 1, 8, "diff" }, { 1, 8, "hidden" }, { 9, 18, "diff" }, { 1, 4, "hidden", 3 }, { 1, 4, "diff", 3 } }

---Weighs each line that the failing run executes by how well it and its region fit the request.
---@param request string
---@param suspects space.Suspect[] which this sorts
---@param ranked space.Region[]
local function weigh(request, suspects, ranked)
  local query, texts = terms.query(request), {}
  for order, suspect in ipairs(suspects) do
    for _, region in ipairs(ranked) do
      if region.path == suspect.path and region.first <= suspect.line and suspect.line <= region.last then
        suspect.score = suspect.score * (1 + region.score / ranked[1].score)
      end
    end
    texts[suspect.path] = texts[suspect.path] or require("space.output").lines(drafts.read(suspect.path))
    local shared = 0
    for term in pairs(terms.count(query, texts[suspect.path][suspect.line] or "")) do
      shared = shared + math.min(#term.word, 10) / 100
    end
    suspect.score = suspect.score * (1 + shared) - order / 1e6
  end
  table.sort(suspects, function(a, b)
    return a.score > b.score
  end)
end

---The regions of some lines, the likeliest first, each with those of its lines.
---@param suspects space.Suspect[]
---@return (space.Region|{ lines: integer[] })[]
local function regions_of(suspects)
  local found, by_path = {}, {} ---@type table[], table<string, table[]>
  for _, suspect in ipairs(suspects) do
    by_path[suspect.path] = by_path[suspect.path] or regions.of(suspect.path)
    for _, region in ipairs(by_path[suspect.path]) do
      if region.first <= suspect.line and suspect.line <= region.last then
        found[#found + 1] = not region.lines and region or nil
        region.lines = lists.extend(region.lines or {}, { suspect.line })
        region.score = math.max(region.score, suspect.score or 0)
      end
    end
  end
  return found
end

---@param brief guided.Brief
---@param suspects space.Suspect[]
---@param form "diff"|"hidden"
---@param attempt? integer
---@return string? report
local function try_lines(brief, suspects, form, attempt)
  for _, region in ipairs(space.model.info().opening and regions_of(suspects) or {}) do
    -- From the top, so that each reply starts like the one before.
    table.sort(region.lines)
    for _, line in ipairs(region.lines) do
      space.status(("Trying a fix at %s:%d"):format(region.path, line))
      -- A signature seldom holds a fault that no mutation finds.
      local is_signature = line == region.first and (region.kind == "function" or region.kind == "method")
      local report = not is_signature and rewrite.line(brief, region, line, form, attempt)
      if report then
        return report
      end
    end
  end
end

---Writes the first small mutation that passes. One that tunes a number, deletes, or has met only a script may fit just
---the cases that were run, so the model's own version of that line goes first.
---@param brief guided.Brief
---@param run space.Oracle
---@param suspects space.Suspect[]
---@param failing integer how many tests a fix has to make pass
---@return string? report
---@return any is_doubtful
local function mutate(brief, run, suspects, failing)
  local files, mutant = mutants.search(run, suspects, MUTATION_SECONDS, function(mutated)
    local verdict = verify.draft(mutated)
    -- The oracle runs only a few of many failing tests.
    return not verdict or not verdict.broken and (#run.failures == failing or #verdict.fixed >= failing)
  end)
  if not (files and mutant) then
    return nil
  end
  local text = require("space.endings").plain(files[mutant.path])
  local only_tunes = text:gsub("%d", "") == drafts.read(mutant.path):gsub("%d", "")
  local is_doubtful = only_tunes or not mutant.lines[1] or run.script
  local report = is_doubtful and (try_lines(brief, { mutant }, "hidden") or try_lines(brief, { mutant }, "diff"))
  return report or drafts.judge()({ path = mutant.path, text = text }), is_doubtful and not report
end

---@param talk guided.Dialogue
---@param ranked space.Region[]
---@param run space.Oracle
---@param failing integer how many tests a fix has to make pass
---@return string? report
---@return boolean is_proven
return function(talk, ranked, run, failing)
  space.status("Following the failing run")
  local suspects, _, failure, before = coverage.suspects(run), run:run()
  local is_steady, guess = run.expected and failure == select(2, run:run()), nil
  local nearest = drafts.similarity(failure, run.expected or "")
  local function objection(draft)
    local files = { [draft.path] = draft.text }
    local passed, printed, after = run:run(files)
    if passed then
      return nil
    elseif is_steady and after == "assertion" and printed ~= failure then
      -- What the model expects may be a little off, so the draft that comes nearest to it is kept as a guess.
      local nearness = drafts.similarity(printed, run.expected)
      if (nearness > nearest or nearness == nearest and not guess) and not (verify.draft(files) or {}).broken then
        guess, nearest = draft, nearness
      end
    end
    return printed == failure and "the result stays the same" or printed
  end
  -- What a program wrongly expects would mislead the model.
  local is_telling = before == "error" or not run.script
  local brief = { talk = talk, judge = drafts.judge(objection), failure = is_telling and failure or nil }
  weigh(talk.request, suspects, ranked)
  local report, is_doubtful
  for number, pass in ipairs(PASSES) do
    -- Many mutants end a crash and few do so rightly, while its traceback tells the model much.
    if not report and number == (before == "error" and 2 or 1) then
      report, is_doubtful = mutate(brief, run, suspects, failing)
    end
    -- A guess waits for the likeliest lines, in case one of them gives a draft that passes.
    if not (report or number > 2 and guess) then
      report = try_lines(brief, lists.slice(suspects, pass[1], pass[2]), pass[3], pass[4])
    end
  end
  if not (report or guess) then
    local short = lists.filter(regions_of(lists.slice(suspects, 1, 40)), function(region)
      return #context.view(region) <= 2 * SHOWN_BYTES
    end)
    report = rewrite.regions(brief, context.best(short[1] and short or ranked, MAX_REGIONS, SHOWN_BYTES), 2)
  end
  return report or guess and drafts.judge()(guess), report ~= nil and not (is_doubtful and verify.turn().unchecked)
end
