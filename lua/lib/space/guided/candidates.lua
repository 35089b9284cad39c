-- Has the model write a new function until nothing speaks against one, and ranks what it wrote.

local checks = require("space.guided.checks")
local demands = require("space.guided.demands")
local locate = require("space.guided.locate")
local mutants = require("space.guided.mutants")
local scratch = require("space.guided.scratch")
local source = require("space.guided.source")
local words = require("space.guided.words")

local ATTEMPTS, ATTEMPTS_ON_A_GUESS, ATTEMPTS_ON_AN_EXAMPLE = 6, 4, 16
local DRAFTS_A_SEARCH = 4
local MAX_VALUES = 8
local LINKS = "into|gives?|becomes?|returns?|is|be"
-- What a draft's score lacks until the model's assertion, or another draft, gets the same result.
local ALONE = 0.5

---@class guided.Function a draft of one
---@field text string the file's
---@field name string
---@field unmet string[]
---@field status? integer of the check
---@field result? string what it gives in place of what the model's assertion expects
---@field score number 0 where nothing speaks against it

---@param asked guided.Request
---@param version guided.Version
---@param name string
---@return string[]
local function unmet_by(asked, version, name)
  local file = source.parse(version.path, version.text)
  local own = assert(source.definition(file, name))
  local unmet, unused =
    demands.unmet(asked, file.path, source.slice(file, own.line, own.last_line)), demands.unused(asked, file, own)
  return table.move(unused, 1, #unused, #unmet + 1, unmet)
end

---An assertion that has no values but the request's is the user's own example, put in other words.
---@param asked guided.Request
---@param check? guided.Check
---@return guided.Check?
local function promoted(asked, check)
  local literals = (check and not check.text:find("\n") and check.text or ""):gsub("^[%a_ .(]*[%w_]*%(", "")
  local values = {}
  for literal in literals:gmatch("[^%s\"'(),;=%[%]]+") do
    values[#values + 1] = words.whole(literal)
  end
  -- The values stand in that order, and a word such as "gives" parts two of them.
  local between = { asked.text:match(table.concat(values, "(%D-)", 1, math.min(#values, MAX_VALUES))) }
  local has_input = check and not check.text:find("^assert[%w.]*[ (][%w_ ]+%([%a_][%w_]*[,)]")
  if check and has_input and values[2] and between[1] and words.find(table.concat(between, " "), LINKS) then
    check.guessed = #values > MAX_VALUES or nil
  end
  return check
end

---The model's own assertion is wrong more often than its function, so only a crash or a result of another type counts.
---@param check? guided.Check
---@param status? integer
---@param log string
---@return boolean
local function is_refuted(check, status, log)
  if not (check and check.guessed) then
    return check ~= nil and status ~= 0
  end
  return status == checks.CRASHED or status == checks.WRONG and checks.is_other_type(check, log)
end

---@param asked guided.Request
---@param version guided.Version
---@param name string
---@param check? guided.Check
---@param may_search boolean
---@return guided.Function
local function judged(asked, version, name, check, may_search)
  local unmet = unmet_by(asked, version, name)
  for _, mutant in ipairs(unmet[1] and mutants.reported(asked, mutants.body(version, name)) or {}) do
    local left = unmet_by(asked, mutant, name)
    if #left < #unmet then
      version, unmet = mutant, left
    end
  end
  local status, log = nil, ""
  if check then
    status, log = checks.run(check, version.path, version.text)
  end
  -- A draft is often one slip from right.
  for _, kind in ipairs(check and not check.guessed and may_search and { mutants.likely, mutants.unlikely } or {}) do
    local near = status ~= 0 and kind(mutants.body(version, name)) or {}
    local mended = near[
      (scratch.try(check --[[@as guided.Check]], near) or {}).passed
    ]
    version, status = mended or version, mended and 0 or status
  end
  local result = check and check.guessed and status == checks.WRONG and log or nil
  local score = -#unmet - (status and is_refuted(check, status, log) and 10 or 0) - (result and ALONE or 0)
  return { text = version.text, name = name, unmet = unmet, status = status, result = result, score = score }
end

---@param asked guided.Request
---@param path string
---@param write fun(attempt: integer, unmet: string[]): string?, string, string? as `add.draft`
---@return guided.Function[] drafts best first
---@return guided.Check? check
---@return string? fault
return function(asked, path, write)
  local found, check, fault, unmet = {}, nil, nil, {}
  local file = source.open(path)
  local loads = file and checks.can_run(file)
  for attempt = 1, ATTEMPTS_ON_AN_EXAMPLE do
    local text, name, lead = write(attempt, unmet)
    fault = text and "it got the example wrong" or name
    if text and loads and not checks.can_run(source.parse(path, text)) then
      fault = "the file no longer loaded"
    elseif text and lead then
      check = check
        or not found[1] and (checks.given(asked, path, name) or promoted(
          asked,
          checks.guess(asked, source.parse(path, text), name, lead, 1)
        ))
        or nil
      local draft = judged(asked, { path = path, text = text }, name, check, attempt % DRAFTS_A_SEARCH == 0)
      check = draft.status and not (check and check.guessed and draft.status == checks.BROKEN) and check or nil
      for _, other in ipairs(draft.result and found or {}) do
        if other.result == draft.result then
          other.result, other.score = nil, other.score + ALONE
        end
      end
      found[#found + 1], unmet = draft, draft.unmet
    end
    local best = locate.best_first(found)[1]
    local is_missed = best and check and not check.guessed and best.status ~= 0
    local most = not best and ATTEMPTS or is_missed and ATTEMPTS_ON_AN_EXAMPLE or ATTEMPTS_ON_A_GUESS
    if best and best.score == 0 or attempt >= most then
      break
    end
  end
  return found, check, fault
end
