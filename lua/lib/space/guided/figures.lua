-- What some code comes to: a constant, a call's result, or a sum. The model's own arithmetic is never used.

local ask = require("space.guided.ask")
local checks = require("space.guided.checks")
local constants = require("space.guided.constants")
local evaluate = require("space.guided.arithmetic")
local locate = require("space.guided.locate")
local output = require("space.output")
local source = require("space.guided.source")
local symbols = require("space.symbols")
local units = require("space.guided.units")
local words = require("space.guided.words")

local figures = {}

local MAX_PLAIN_TERMS = 6
local NUMERIC = "how many|how much|how long|how big|how large|how often|number|port|value|limit|size"
  .. "|timeout|max%a*|status|exit code|cost|charge|fee|price|total"
local PLACES = "wh%a+ functions?|wh%a+ methods?|which files?|wh%a+ %a* ?var%a*|wh%a+ env|wh%a+ constant|wh%a+ setting"
  .. "|why|explain|where is|where do we"

---@param asked guided.Request
---@return boolean # whether it asks what the code comes to, and not where or why
function figures.is_about_value(asked)
  return not words.find(asked.prose, PLACES)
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
  local word = asked.prose:match("[Hh]ow many (%a+)") or asked.prose:match(".*%f[%a]in (%a+)") or ""
  local wanted, known = units.of(word), {}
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

---@param file guided.File
---@param call string
---@return string?
local function outcome_of(file, call)
  local form = file.grammar == "python" and "assert %s == ..." or "assert.equal(await %s, assert)"
  local check = checks.assertion(file.path, form:format(call))
  if not check then
    return nil
  end
  local status, log = checks.run(check, file.path, file.text)
  local value = log:match("it gives (.*%S)")
  return value and ("`%s` returns `%s`."):format(call, value)
    or status == checks.CRASHED and ("`%s` fails with `%s`."):format(call, output.trim(log))
    or nil
end

---Runs a call that the question spells out.
---@param asked guided.Request
---@return string?
function figures.result_of_call(asked)
  local name, arguments = asked.text:match("([%a_][%w_]*)(%b())")
  local is_literal = name
    and (arguments:find("^%(%s*[%d\"'[{-]") or arguments == "()" and words.find(asked.prose, "return|give"))
  local home = is_literal and symbols.definitions(name).hits[1]
  local file = home and source.open(home.path)
  local answer = file and outcome_of(file, name .. arguments)
  return answer and (arguments ~= "()" or answer:find("` returns `")) and answer or nil
end

---@param text string
---@param other string
---@return boolean # whether each number of the one, apart from 0 and 1, is in the other
local function has_numbers_of(text, other)
  for number in text:gmatch("%f[%w_.]%d+%.?%d*%f[^%w_]") do
    number = number:gsub("%.0*$", "")
    if not (number:find("^[01]$") or other:gsub("_", ""):find("%f[%d]" .. words.escape(number) .. "%f[%D]")) then
      return false
    end
  end
  return true
end

---The model reads code better than it calculates. It writes a sum or a call, and the host works that out.
---@param asked guided.Request
---@param shown string the code
---@return string?
function figures.worked_out(asked, shown)
  local is_case = asked.prose:find("%f[%w]%d") or asked.quoted[1]
  if not (figures.is_about_value(asked) and (is_case or words.find(asked.prose, NUMERIC))) then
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
  local home = name and symbols.definitions(name).hits[1]
  local file = home and source.open(home.path)
  -- A sum or a call that makes a number up, or a call that leaves one out, is about another case.
  if file and has_numbers_of(asked.prose, expression) and has_numbers_of(expression, asked.text) then
    local call = file.grammar == "python" and expression or expression:gsub("True", "true"):gsub("False", "false")
    local answer = outcome_of(file, call)
    if answer and answer:find("` returns `") then
      return answer
    end
  end
  expression = name and written(" (") or expression
  local number = expression:find("%d.*[*/+-].*%d")
    and has_numbers_of(expression, shown .. asked.text)
    and evaluate(expression, {})
  local unit = asked.prose:match("[Hh]ow many (%a+)")
  local wanted = units.of(unit or "")
  local is_in_ms = wanted
    and wanted.kind == "time"
    and not expression:find("/")
    and (shown:find("setTimeout") or shown:find("[%l_]M[Ss]%f[%W]"))
  number = number and number / (is_in_ms and wanted and wanted.size or 1)
  return number and ("It is %s%s: `%s`."):format(units.show(number), unit and " " .. unit or "", expression) or nil
end

return figures
