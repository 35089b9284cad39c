-- Has the model rewrite a region. A small model tends to copy a fault, so each attempt asks in another way.

local ask = require("space.guided.ask")
local gaps = require("space.guided.gaps")
local imports = require("space.guided.imports")
local locate = require("space.guided.locate")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local words = require("space.guided.words")

local redraft = {}

local CHANGE = "Rewrite the code with this change. Reply with only the new code."
local FIX = "Fix this bug. Change as little as possible. Reply with only the fixed code."
local ANEW = "Write this function so that it has no such bug. Reply with only the code."
local SIGNATURE =
  "parameters?|arguments?|defaults?|optional|accepts?|signature|hints?|async|comments?|jsdoc|shared?|previous"
local MAX_SHORT_LINES = 15
local MAX_LINE_TOKENS = 60

---@class guided.Attempt
---@field asked guided.Request
---@field region guided.Region
---@field file guided.File
---@field wish string
---@field round integer how often it has been asked in this way

---The lines of a short function's body that do something, the likeliest to be wrong first.
---@param attempt guided.Attempt
---@return { line: integer }[]
local function suspect_lines(attempt)
  local region, lines, candidates = attempt.region, attempt.file.lines, {}
  for _, number in ipairs(region.last - region.first <= MAX_SHORT_LINES and source.statements(region) or {}) do
    if lines[number]:find("%w") then
      table.insert(candidates, 1, { line = number, fields = { { lines[number], 1 } } })
    end
  end
  locate.score(attempt.asked.terms, candidates)
  for _, candidate in ipairs(candidates) do
    local operators = select(2, lines[candidate.line]:gsub("[-+*/<>%%([]", ""))
    candidate.score = candidate.score + math.min(operators, 2) + (candidate.line == region.traced and 100 or 0)
  end
  return locate.best_first(candidates)
end

---@param region guided.Region a function
---@return string head its first line and its docstring
---@return string emptied it with its comments, and without its body
local function outside(region)
  local file, line = region.file, assert(region.definition).line
  local rest = source.slice(file, line + 1, region.last)
  local docstring = rest:match('^%s*""".-"""\n') or ""
  local gap = rest:match("^[ \t]*") .. "...\n" .. (rest:match("\n(%s*};?\n)$") or "")
  return source.slice(file, region.first, line) .. docstring,
    source.slice(file, source.top(region), line) .. docstring .. gap
end

---How every question about a region starts, so that the server reads it only once.
---@param region guided.Region
---@param wish string
---@param text? string in place of the region's own
---@return string
function redraft.lead(region, wish, text)
  local file, own = region.file, source.slice(region.file, source.top(region), region.last)
  local constants = region.definition and source.constants(file, own) or ""
  return ("%s\n\n%s\n\n"):format(ask.block(file.path, constants .. source.indent(text or own, "")), wish)
end

