-- Answers that the project's own text settles: where a name is defined, who uses it, what a command prints.

local calls = require("space.guided.calls")
local examples = require("space.guided.examples")
local figures = require("space.guided.figures")
local output = require("space.output")
local scratch = require("space.guided.scratch")
local source = require("space.guided.source")
local symbols = require("space.symbols")
local words = require("space.guided.words")

local facts = {}

local MAX_PLACES = 25
local USES = "wh%a+ %a* ?%a* ?calls?|wh%a+ %a* ?%a* ?uses?|where is %S+ used|where is %S+ called|callers"
local IMPORTS = "import%a*|requir%a+|uses?|using|used|depends?"

---@param asked guided.Request
---@return string? # how many functions, methods, classes or tests a file has
local function count_of(asked)
  local first, last = words.find(asked.prose, "many %a* ?functions|many %a* ?methods|many %a* ?classes|many tests")
  local file, names = first and asked.files[1] and source.open(asked.files[1]), {}
  local kind = asked.prose:sub(first or 1, last):lower()
  for _, own in ipairs(file and file.outline or {}) do
    local is_meant = kind:find("tests") and own.name:find("^[Tt]est") and own.kind ~= "class" or kind:find(own.kind)
    names[#names + 1] = is_meant and not (kind:find("public") and own.name:find("^_")) and own.name or nil
  end
  return names[1] and ("There are %d (%s)."):format(#names, (output.first(names, MAX_PLACES):gsub("\n", ", ")))
end

---Runs a command, in a copy, where the question is what it prints.
---@param asked guided.Request
---@return string?
local function output_of_command(asked)
  local line = words.find(asked.prose, "prints?|outputs?") and (examples.commands(asked.text)[1] or {}).given
  local file = line and asked.files[1] and source.open(asked.files[1])
  local outcome = file and scratch.try({ argv = { "bash", "-c", line } }, { { path = file.path, text = file.text } })
  return outcome
      and outcome.passed
      and outcome.log:find("%S")
      and ("The output of `%s` ends with:\n%s"):format(line, output.trim(outcome.log))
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
    or calls.spelled_out(asked)
    or output_of_command(asked)
    or count_of(asked)
    or figures.constant(asked)
    or nil
end

return facts
