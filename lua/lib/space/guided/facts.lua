-- Answers that the project's own text settles: a value that takes arithmetic, a call's result, who uses a name.

local checks = require("space.guided.checks")
local evaluate = require("space.guided.arithmetic")
local examples = require("space.guided.examples")
local locate = require("space.guided.locate")
local output = require("space.output")
local scratch = require("space.guided.scratch")
local source = require("space.guided.source")
local symbols = require("space.symbols")
local units = require("space.guided.units")
local words = require("space.guided.words")

local facts = {}

local MAX_PLACES = 25
local NUMERIC =
  "how many|how much|how long|how big|how large|how often|number|port|value|limit|size|timeout|max%a*|status"
local USES = "wh%a+ %a* ?%a* ?calls?|wh%a+ %a* ?%a* ?uses?|where is %S+ used|where is %S+ called|callers"
local IMPORTS = "import%a*|requir%a+|uses?|using|used|depends?"

---@class guided.Assignment: guided.Candidate
---@field name string
---@field expression string
---@field place string
---@field remarks string where its unit may be said

---@param file guided.File
---@param number integer
---@return string[][] # pairs of a name and an expression
local function pairs_on(file, number)
  local line, found = file.lines[number]:gsub("%s+[#/]/? .*", ""):gsub("[;,]%s*$", ""), {}
  for name, expression in (line:match("%b{}") or ""):gmatch('([%a_][%w_]*)"?: ?([^,{}]+)') do
    found[#found + 1] = { name, expression }
  end
  local name, expression = line:gsub(": %w+ =", " ="):match('([%a_][%w_]*)"?%s*[:?]?[=:]%s*([^=].*)$')
  local returned, owner = line:match("^%s*return (.*)"), source.enclosing(file, number)
  found[#found + 1] = returned and owner and { owner.name, returned } or name and { name, expression } or nil
  for flag, sum in line:gmatch("([%a_][%w_-]*) %$+(%b())") do
    found[#found + 1] = { flag, sum }
  end
  return found
end

---@param asked guided.Request
---@param files guided.File[]
---@return guided.Assignment[]
---@return table<string, string> definitions
local function assignments(asked, files)
  local found, definitions, ranks = {}, {}, {}
  for _, file in ipairs(files) do
    -- A file that the question speaks of overrides the rest, and one of settings overrides a script's defaults.
    local stem = file.path:match("([^/.]*)[^/]*$")
    local heading, rank = "", (file.grammar or file.path:find("sh$")) and 0 or 1
    rank = words.find(stem, "base|defaults?") and rank + 0.5
      or words.index(asked.terms, words.stems(stem)[1]) and 2
      or rank
    for number, line in ipairs(file.lines) do
      local above = file.lines[number - 1] or ""
      heading = line:find("^%S.*[]:{]%s*$") and line or line:find("^%S") and not heading:find("^%[") and "" or heading
      for _, pair in ipairs(#line < 200 and not source.is_comment(line) and pairs_on(file, number) or {}) do
        local remarks = line .. " " .. (source.is_comment(above) and above or "")
        local name, held = pair[1], ranks[pair[1]] or -1
        -- Of two equal claims to a name, neither counts.
        definitions[name] = rank > held and pair[2]
          or rank == held and definitions[name] ~= pair[2] and "?"
          or definitions[name]
        ranks[name] = math.max(rank, held)
        found[#found + 1] = {
          name = pair[1],
          expression = output.trim(pair[2]),
          place = file.path .. ":" .. number,
          remarks = remarks,
          fields = { { pair[1], 2 }, { remarks, 1 }, { heading, 1.2 }, { file.path, 0.6 } },
        }
      end
    end
  end
  return found, definitions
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
local function figure(asked)
  local files = locate.files(asked)
  local named = {}
  for _, file in ipairs(files) do
    named[file.path] = true
  end
  for _, file in ipairs(asked.files[1] and locate.files(setmetatable({ files = {} }, { __index = asked })) or {}) do
    files[#files + 1] = not named[file.path] and file or nil
  end
  local found, definitions = assignments(asked, files)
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
      and (not known[2] or known[2].score < assignment.score * 0.7)
      and not words.find(asked.prose, "if|when|for|after|with")
    if is_built_on_best and assignment.score > 0 and (is_derived or is_converted or is_clear) then
      local shown = wanted and own and ("%s %s"):format(units.show(number * own / wanted.size), word)
        or units.show(number)
      return ("It is %s: `%s` is `%s` in %s."):format(shown, assignment.name, assignment.expression, assignment.place)
    end
  end
end

---Runs a call that the question spells out.
---@param asked guided.Request
---@return string?
local function result_of_call(asked)
  local name, arguments = asked.text:match("([%a_][%w_]*)(%b())")
  local is_literal = name
    and (arguments:find("^%(%s*[%d\"'[{-]") or arguments == "()" and words.find(asked.prose, "return|give"))
  local home = is_literal and symbols.definitions(name).hits[1]
  local file = home and source.open(home.path)
  local form = file and file.grammar == "python" and "assert %s == ..." or "assert.equal(await %s, assert)"
  local check = file and checks.assertion(file.path, form:format(name .. arguments))
  local value = file and check and select(2, checks.run(check, file.path, file.text)):match("it gives (.*%S)")
  return value and ("`%s` returns `%s`."):format(name .. arguments, value) or nil
end

---Runs a command, in a copy, where the question is what it prints.
---@param asked guided.Request
---@return string?
local function output_of_command(asked)
  local line = words.find(asked.prose, "prints?|outputs?") and (examples.commands(asked.text)[1] or {}).given
  local file = line and asked.files[1] and source.open(asked.files[1])
  local outcome = file and scratch.try({ argv = { "bash", "-c", line } }, { { path = file.path, text = file.text } })
  return outcome and outcome.passed and ("The output of `%s` ends with:\n%s"):format(line, output.trim(outcome.log))
    or nil
end

---@param name string
---@return string? # nil unless the project defines the name and uses it
local function callers(name)
  local found = {}
  for _, hit in ipairs(symbols.definitions(name).hits[1] and symbols.references(name).hits or {}) do
    local file = #found < MAX_PLACES and source.open(hit.path)
    local own, caller = file and source.definition(file, name), file and source.enclosing(file, hit.line)
    local is_use = caller or not words.find(hit.text, "import|require|exports?|use")
    if file and not (own and own.line == hit.line) and is_use then
      words.include(
        found,
        caller and ("%s in %s"):format(caller.name, hit.path) or ("%s:%d"):format(hit.path, hit.line)
      )
    end
  end
  return found[1] and ("%s is used by %s."):format(name, table.concat(found, ", "))
end

---@param module string a file's name without its extension, or a package's
---@return string?
local function importers(module)
  local found = {}
  for _, match in ipairs(space.fs.search(module, { literal = true }).matches) do
    local is_import = words.find(match.text, "import|require|from|source|use") and not source.is_comment(match.text)
    if is_import and match.text:find(words.whole(module)) and not source.is_prose(match.path) then
      words.include(found, match.path)
    end
  end
  return found[1] and ("%s is imported by %s."):format(module, output.first(found, MAX_PLACES):gsub("\n", ", "))
end

---@param asked guided.Request
---@return string?
function facts.answer(asked)
  local name, text = not asked.names[2] and asked.names[1], asked.prose
  local home = name and words.find(text, "defined|declared|lives?") and symbols.definitions(name).hits[1]
  local module = not name
      and asked.files[1]
      and words.find(text, "which files?|who|anything|what else|what still")
      and words.find(text, IMPORTS)
      and asked.files[1]:match("([^/.]+)[^/]*$")
    or text:match("[Ww]hich %a+ imports? t?h?e? ?([%w_]+)")
  return home and ("%s is defined in %s:%d."):format(name, home.path, home.line)
    or name and words.find(text, USES) and not words.find(text, "does") and callers(name)
    or module and importers(module)
    or result_of_call(asked)
    or output_of_command(asked)
    or words.find(text, NUMERIC) and not words.find(text, "which function|which file|where|why|variable") and figure(
      asked
    )
    or nil
end

return facts
