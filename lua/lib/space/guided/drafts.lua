-- Comes up with changes for a request, the cheapest and the safest first, and lets a check choose among them.

local checks = require("space.guided.checks")
local losses = require("space.guided.losses")
local mutants = require("space.guided.mutants")
local overlooked = require("space.guided.overlooked")
local redraft = require("space.guided.redraft")
local reproduce = require("space.guided.reproduce")
local request = require("space.guided.request")
local scratch = require("space.guided.scratch")
local suspects = require("space.guided.suspects")
local wiring = require("space.guided.wiring")
local words = require("space.guided.words")

-- By what can judge a draft: the user's example, the model's assertion, only that a case changes, or nothing.
-- stylua: ignore
---@type table<string, guided.Step[]>
local SCHEDULES = {
  example = {
    { "fix", on = 1 }, { "gap", on = 1, times = 5 }, { "misplaced" }, { "anew", on = 1 }, { "fix", on = 2 },
    { "gap", on = 2, times = 4 }, { "unlikely" }, { "misnamed" }, { "anew", on = 2 }, { "gap", on = 1, times = 6 },
    { "line", on = 1, times = 2 }, { "resume", on = 1 }, { "anew", on = 1, times = 2 },
  },
  guess = {
    { "fix", on = 1 }, { "likely" }, { "gap", on = 1, times = 4 }, { "anew", on = 1 }, { "fix", on = 2 },
    { "gap", on = 2, times = 2 }, { "unlikely" }, { "misnamed" }, { "misplaced" }, { "line", on = 1 },
  },
  case = {
    { "fix", on = 1 }, { "fix", on = 2 }, { "gap", on = 2, times = 2 }, { "anew", on = 1 }, { "anew", on = 2 },
    { "gap", on = 1, times = 4 }, { "line", on = 1 },
  },
  nothing = { { "fix", on = 1 }, { "anew", on = 1 }, { "fix", on = 2 }, { "line", on = 1 }, { "change", on = 1 } },
  order = {
    { "change", on = 1 }, { "fix", on = 1 }, { "change", on = 2 }, { "change", on = 1 }, { "fix", on = 2 },
    { "fix", on = 1 }, { "gap", on = 1, times = 2 },
  },
}
local CRASHING = "crash%a*|%a*errors?|%a*exceptions?|throws?|raises?|blows? up|dies|fail%a*|breaks?|traceback|cannot"
local RAISING =
  "should [%a ]-raise|should [%a ]-throw|must raise|must throw|make it raise|make it throw|raise an?|throw an?"

---@class guided.Draft: guided.Version
---@field region? guided.Region
---@field check? guided.Check
---@field misses? boolean it fails that check
---@field tests? guided.Tests
---@field score? number
---@field doubt? string what speaks against it, though it passes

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
---@param check guided.Check
---@return boolean # whether it calls with a number or a text that the request has
local function is_reported(asked, check)
  local arguments = check.text:gsub("assert[%w.]*%(", ""):gsub("[^(]*(%b())[^(]*", "%1"):gsub("[\"']", '"')
  for _, pattern in ipairs({ '"([^"]+)"', "%f[%w_.]%d+" }) do
    for value in arguments:gmatch(pattern) do
      if asked.text:find(words.whole(value)) then
        return true
      end
    end
  end
  return false
end

---The model's assertion says what should happen, or as often what the report saw. Its input is of use in either case.
---@param asked guided.Request
---@param region guided.Region
---@param call? string one that shows the fault
---@return guided.Check? guess the assertion, if the code fails it
---@return guided.Check? case that its result changes, if its input is the report's
local function guessed(asked, region, call)
  local name = region.definition and not words.find(asked.prose, RAISING) and region.definition.name
  for attempt = 1, name and 2 or 0 do
    local guess =
      checks.guess(asked, region.file, call or name --[[@as string]], redraft.lead(region, asked.text), attempt)
    local status, log = nil, ""
    if guess then
      status, log = checks.run(guess, region.file.path, region.file.text)
    end
    -- A crash that nobody reported means that the model got the input's shape wrong.
    local is_crash = status == checks.CRASHED
      and (words.find(asked.text, CRASHING) or log:lower():find("not ?implemented"))
    local is_sound = is_crash or status ~= checks.CRASHED
    local case = guess and is_sound and (is_crash or is_reported(asked, guess)) and checks.changing(guess, region.file)
      or nil
    guess = (is_crash or status == checks.WRONG) and guess or nil
    if guess or case then
      return guess, case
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

