-- Something to run that tells a right draft from a wrong one: the request's examples, or else an assertion by the
-- model, which is better at saying what should happen than at making it happen.

local ask = require("space.guided.ask")
local examples = require("space.guided.examples")
local project = require("space.project")
local scratch = require("space.guided.scratch")
local source = require("space.guided.source")
local words = require("space.guided.words")

local checks = {}

-- How an assertion exits, apart from with 0.
checks.WRONG, checks.BROKEN, checks.CRASHED = 1, 2, 3

-- How far "about 11" reaches, as a share of it.
local ROUGHNESS = 0.05

local PYTHON = [[
import ast, importlib, math, os, sys, traceback
path, code = sys.argv[1:]
del sys.argv[1:]
sys.path += [os.path.dirname(path), "src"]
def same(a, b):
    return a == b or isinstance(a, float) and isinstance(b, (int, float)) and math.isclose(a, b)
try:
    scope = vars(importlib.import_module(path[:-3].replace("/", ".")))
    for step in ast.parse(code).body:
        test = getattr(step, "test", None)
        if isinstance(step, ast.Assert) and isinstance(test, ast.Compare) and type(test.ops[0]) is ast.Eq:
            got, wanted = (eval(ast.unparse(side), scope) for side in (test.left, test.comparators[0]))
            assert same(got, wanted), f"it gives {got!r}"
        else:
            exec(ast.unparse(step), scope)
except BaseException as error:
    print(error if isinstance(error, AssertionError) else repr(error))
    frames = traceback.extract_tb(error.__traceback__)
    inside = any(frame.name != "<module>" and path in frame.filename for frame in frames)
    sys.exit(3 if inside else 1 if isinstance(error, AssertionError) else 2)]]
-- The line that it adds to its copy of the file reaches what the file doesn't export.
local NODE = [[
const [path, code] = process.argv.splice(1), util = require("util")
const wrong = (got) => { throw Object.assign(new Error("it gives " + util.inspect(got)), { wrong: true }) }
const same = (a, b) => util.isDeepStrictEqual(a, b) || typeof a == "number" && Math.abs(a - b) < 1e-9 || wrong(a)
globalThis.assert = console.assert = Object.assign((ok) => ok || wrong(ok), require("assert"),
  { equal: same, strictEqual: same, deepEqual: same, deepStrictEqual: same })
require("fs").appendFileSync(path, "\n;globalThis.inside = (code) => eval(code)\n")
import(require("url").pathToFileURL(path)).then((loaded) => {
  for (const [name, value] of Object.entries({ ...loaded.default, ...loaded })) globalThis[name] ??= value
  return inside(`(async () => {${code}\n})()`)
}).then(
  () => process.exit(0),
  (error) => {
    console.log(String(error?.message ?? error))
    const frame = String(error?.stack).split("\n").find((line) => line.includes(path)) ?? "eval"
    process.exit(error?.wrong || error?.code == "ERR_ASSERTION" ? 1 : frame.includes("eval") ? 2 : 3)
  })]]
-- Takes pairs of a command and a line that it must print: `*` for any, or none. JavaScript prints its faults as values.
local COMMANDS = [[
while [ $# != 0 ]; do
  printed=$(bash -c "$1") || exit 3
  case $2 in
    "" | "*") [ -z "$2" -o -n "$printed" ] && ! grep -qE 'NaN|undefined|object Object' <<<"$printed" ;;
    *) grep -qxF -- "$2" <<<"$printed" ;;
  esac || { echo "it prints $printed"; exit 1; }
  shift 2
done]]
-- Takes what an assertion printed before, and the assertion.
local CHANGED = 'printed=$("$@" 2>&1); [ $? -le 1 ] && [ "$(tail -n 5 <<<"$printed")" != "$0" ]'
-- Each fails with the results of a list of calls, on one line.
local RESULTS = {
  python = [[
def _result(call):
    try:
        return str(eval(call))[:60].replace("\n", " ")
    except BaseException:
        return ""
assert False, "\1" + "\1".join(map(_result, %s))]],
  javascript = [[
const _result = (call) => { try { return String(eval(call)).slice(0, 60).replaceAll("\n", " ") } catch { return "" } }
assert.fail("\x01" + %s.map(_result).join("\x01"))]],
}
local QUESTIONS = {
  python = "Write one assert that calls %s and checks the result that is wanted. Reply with only that.",
  javascript = "Write one assert.deepEqual that calls %s and checks the result that is wanted. Reply with only that.",
}

local OPENINGS = {
  python = { plain = "assert %s", method = "%s = %s" },
  javascript = { plain = "assert.deepEqual(%s", method = "const %s = new %s" },
}

---@class guided.Check: guided.Command
---@field text string what it asserts, if that is anything to tell the user
---@field guessed? boolean the model wrote it, so it may be wrong

---@param path string
---@param code string
---@return guided.Check?
function checks.assertion(path, code)
  local argv = path:find("%.py$") and { project.python(), "-c", PYTHON, path, code }
    or path:find("%.[cm]?js$") and { "node", "-e", NODE, "--", path, code }
  return argv and { argv = argv, text = code } or nil
end

