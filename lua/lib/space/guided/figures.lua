-- What some code comes to: a constant, or a sum. The model's own arithmetic is never used.

local ask = require("space.guided.ask")
local calls = require("space.guided.calls")
local constants = require("space.guided.constants")
local evaluate = require("space.guided.arithmetic")
local locate = require("space.guided.locate")
local units = require("space.guided.units")
local words = require("space.guided.words")

local figures = {}

local MAX_PLAIN_TERMS = 6
local MIN_EVIDENT_FACTOR = 3600
local FACTORS = " 24 60 1000 1024"
local NUMERIC = "how many|how much|how long|how big|how large|how often|number|port|value|limit|size"
  .. "|timeout|max%a*|status|exit code|cost|charge|fee|price|total|in bytes"
local PLACES = "wh%a+ functions?|wh%a+ methods?|which files?|wh%a+ %a* ?var%a*|wh%a+ env|wh%a+ constant|wh%a+ setting"
  .. "|which of|which one|why|how come|explain|where is|where do we"

---@param asked guided.Request
---@return boolean # whether it asks what the code comes to, and not where or why
function figures.is_about_value(asked)
  return not words.find(asked.prose, PLACES)
end

---@param asked guided.Request
---@return string word
---@return guided.Unit?
local function unit_asked(asked)
  local word = asked.prose:match("[Hh]ow many (%a+)") or asked.prose:match(".*%f[%a]in (%a+)") or ""
  return word, units.of(word)
end

---What one of a value is, going by its name or by what it is made of.
---@param assignment guided.Assignment
---@param definitions table<string, string>
---@param kind string
---@return number?
local function scale(assignment, definitions, kind)
  local named, text = units.named(assignment.name), assignment.expression
  for _ = 1, 3 do
    text = text:gsub("%f[%w_.][%a_][%w_]*%f[^%w_.(]", definitions)
  end
  named = named or not text:find("time") and not text:find("*", 1, true) and units.named(assignment.remarks) or nil
  if named then
    return named.kind == kind and named.size or nil
  end
  local is_fine = text:find("time") or text:find("%f[%d]1_?000%f[%D]") or text:find("1024") or text:find("000$")
  return is_fine and 1
    or kind == "time" and text:find("%f[%d]36?0+%f[%D]") and 1000
    or text:find("%f[%d]60%f[%D]") and 1000
    or nil
end

---The value that a question asks for, where it is plain which, or where it takes arithmetic.
---@param asked guided.Request
---@return string?
function figures.constant(asked)
  if not (figures.is_about_value(asked) and words.find(asked.prose, NUMERIC)) then
    return nil
  end
  local found, definitions = constants.read(asked, locate.widely(asked))
  local known, word, wanted = {}, unit_asked(asked)
  for _, assignment in ipairs(found) do
    known[#known + 1] = evaluate(assignment.expression, definitions)
        and not units.of(assignment.name:gsub("^%l+$", "_"))
        and assignment
      or nil
  end
  locate.score(asked.terms, known)
  for _, assignment in ipairs(known) do
    assignment.score = assignment.score * (0.7 + words.coverage(words.terms(assignment.name), asked.terms))
      + (words.index(asked.names, assignment.name) and 10 or 0)
  end
  for index, assignment in ipairs(locate.best_first(known)) do
    local number, own =
      evaluate(assignment.expression, definitions) or 0, wanted and scale(assignment, definitions, wanted.kind)
    local is_derived = not tonumber((assignment.expression:gsub("_", "")))
    local is_converted = wanted and own and own ~= wanted.size
    local is_built_on_best = index == 1
      or assignment.expression:find(words.whole(known[1].name)) and assignment.score >= known[1].score * 0.7
    local is_clear = index == 1
      and words.coverage(words.terms(assignment.name), asked.terms) >= 0.6
      and not wanted
      and #asked.terms <= MAX_PLAIN_TERMS
      and (not known[2] or known[2].score < assignment.score * 0.7)
      and not words.find(asked.prose, "if|when|for|after|with")
    if is_built_on_best and assignment.score > 0 and (is_derived or is_converted or is_clear) then
      local shown = wanted and own and ("%s %s"):format(units.show(number * own / wanted.size), word)
        or units.show(number)
      return ("It is %s: `%s` is `%s` in %s."):format(shown, assignment.name, assignment.expression, assignment.place)
    end
  end
end

---Code keeps time in seconds or milliseconds, and sizes in bytes. Nobody asks "how many days" about 604,800 of them.
---@param number number
---@param wanted? guided.Unit
---@return number? # in the wanted unit, if it plainly isn't yet
local function converted(number, wanted)
  for _, size in ipairs(wanted and { wanted.size, wanted.kind == "time" and wanted.size / 1000 or nil } or {}) do
    if size >= MIN_EVIDENT_FACTOR and number > 0 and number % size == 0 then
      return number / size
    end
  end
end

---The model reads code better than it calculates. It writes a sum or a call, and the host works that out.
---@param asked guided.Request
---@param shown string the code
---@return string?
function figures.worked_out(asked, shown)
  local is_case = asked.prose:find("%f[%w]%d") or asked.quoted[1]
  if not (is_case or words.find(asked.prose, NUMERIC)) then
    return nil
  end
  local function written(opening)
    local reply = ask.code(asked, {
      prompt = ("%s%s\n\nWrite the calculation, with the numbers in the code."):format(shown, asked.text),
      attempt = 1,
      max_tokens = 50,
      path = "a.py",
      opening = "answer =" .. opening,
      enough = function()
        return true
      end,
    })
    return (reply or ""):gsub("%s+#.*", ""):match("^answer = ?([^\n]*)") or ""
  end
  local expression = written("")
  local name = expression:match("^([%a_][%w_]*)%b()$")
  local answer = name and calls.of_the_case(asked, expression)
  if answer then
    return answer
  end
  expression = name and written(" (") or expression
  local word, wanted = unit_asked(asked)
  local is_founded = words.has_numbers_of(expression, shown .. asked.text .. (wanted and FACTORS or ""))
    and (not expression:find(" %- ") or shown:find(" %-=? "))
  local number = is_founded and evaluate(expression, {})
  local is_in_ms = wanted
    and wanted.kind == "time"
    and not expression:find("/")
    and (shown:find("setTimeout") or shown:find("[%l_]M[Ss]%f[%W]"))
  local figure = number
    and (
      converted(number, wanted)
      or expression:find("%d.*[*/+-].*%d") and number / (is_in_ms and wanted and wanted.size or 1)
    )
  local unit = (wanted or asked.prose:find("[Hh]ow many")) and " " .. word or ""
  return figure and ("It is %s%s: `%s`."):format(units.show(figure), unit, expression) or nil
end

return figures
