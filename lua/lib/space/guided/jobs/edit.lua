-- Changes existing code or text, a region at a time.

local change = require("space.guided.change")
local checks = require("space.guided.checks")
local drafts = require("space.guided.drafts")
local locate = require("space.guided.locate")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local trial = require("space.guided.trial")
local words = require("space.guided.words")

local MAX_TESTED = 3
local STILL = "It may be wrong: the tests pass, but they did before."
local NO_DRAFT = "The model wrote no usable change for %s: %s. Nothing was changed. Say where, and what it should do."

---@param draft guided.Draft
---@param before? guided.Tests
---@return string?, string?
local function report(draft, before)
  local name, tests, check = draft.region and draft.region.definition, draft.tests, draft.check
  local summary = ("Changed %s%s. "):format(name and name.name .. " in " or "", draft.path)
  if before and (not tests or tests.passed < before.passed) then
    return nil,
      summary .. "Tests that passed now fail: update them, or undo the change." .. (tests and tests.report or "")
  elseif check and draft.misses and not check.guessed then
    return nil, summary .. checks.verdict(check, false)
  elseif not tests then
    return summary .. checks.verdict(check, not draft.misses)
  end
  local is_news = tests.passed > (before or tests).passed
  return summary
    .. (
      not tests.ok and "Some tests still fail."
      or is_news and "The tests pass."
      or check and not check.guessed and checks.verdict(check, true)
      or STILL
    )
end

---@param asked guided.Request
---@param regions guided.Region[] best first
---@return string?, string?
local function edit(asked, regions)
  local next_draft = drafts(asked, regions)
  local best, fault = next_draft()
  if not best then
    return nil, NO_DRAFT:format(regions[1].file.path, fault)
  end
  local before, draft = regions[1].file.grammar and trial.test(best.path) or nil, best
  for count = 1, MAX_TESTED do
    change.try({ [draft.path] = draft.text })
    draft.tests = before and trial.test(draft.path)
    draft.score = (draft.tests and draft.tests.passed or 0) - (draft.misses and 0.5 or 0)
    best = draft.score > best.score and draft or best
    local another = before and not (draft.tests and draft.tests.ok) and count < MAX_TESTED and next_draft()
    if not another then
      break
    end
    draft = another
  end
  change.try({ [best.path] = best.text })
  change.keep()
  return report(best, before)
end

---Deletes the function, where that is the whole request.
---@param asked guided.Request
---@param region guided.Region
---@return string?
local function delete(asked, region)
  local file, name = region.file, region.definition and region.definition.name
  local object = asked.prose:lower()
  for word in ("the unused old function method"):gmatch("%S+") do
    object = object:gsub(" " .. word .. "%f[%W]", "")
  end
  local escaped = words.escape((name or ""):lower())
  if
    name
    and words.opens(object, ("delete %s|remove %s"):format(escaped, escaped))
    and not words.find(object, "calls?")
  then
    local first = source.top(region)
    while first > 1 and file.lines[first - 1] == "" do
      first = first - 1
    end
    change.write({ [file.path] = splice.lines(file, first, region.last, ""):gsub("^\n+", "") })
    local use = require("space.symbols").references(name).hits[1]
    return ("Deleted %s from %s."):format(name, file.path)
      .. (use and (" %s:%d still uses it."):format(use.path, use.line) or "")
  end
end

---The things of a list that the request joins with "and" or commas, as in "fix a and b".
---@param text string
---@param names string[]
---@return string[]
local function joined(text, names)
  local found = {}
  for _, a in ipairs(names) do
    for _, b in ipairs(names) do
      local between = a ~= b and text:match(words.whole(a) .. "(.-)" .. words.whole(b))
      if between and words.set(", and ,and andin ,andin")[between:gsub("[%s`()]", "")] then
        words.include(found, a)
        words.include(found, b)
      end
    end
  end
  return found
end

---@param asked guided.Request
---@return string?, string?
return function(asked)
  local files = locate.files(asked)
  -- A report may name only the data that shows the fault.
  if files[1] and source.is_data(files[1].path) and words.find(asked.prose, "script|program|code|fix|bug") then
    files = { table.unpack(locate.widely(asked), 2) }
  end
  local regions = locate.regions(asked, files)
  if not regions[1] or regions[1].score == 0 and not (asked.files[1] or asked.recent[1]) and #regions > 3 then
    return nil, "Found nothing in the project that matches this request. Name the file or the function."
  end
  local names = {}
  for _, region in ipairs(regions) do
    names[#names + 1] = #names < 8 and region.definition and region.definition.name or nil
  end
  local targets, answers = joined(asked.text, names), {}
  targets = targets[1] and targets or joined(asked.text, asked.files)
  for index, target in ipairs(targets) do
    local own = {}
    for _, region in ipairs(locate.regions(asked, locate.files(asked))) do
      own[#own + 1] = (region.file.path == target or region.definition and region.definition.name == target) and region
        or nil
    end
    local answer, reason = edit(asked, own)
    if not answer then
      return nil, table.concat(answers, " ") .. (index > 1 and " " or "") .. reason
    end
    answers[index] = answer
  end
  if answers[1] then
    return table.concat(answers, "\n")
  end
  local deleted = delete(asked, regions[1])
  if deleted then
    return deleted
  end
  return edit(asked, regions)
end
