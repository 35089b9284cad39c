-- Answers a question by running the project's function in a copy. A small model can write a call, but not follow one.

local ask = require("space.guided.ask")
local checks = require("space.guided.checks")
local output = require("space.output")
local source = require("space.guided.source")
local symbols = require("space.symbols")
local words = require("space.guided.words")

local calls = {}

local RUNNABLE = words.set("python javascript")

---@param call string in Python or JavaScript
---@param file? guided.File that defines the function
---@return string? # what it returns, or how it fails
local function outcome(call, file)
  local home = not file and symbols.definitions(call:match("^[%w_]*")).hits[1]
  file = home and source.open(home.path) or file
  if not (file and RUNNABLE[file.grammar]) then
    return nil
  end
  local is_python = file.grammar == "python"
  call = is_python and call or call:gsub("%f[%w]True%f[%W]", "true"):gsub("%f[%w]False%f[%W]", "false")
  local form = is_python and "assert %s == ..." or "assert.equal(await %s, assert)"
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
function calls.spelled_out(asked)
  local name, arguments = asked.text:match("([%a_][%w_]*)(%b())")
  local is_literal = name
    and (arguments:find("^%(%s*[%d\"'[{-]") or arguments == "()" and words.find(asked.prose, "return|give"))
  local answer = is_literal and not words.find(asked.prose, "why|how come") and outcome(name .. arguments)
  return answer and (arguments ~= "()" or answer:find("` returns `")) and answer or nil
end

---A call that makes a value up, or leaves a number out, is about another case.
---@param asked guided.Request
---@param call string
---@param file? guided.File that defines the function
---@return string? # what it returns
function calls.of_the_case(asked, call, file)
  for text in call:gsub("[\"'][%w_]+[\"']:", ""):gmatch("[\"']([^\"']*)[\"']") do
    if not asked.text:lower():find(text:lower(), 1, true) then
      return nil
    end
  end
  local is_same_case = words.has_numbers_of(asked.prose, call) and words.has_numbers_of(call, asked.text)
  local answer = is_same_case and outcome(call, file) or ""
  return answer:find("` returns `") and not words.find(answer, "returns `none|returns `undefined|nan") and answer or nil
end

---Has the model put the question's values into a call of the function that it is about.
---@param asked guided.Request
---@param shown string the code
---@param lead guided.Region
---@return string?
function calls.described(asked, shown, lead)
  local own = lead.definition
  local has_case = asked.prose:find("%f[%w]%d") or words.find(asked.prose, "quote|for|given|with|if")
  local takes_values = own and not own.parent and lead.file.lines[own.line]:find("%([^)]")
  if not (own and has_case and takes_values and RUNNABLE[lead.file.grammar]) then
    return nil
  end
  local reply = ask.code(asked, {
    prompt = ("%s%s\n\nCall %s with these values, in one line."):format(shown, asked.text, own.name),
    attempt = 1,
    max_tokens = 50,
    path = lead.file.path,
    opening = (lead.file.grammar == "python" and "print(" or "console.log(") .. own.name,
    enough = function()
      return true
    end,
  })
  local call = (reply or ""):match(words.whole(own.name) .. "%b()")
  return call and call:find("%(.*[%d\"']") and calls.of_the_case(asked, call, lead.file) or nil
end

return calls
