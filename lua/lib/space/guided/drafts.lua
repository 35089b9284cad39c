-- Comes up with changes for a request, the cheapest and the safest first, and lets a check choose among them.

local checks = require("space.guided.checks")
local mutants = require("space.guided.mutants")
local redraft = require("space.guided.redraft")
local request = require("space.guided.request")
local scratch = require("space.guided.scratch")
local slips = require("space.guided.slips")
local source = require("space.guided.source")
local wiring = require("space.guided.wiring")
local words = require("space.guided.words")

-- A number is the model's draft of one of the likeliest regions.
local FOR_A_FAULT = { "reported", 1, slips.LIKELY, 1, 2, slips.UNLIKELY, 1, 1, 1 }
local FOR_AN_ORDER = { 1, 1, 2, 1, 2, 1 }
local MAX_ON_A_GUESS = 3
local MAX_SUSPECTS = 4
local RAISING =
  "should [%a ]-raise|should [%a ]-throw|must raise|must throw|make it raise|make it throw|raise an?|throw an?"

---@class guided.Draft: guided.Version
---@field region? guided.Region
---@field check? guided.Check
---@field misses? boolean it fails that check
---@field tests? guided.Tests
---@field score? number

---@param asked guided.Request
---@param text string
---@return string? # a name or a quotation that the request wants and the text lacks
local function omitted(asked, text)
  local wanted = { asked.quoted[#asked.quoted], table.unpack(asked.names) }
  for index = 1, words.find(asked.prose, "remove|delete|drop|replace|instead|like|example") and 0 or #asked.names + 1 do
    if wanted[index] and not text:find(wanted[index], 1, true) then
      return wanted[index]
    end
  end
end

---The best regions, and the functions that the very best calls.
---@param regions guided.Region[]
---@param is_order boolean
---@return guided.Region[]
local function suspects(regions, is_order)
  -- A report quotes data, but the fault is more often in a function.
  for index, region in ipairs((is_order or regions[1].definition or not regions[1].file.grammar) and {} or regions) do
    if region.definition and region.score >= regions[1].score * 0.2 and not source.is_test(region.file.path) then
      regions = table.move(regions, 1, #regions, 2, { region })
      table.remove(regions, index + 1)
      break
    end
  end
  local found, body = {}, source.slice(regions[1].file, regions[1].first + 1, regions[1].last)
  for _, region in ipairs(regions) do
    local is_called = region.definition and body:find(words.whole(region.definition.name) .. "%(")
    local parent = region.definition and region.definition.parent
    local is_constructor = parent
      and region.file == regions[1].file
      and words.find(region.definition.name, "__init__|constructor")
    local is_likely = is_called or is_constructor or region.score >= regions[1].score * 0.6
    local is_spared = source.is_test(region.file.path) and found[1]
    found[#found + 1] = is_likely and not is_spared and #found < MAX_SUSPECTS and region or nil
  end
  return found
end

---A check is only worth something if the code fails it now.
---@param asked guided.Request
---@param region guided.Region
---@param may_guess boolean
---@return guided.Check?
local function failing_check(asked, region, may_guess)
  local file, name = region.file, may_guess and region.definition and region.definition.name
  for attempt = 0, name and 2 or 0 do
    local check = attempt == 0 and checks.given(asked, file.path)
      or attempt > 0 and checks.guess(asked, file, name --[[@as string]], redraft.lead(region, asked.text), attempt)
    local status = check and checks.run(check, file.path, file.text)
    if check and (status == checks.WRONG or status == checks.CRASHED) then
      return check
    end
  end
end

---Some slip fits almost any assertion, so they are only tried on one whose expected value the request has.
---@param asked guided.Request
---@param check guided.Check
---@return boolean
local function is_grounded(asked, check)
  local expected = check.text:match(".*== ?(.*)") or check.text:match(".*%)[%w.]*, (.*)%)") or "true"
  for literal in expected:gmatch("[%w_.]*%w") do
    local is_plain = words.find(literal, "true|false|none|null|0")
    if not (is_plain or asked.text:lower():find(words.whole((literal:lower():gsub("%.0+$", ""))))) then
      return false
    end
  end
  return true
end

---@param versions guided.Version[]
---@param check? guided.Check
---@return guided.Draft? # the first that passes, or with no check the first
local function chosen(versions, check)
  local version = versions[check and ((scratch.try(check, versions) or {}).passed or 0) or 1] --[[@as guided.Draft?]]
  if version then
    version.check = check
  end
  return version
end

---@param asked guided.Request
---@param regions guided.Region[] best first
---@return fun(): guided.Draft?, string? # the next draft, or the last fault
return function(asked, regions)
  local is_order = words.opens(asked.prose, request.ORDERS) and not words.find(asked.prose, request.FAULTS .. "|fix")
  regions = suspects(regions, is_order)
  return coroutine.wrap(function()
    local function offer(draft)
      return draft and coroutine.yield(draft)
    end
    local unknown = wiring.unknown(asked.text)
    local mended = unknown and wiring.mend(unknown) or {}
    offer(mended[1] and (chosen(mended, failing_check(asked, regions[1], false)) or mended[1]))
    local reported = {}
    for _, region in ipairs(is_order and {} or regions) do
      reported = reported[1] and reported or mutants.reported(asked, region)
    end
    -- One slip that has the reported signs needs no second opinion from the model.
    offer(
      reported[1]
        and (not reported[2] or reported[1].score > reported[2].score)
        and chosen(reported, failing_check(asked, regions[1], false))
    )
    local check = failing_check(asked, regions[1], not is_order and not words.find(asked.prose, RAISING))
    local ways = is_order and { "change", "fix" }
      or check and { "fix", "anew", "resume", "resume" }
      or { "fix", "change", "anew" }
    local fault, fallback
    for count, step in ipairs(is_order and FOR_AN_ORDER or FOR_A_FAULT) do
      if step == "reported" then
        fallback = reported[1] --[[@as guided.Draft?]]
        offer(chosen(reported, check))
        -- Passing the user's own example counts for more than passing the model's.
        offer(check and not check.guessed and chosen(mutants.of(regions, slips.LIKELY), check))
      elseif type(step) == "table" then
        local is_due = check
          and (check.guessed and is_grounded(asked, check) or not check.guessed and step == slips.UNLIKELY)
        offer(is_due and chosen(mutants.of(regions, step), check))
      elseif fallback and check and check.guessed and regions[1].attempts and regions[1].attempts >= MAX_ON_A_GUESS then
        break
      else
        local region = regions[step] or regions[1]
        local text, way
        text, fault, way = redraft.region(asked, region, ways, asked.text)
        local lacking = text and is_order and count < 3 and omitted(asked, text)
        local draft = text and not lacking and { path = region.file.path, text = text, region = region }
        fault = lacking and "it lacked " .. lacking or text and "it failed a check" or fault
        -- A draft that was written without the old code in view, and fails the user's check, is worth nothing.
        fallback = fallback or (way == "fix" or way == "change" or check and check.guessed) and draft or nil
        offer(draft and chosen({ draft }, check))
      end
    end
    if fallback and not fallback.check and not fallback.tests then
      fallback.check, fallback.misses = check, true
      offer(fallback)
    end
    while true do
      coroutine.yield(nil, fault)
    end
  end)
end