---@param attempt guided.Attempt
---@param order string
---@param opening? string
---@param shown? string in place of the region
---@return string? text
---@return string? fault
local function whole(attempt, order, opening, shown)
  local region, file = attempt.region, attempt.file
  local reply = ask.code(attempt.asked, {
    prompt = redraft.lead(region, attempt.wish, shown) .. order,
    attempt = attempt.round,
    path = file.path,
    -- A line break is one token with the margin after it.
    opening = opening and source.indent(opening, ""):gsub("%s+$", ""),
    max_tokens = math.floor(#source.slice(file, region.first, region.last) / 2) + 200,
    enough = region.definition and splice.is_past(file, region.definition.name),
  })
  local is_abridged = reply and reply:find(" %.%.%.[;:)]*%s") and not file.text:find(" %.%.%.[;:)]*%s")
  return splice.region(region, not is_abridged and reply or nil, attempt.wish)
end

---A few lines that follow an opening. They are cheap, and the rest of the function can't be lost.
---@param attempt guided.Attempt
---@param order string
---@param opening string
---@param take fun(lines: string): string? the wanted ones, from the opening's last on, once they are complete
---@return string?
local function piece(attempt, order, opening, take)
  local start = select(2, opening:gsub("\n", ""))
  local function taken(code)
    return take((code:gsub("[^\n]*\n", "", start)))
  end
  local reply = ask.code(attempt.asked, {
    prompt = redraft.lead(attempt.region, attempt.wish) .. order,
    attempt = attempt.round,
    path = attempt.file.path,
    opening = opening,
    max_tokens = MAX_LINE_TOKENS,
    enough = function(code)
      return taken(code) ~= nil
    end,
  })
  return reply and taken(reply)
end

---@param lines string
---@return string?
local function one_line(lines)
  return lines:match("^%s*(.-\n)")
end

---@param attempt guided.Attempt
---@return string? # the function's first line, for the reply to start with
local function first_line(attempt)
  local region, file = attempt.region, attempt.file
  local head = region.definition and attempt.round == 1 and source.slice(file, region.first, region.definition.line)
  -- The fault may be in a table above the function.
  if head and not source.constants(file, source.slice(file, region.first, region.last)):find("[{[]\n") then
    return words.find(attempt.wish, SIGNATURE) and head:match("^[^(]*") or head
  end
end

---Each gives the file's new text, or nil and perhaps a fault. One that doesn't suit the region gives neither.
---@type table<string, fun(attempt: guided.Attempt): string?, string?>
local WAYS = {}

function WAYS.change(attempt)
  return whole(attempt, CHANGE, first_line(attempt))
end

function WAYS.fix(attempt)
  return whole(attempt, FIX, first_line(attempt))
end

-- Hides the body.
function WAYS.anew(attempt)
  if suspect_lines(attempt)[1] then
    return whole(attempt, ANEW, outside(attempt.region))
  end
end

-- Hides it from one line on.
function WAYS.resume(attempt)
  local region, suspect = attempt.region, suspect_lines(attempt)[attempt.round]
  if suspect then
    local head, emptied = outside(region)
    local kept = source.slice(attempt.file, region.first, suspect.line - 1)
    attempt.round = #kept > #head and 1 or 3
    return whole(attempt, ANEW, kept, emptied)
  end
end

-- Told which line is wrong, the model changes it.
function WAYS.line(attempt)
  local file, suspect = attempt.file, suspect_lines(attempt)[attempt.round]
  if suspect then
    local margin, old = file.lines[suspect.line]:match("^(%s*)(.*)")
    local remark = source.remark(file)
    local opening = ("%s Before:\n%s\n%s After:\n%s"):format(remark, old, remark, old:match("^[%w_]*"))
    attempt.round = 1
    local new =
      piece(attempt, ("The bug is in this line:\n%s\nWrite the corrected line."):format(old), opening, one_line)
    return new and splice.lines(file, suspect.line, suspect.line, margin .. new)
  end
end

-- Adds to it, and so loses nothing.
function WAYS.gap(attempt)
  local region, file = attempt.region, attempt.file
  local all = gaps.of(attempt.asked, region)
  if all[1] then
    local gap = all[(attempt.round - 1) % #all + 1]
    local line = file.lines[gap.line]
    local opening = source.indent(source.slice(file, region.first, gap.line - 1) .. gap.head, "")
    -- Once each has had its turn, they are sampled warmer.
    attempt.round = attempt.round <= #all and 1 or 4
    local written = piece(attempt, FIX, opening, gap.tail and one_line or function(lines)
      return gaps.statement(gap, lines, line)
    end)
    local new = written and gaps.fill(gap, line, written)
    -- A return would leave the line below it dead, so it takes that line's place.
    local replaces = gap.tail or (new or ""):find("^%s*return")
    return new and splice.lines(file, gap.line, replaces and gap.line or gap.line - 1, new)
  end
end

-- Adds an entry to a short table that the function uses.
function WAYS.extend(attempt)
  local file, body = attempt.file, source.slice(attempt.file, attempt.region.first, attempt.region.last)
  for _, own in ipairs(attempt.round == 1 and file.outline or {}) do
    local is_short = own.kind == "variable" and not own.parent and own.last_line - own.first_line < MAX_SHORT_LINES
    local old = is_short and source.slice(file, own.first_line, own.last_line) or ""
    if old:find("= [[{].*%w.*[%]}];?\n$") and body:find(words.whole(own.name)) then
      local opening = old:gsub(",?%s*[%]}];?\n$", ",")
      local new = piece(attempt, ("Add what is missing to %s."):format(own.name), opening, function(lines)
        return lines:match("^.-[%]}];?\n")
      end)
      return new and splice.lines(file, own.first_line, own.last_line, (opening:match("^.*\n") or "") .. new)
    end
  end
end

---A way and the suspect that it is used on, or a kind of mutants, which is tried in all of them.
---@alias guided.Step { [1]: string, on?: integer, times?: integer }

---@param schedule guided.Step[]
---@param count integer of the suspects
---@return guided.Step[] # each as often as it is to be taken, less those on a suspect that there isn't
function redraft.steps(schedule, count)
  local found = {}
  for _, step in ipairs(schedule) do
    for _ = 1, (step.on or 1) <= count and (step.times or 1) or 0 do
      found[#found + 1] = step
    end
  end
  return found
end

---@param asked guided.Request
---@param region guided.Region counts the attempts made on it
---@param way string a key of WAYS
---@param wish string
---@return string? text the file's
---@return string? fault
function redraft.region(asked, region, way, wish)
  local file = region.file
  space.status("Rewriting " .. (region.definition or { name = file.path }).name)
  region.rounds = region.rounds or {}
  region.rounds[way] = (region.rounds[way] or 0) + 1
  local text, fault =
    WAYS[way]({ asked = asked, region = region, file = file, wish = wish, round = region.rounds[way] })
  text = text and imports.complete(file.path, text)
  fault = fault or text and splice.fault(file, text)
  return not fault and text or nil, fault
end

return redraft