---What the request itself says must hold.
---@param asked guided.Request
---@param path string
---@param new_name? string of the function or the program that is being made
---@return guided.Check?
function checks.given(asked, path, new_name)
  local lines, argv = {}, { "bash", "-c", COMMANDS, "bash" }
  for index, example in ipairs(examples.calls(asked.text, new_name)) do
    local wanted = (example.wanted or ""):gsub("^true$", "True"):gsub("^false$", "False")
    lines[index] = path:find("%.py$") and ("assert %s == %s"):format(example.given, wanted)
      or ("assert.deepEqual(%s, %s)"):format(example.given, example.wanted)
    if example.near then
      local form = path:find("%.py$") and "assert abs(%s - %s) <= %s" or "assert(Math.abs(%s - %s) <= %s)"
      lines[index] = form:format(example.given, example.near, math.abs(example.near) * ROUGHNESS)
    end
  end
  if lines[1] then
    return checks.assertion(path, table.concat(lines, "\n"))
  end
  for index, example in ipairs(examples.commands(asked.text, new_name ~= nil)) do
    lines[index] = ("`%s`%s"):format(example.given, example.wanted and " prints " .. example.wanted or " runs")
    table.move({ example.given, example.wanted or example.speaks and "*" or "" }, 1, 2, #argv + 1, argv)
  end
  return lines[1] and { argv = argv, text = table.concat(lines, "\n") }
end

---@param check guided.Check
---@param path string
---@param text string
---@return integer? status nil where it can't be run
---@return string log
function checks.run(check, path, text)
  local outcome = scratch.try(check, { { path = path, text = text } })
  return outcome and outcome.status, outcome and outcome.log or ""
end

---@param file guided.File
---@param calls string[]
---@return string[] # what each gives, as text; none where the file can't be run
function checks.results(file, calls)
  local form, found = calls[1] and RESULTS[file.grammar], {}
  local check = form and checks.assertion(file.path, form:format(space.json.encode(calls)))
  for result in (check and select(2, checks.run(check, file.path, file.text)) or ""):gmatch("\1([^\1\n]*)") do
    found[#found + 1] = result
  end
  return found
end

---@param file guided.File
---@return boolean # whether it loads, in a copy
function checks.can_run(file)
  local empty = checks.assertion(file.path, "")
  return empty ~= nil and checks.run(empty, file.path, file.text) == 0
end

---@param asked guided.Request
---@param file guided.File
---@param subject string a function's name, or a call of it
---@param lead string the code and the request, as the drafts' prompts start, so that the server has them cached
---@param attempt integer
---@return guided.Check?
function checks.guess(asked, file, subject, lead, attempt)
  local question, name = QUESTIONS[file.grammar], subject:match("^[^(]*")
  if not (question and checks.can_run(file)) then
    return nil
  end
  space.status("Working out a check")
  local class = (source.definition(file, name) or {}).parent
  local awaited = file.text:find("async function " .. words.whole(name)) and "await " or ""
  local reply = ask.code(asked, {
    prompt = lead .. question:format(name),
    attempt = attempt,
    max_tokens = 120,
    path = file.path,
    opening = class and OPENINGS[file.grammar].method:format(class:lower(), class)
      or OPENINGS[file.grammar].plain:format(awaited .. subject),
    enough = function(code)
      return code:find("assert[^\n]*[^[{(,\n]\n$") ~= nil and code:find(name .. "(", 1, true) ~= nil
        or code:find("^%s*def ") ~= nil
        or code:find("^function ") ~= nil
    end,
  })
  local code = ("\n" .. (reply or "")):gsub("\nimport [^\n]* from [^\n]*", ""):gsub("\n[^\n]*= require%([^\n]*", "")
  local is_usable = code:find("assert")
    and code:find(words.whole(name) .. "%(")
    and not words.find(code, "def|function|class")
  local check = is_usable and checks.assertion(file.path, (code:gsub("^%s+", ""):gsub("%s+$", "")))
  if check then
    check.guessed = true
  end
  return check or nil
end

---The model writes a report's input more reliably than its result. A fix must at least change what that input gives.
---@param check guided.Check an assertion
---@param file guided.File as it is
---@return guided.Check?
function checks.changing(check, file)
  local status, log = checks.run(check, file.path, file.text)
  local argv = { "bash", "-c", CHANGED, (log:gsub("\n+$", "")), table.unpack(check.argv) }
  local case = status and status ~= checks.BROKEN and { argv = argv, text = "", guessed = true }
  -- A result that holds the time, or an address, changes by itself.
  return case and checks.run(case, file.path, file.text) ~= 0 and case or nil
end

---@param check guided.Check
---@return boolean # whether it only asks that a command runs
function checks.is_weak(check)
  return check.text:find("` runs$") ~= nil
end

---@param literal string
---@return string?
local function type_of(literal)
  return literal:find("^[\"'`]") and "text"
    or literal:find("^%-?%d") and "number"
    or literal:find("^[[(]") and "list"
    or literal:find("^{") and "table"
    or words.find(literal, "^true|^false") and "switch"
    or words.find(literal, "^undefined|^none|^nan") and "nothing"
    or nil
end

---@param check guided.Check an assertion
---@param log string of its failure
---@return boolean # whether the result is not even of the type that it expects
function checks.is_other_type(check, log)
  local wanted = type_of(check.text:match(".*== ?(.*)") or check.text:match("deepEqual%([%w_. ]*%b(), (.*)") or "")
  local got = type_of(log:match("it gives (.*)") or "")
  return wanted ~= nil and got ~= nil and wanted ~= got
end

---@param check? guided.Check
---@param holds? boolean
---@return string # for the user
function checks.verdict(check, holds)
  if not check or check.text == "" then
    return "It may be wrong: no test checked it."
  elseif holds and checks.is_weak(check) then
    return check.text .. " without an error, but it may be wrong: nothing checked what it does."
  elseif not check.guessed then
    return holds and "It gets your example right, but may be wrong for other input."
      or "It still gets your example wrong; undo takes the change back."
  end
  local form = holds and "It may be wrong: no test checked it, though it passes the model's own `%s`."
    or "It may be wrong: no test checked it, and it fails the model's own `%s`."
  return form:format((check.text:match(".*(assert.*)") or ""):gsub("%s+", " "))
end

return checks