---Hands a draft to the job, which comes back for another if it breaks tests.
---@param draft guided.Draft|false|nil
local function offer(draft)
  if draft then
    coroutine.yield(draft)
  end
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
---@param way string
---@param is_strict boolean a draft must hold what an order names
---@return guided.Draft? draft
---@return string? fault
local function by_model(asked, region, way, is_strict)
  local text, fault = redraft.region(asked, region, way, asked.text)
  text = text and (losses.joined(region, text, asked.text) or text)
  local lacking = text and (is_strict and omitted(asked, text) or way == "anew" and losses.of(region, text, asked.text))
  if not text or lacking then
    return nil, lacking and "it lacked " .. lacking or fault
  end
  return { path = region.file.path, text = text, region = region }, "it failed a check"
end

---Told what a function overlooks, the model can work it in.
---@param asked guided.Request
---@param region guided.Region
---@param ranked guided.Region[]
---@return guided.Draft?
local function with_overlooked(asked, region, ranked)
  local texts = {}
  for _, other in ipairs(ranked) do
    words.include(texts, other.file.grammar and other.file.text or nil)
  end
  local name = overlooked(asked.terms, region, texts)
  local own = setmetatable({ rounds = {} }, { __index = region })
  local word = words.whole((name or ""):match("([%w_]*)%p*$"))
  for _, way in ipairs(name and { "fix", "gap", "gap", "gap" } or {}) do
    local text = redraft.region(asked, own, way, ("%s\nIt must use %s."):format(asked.text, name))
    if text and select(2, text:gsub(word, "")) > select(2, region.file.text:gsub(word, "")) then
      return { path = region.file.path, text = text, region = region }
    end
  end
end

---Takes the steps of a schedule. If no draft passes, the model's own first fix is the last that is offered.
---@param asked guided.Request
---@param regions guided.Region[]
---@param schedule guided.Step[]
---@param check? guided.Check
---@param may_search boolean the check is good enough to choose among mutants
---@param fallback? guided.Draft in place of that fix
---@return string fault of the last draft
local function follow(asked, regions, schedule, check, may_search, fallback)
  local fault = "it changed nothing"
  for count, step in ipairs(redraft.steps(schedule, #regions)) do
    if step.on then
      local draft, own = by_model(asked, regions[step.on], step[1], schedule == SCHEDULES.order and count < 3)
      local is_own = step.on == 1 and step[1] == "fix" or step[1] == "change"
      fallback, fault = fallback or is_own and draft or nil, own or fault
      offer(draft and chosen({ draft }, check))
    elseif may_search then
      offer(chosen(mutants[step[1]](regions), check))
    end
  end
  if fallback and not fallback.check and not fallback.tests then
    fallback.check, fallback.misses = check, true
    offer(fallback)
  end
  return fault
end

---@param asked guided.Request
---@param ranked guided.Region[] best first
---@return string fault
local function for_an_order(asked, ranked)
  local regions, near = suspects.of(asked, ranked, true)
  local check = if_failing(checks.given(asked, regions[1].file.path), regions[1].file)
  offer(wiring.unknown(asked.text) and evident(asked, near, {}, check))
  offer(check and checks.is_weak(check) and evident(asked, near, {}))
  return follow(asked, regions, SCHEDULES.order, check, false)
end

---@param asked guided.Request
---@param ranked guided.Region[] best first
---@return string fault
local function for_a_report(asked, ranked)
  local shown = reproduce(asked, ranked) or {}
  local regions, near = suspects.of(asked, ranked, false, shown.region)
  local file = regions[1].file
  local example = if_failing(checks.given(asked, file.path), file) or shown.check
  local reported = mutants.reported(asked, regions)
  reported = reported[1] and reported or mutants.reported(asked, near)
  offer(evident(asked, near, reported, example))
  if example then
    -- A command that only has to run may fail for another reason, and many wrong changes let it run.
    local is_weak = checks.is_weak(example)
    offer(is_weak and evident(asked, near, reported) or not is_weak and chosen(mutants.likely(regions), example))
    return follow(asked, regions, SCHEDULES.example, example, not is_weak)
  end
  local guess, case = guessed(asked, regions[1], shown.call)
  offer(chosen(reported, guess or case))
  offer(case and (guess and chosen(reported, case) or chosen(mutants.narrow(regions), case)))
  offer(chosen({ with_overlooked(asked, regions[1], ranked) }, case))
  local may_search = guess ~= nil and (shown.call ~= nil or is_grounded(asked, guess))
  local schedule = SCHEDULES[guess and "guess" or case and "case" or "nothing"]
  return follow(asked, regions, schedule, guess or case, may_search, reported[1] --[[@as guided.Draft?]])
end

---@param asked guided.Request
---@param ranked guided.Region[] best first
---@return fun(): guided.Draft?, string? # the next draft, or the last fault
return function(asked, ranked)
  local is_order = words.opens(asked.prose, request.ORDERS)
    and not words.find(asked.prose, request.FAULTS .. "|fix|correct th%a+")
  return coroutine.wrap(function()
    local fault = (is_order and for_an_order or for_a_report)(asked, ranked)
    while true do
      coroutine.yield(nil, fault)
    end
  end)
end
