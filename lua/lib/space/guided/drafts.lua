-- Comes up with changes for a request, the cheapest and the safest first, and lets a check choose among them.

local checks = require("space.guided.checks")
local losses = require("space.guided.losses")
local mutants = require("space.guided.mutants")
local redraft = require("space.guided.redraft")
local reproduce = require("space.guided.reproduce")
local request = require("space.guided.request")
local scratch = require("space.guided.scratch")
local suspects = require("space.guided.suspects")
local wiring = require("space.guided.wiring")
local words = require("space.guided.words")

-- A number is the model's draft of one of the likeliest regions, and a word is a kind of mutants.
local FOR_A_FAULT = { 1, "likely", 1, 2, "unlikely", "misnamed", 1, 1, 1, 1 }
local FOR_AN_ORDER = { 1, 1, 2, 1, 2, 1 }
local WAYS = {
  order = { "change", "fix" },
  checked = { "fix", "anew", "guard", "line", "chain", "resume", "line" },
  unchecked = { "fix", "anew", "line", "change" },
}
local MAX_ON_A_GUESS = 8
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

---A check is only worth something if the code fails it now.
---@param check? guided.Check
---@param file guided.File
---@return guided.Check?
local function if_failing(check, file)
  local status = check and checks.run(check, file.path, file.text)
  return (status == checks.WRONG or status == checks.CRASHED) and check or nil
end

---@param asked guided.Request
---@param region guided.Region
---@param call? string one that shows the fault
---@return guided.Check? # the model's assertion
local function guessed(asked, region, call)
  local name = region.definition and not words.find(asked.prose, RAISING) and region.definition.name
  for attempt = 1, name and 2 or 0 do
    local guess =
      checks.guess(asked, region.file, call or name --[[@as string]], redraft.lead(region, asked.text), attempt)
    if if_failing(guess, region.file) then
      return guess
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

---What the host can mend alone: a missing name, a pitfall, or the one slip that best fits the report.
---@param asked guided.Request
---@param near guided.Region[]
---@param reported guided.Mutant[]
---@param example? guided.Check
---@return guided.Draft?
local function evident(asked, near, reported, example)
  local unknown = wiring.unknown(asked.text)
  local mended = unknown and wiring.mend(unknown) or {}
  local is_clear = reported[1] and (example or not reported[2] or reported[1].score > reported[2].score)
  return chosen(mended, example) or chosen(mutants.sure(near), example) or is_clear and chosen(reported, example) or nil
end

---@param asked guided.Request
---@param region guided.Region
---@param ways string[]
---@param is_strict boolean a draft must hold what an order names
---@return guided.Draft? draft
---@return string? fault
---@return string? way
local function by_model(asked, region, ways, is_strict)
  local text, fault, way = redraft.region(asked, region, ways, asked.text)
  text = text and (losses.joined(region, text, asked.text) or text)
  local lacking = text and (is_strict and omitted(asked, text) or way == "anew" and losses.of(region, text, asked.text))
  if not text or lacking then
    return nil, lacking and "it lacked " .. lacking or fault
  end
  return { path = region.file.path, text = text, region = region }, "it failed a check", way
end

---@param asked guided.Request
---@param ranked guided.Region[] best first
---@return fun(): guided.Draft?, string? # the next draft, or the last fault
return function(asked, ranked)
  local is_order = words.opens(asked.prose, request.ORDERS)
    and not words.find(asked.prose, request.FAULTS .. "|fix|correct th%a+")
  return coroutine.wrap(function()
    local function offer(draft)
      return draft and coroutine.yield(draft)
    end
    local shown = not is_order and reproduce(asked, ranked) or {}
    local regions, near = suspects.of(asked, ranked, is_order, shown.region)
    local file = regions[1].file
    local check = if_failing(checks.given(asked, file.path), file) or shown.check
    local reported = is_order and {} or mutants.reported(asked, regions)
    reported = (reported[1] or is_order) and reported or mutants.reported(asked, near)
    offer((not is_order or wiring.unknown(asked.text)) and evident(asked, near, reported, check))
    -- A command that only has to run may fail for another reason, and many wrong changes let it run.
    local is_weak = check and checks.is_weak(check)
    offer(is_weak and evident(asked, near, reported))
    -- Passing the user's own example counts for more than passing the model's.
    offer(check and not is_order and not is_weak and chosen(mutants.likely(regions), check))
    check = check or not is_order and guessed(asked, regions[1], shown.call) or nil
    offer(check and check.guessed and chosen(reported, check) or not check and reported[1])
    local ways = is_order and WAYS.order or check and WAYS.checked or WAYS.unchecked
    local fallback = check and check.guessed and reported[1] or nil --[[@as guided.Draft?]]
    local fault
    for count, step in ipairs(is_order and FOR_AN_ORDER or FOR_A_FAULT) do
      if type(step) == "string" then
        local is_due = check
          and not is_weak
          and (not check.guessed and step ~= "likely" or check.guessed and (shown.call or is_grounded(asked, check)))
        offer(is_due and chosen(mutants[step](regions), check))
      elseif fallback and check and check.guessed and count > MAX_ON_A_GUESS then
        break
      else
        local draft, way
        draft, fault, way = by_model(asked, regions[step] or regions[1], ways, is_order and count < 3)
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
