-- Changes existing code or text, a region at a time.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local locate = require("space.guided.locate")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local trial = require("space.guided.trial")
local words = require("space.guided.words")

-- Which of the likeliest regions each attempt goes to.
local SCHEDULE = { 1, 1, 2, 1, 2, 3 }
local MAX_TESTED = 3
local ORDERS = {
  "%s\n\n%s\n\nRewrite the code with this change. Reply with only the new code.",
  "This code is wrong:\n%s\n\n%s\n\nWrite the corrected code.",
}

---@param asked guided.Request
---@param region guided.Region
---@param attempt integer
---@return string? text
---@return string? fault
local function draft(asked, region, attempt)
  local file, name = region.file, region.definition and region.definition.name
  local text = source.indent(source.slice(file, region.first, region.last), "")
  local shown = ask.block(file.path, (name and source.constants(file, text) or "") .. text)
  space.status("Editing " .. (name or file.path))
  local code = ask.rewrite(asked, ORDERS[(attempt - 1) % #ORDERS + 1]:format(shown, asked.text), attempt, region)
  return splice.region(region, code, words.find(asked.prose, splice.REMOVING) ~= nil)
end

---@param asked guided.Request
---@param regions guided.Region[] best first
---@return string?, string?
local function edit(asked, regions)
  local attempts, fault = {}, nil
  local function next_draft()
    while #attempts < #SCHEDULE do
      local region = regions[SCHEDULE[#attempts + 1]]
      region = region and region.score >= regions[1].score * 0.6 and region or regions[1]
      attempts[#attempts + 1], attempts[region] = region, (attempts[region] or 0) + 1
      local text
      text, fault = draft(asked, region, attempts[region])
      if text then
        return { path = region.file.path, text = text, name = region.definition and region.definition.name }
      end
    end
  end
  local best = next_draft()
  if not best then
    return nil,
      ("The model wrote no usable change for %s: %s. Nothing was changed. Name the function, and say what it should do."):format(
        regions[1].file.path,
        fault
      )
  end
  local before = regions[1].file.grammar and trial.test(best.path)
  local current = best
  for count = 1, MAX_TESTED do
    change.try({ [current.path] = current.text })
    current.tests = before and trial.test(current.path)
    best = current.tests and current.tests.passed > (best.tests and best.tests.passed or 0) and current or best
    current = current.tests and not current.tests.ok and count < MAX_TESTED and next_draft()
    if not current then
      break
    end
  end
  change.try({ [best.path] = best.text })
  change.keep()
  local summary = ("Changed %s%s."):format(best.name and best.name .. " in " or "", best.path)
  if before and (not best.tests or best.tests.passed < before.passed) then
    return nil,
      ("%s Tests that passed now fail: update them, or undo the change.%s"):format(
        summary,
        best.tests and best.tests.report or ""
      )
  end
  return summary
    .. (not before and " No test checked it." or best.tests.ok and " The tests pass." or " Some tests still fail.")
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
  local regions = locate.regions(asked, locate.files(asked))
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
  return edit(asked, regions)
end
