-- The lines with which a new program reads its input. A small model often gets them wrong, so the host writes them.

local ask = require("space.guided.ask")
local examples = require("space.guided.examples")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local words = require("space.guided.words")

local program = {}

local INPUTS = {
  py = {
    place = "sys.argv[1:]",
    arguments = "import sys",
    command = "import sys\n\ncommand, *args = sys.argv[1:]",
    stdin = "import sys\n\ntext = sys.stdin.read()",
    file = "import sys\n\nwith open(sys.argv[1]) as file:",
  },
  js = {
    place = "process.argv.slice(2)",
    arguments = "const args = process.argv.slice(2);",
    numbers = "const args = process.argv.slice(2).map(Number);",
    command = "const [command, ...args] = process.argv.slice(2);",
    stdin = 'const text = require("fs").readFileSync(0, "utf8").trimEnd();',
    file = 'const text = require("fs").readFileSync(process.argv[2], "utf8");',
  },
}
-- How a program prints a function's result, given the function's name, a spread mark and the arguments.
local MAINS = {
  py = {
    form = '\n\nif __name__ == "__main__":\n    print(%s(%s%s))\n',
    spread = "*",
    arguments = "sys.argv[1:]",
    numbers = "[json.loads(argument) for argument in sys.argv[1:]]",
  },
  js = {
    form = "\nconsole.log(%s(%s%s));\n",
    spread = "...",
    arguments = "process.argv.slice(2)",
    numbers = "process.argv.slice(2).map(Number)",
  },
}
local OPENINGS = { json = "{", html = "<!DOCTYPE html>", sh = "#!/bin/bash", md = "#", py = "", js = "", css = "" }
local READS =
  "path of an? %a* ?file|file ?name|file path|in th[ea]t? file|of th[ea]t? file|text file|file given|given file"
local TAKES = "arguments?|args|given the path|given a %a* ?file|cli|takes the path|takes a %a* ?file%a*"
local MODULES = "esm|es modules?"

---@param asked guided.Request
---@param path string
---@return string[] # what follows the program's name in each of the request's commands that has arguments
local function argument_lists(asked, path)
  local found = {}
  for _, example in ipairs(examples.commands(asked.text, true)) do
    found[#found + 1] = example.given:match(words.escape(path:gsub("/__main__.*", "")) .. " ([^<|].*)")
  end
  return found
end

---@param asked guided.Request
---@param path string
---@return string[] # such as `add` and `list`, where the request's commands have several
function program.subcommands(asked, path)
  local found = {}
  for _, list in ipairs(argument_lists(asked, path)) do
    words.include(found, (list .. " "):match("^(%l+) "))
  end
  return found[2] and not words.find(asked.prose, "words?|strings?|names?") and found or {}
end

---@param asked guided.Request
---@param path string
---@return string? # a key of INPUTS
local function input_of(asked, path)
  if source.is_test(path) or not INPUTS[path:match("[^.]*$")] then
    return nil
  end
  local list, text = argument_lists(asked, path)[1], asked.prose
  local takes_arguments = list
    or words.find(text, "command.line")
    or words.find(text, TAKES) and not words.find(text, "functions?|methods?|class")
  if program.subcommands(asked, path)[1] then
    return "command"
  elseif takes_arguments and words.find(text, READS) and not words.find(text, MODULES .. "|files") then
    return "file"
  elseif words.find(text, "stdin|standard input") then
    return "stdin"
  end
  local is_numeric = list and list:find("^[%d. -]+$") and not list:find("%d%-")
    or not list and words.find(text, "numbers") and not text:find("file")
  return takes_arguments and (is_numeric and "numbers" or "arguments") or nil
end

---@param asked guided.Request
---@param path string
---@return string # to end a request with: where the arguments are, if the program takes any
function program.hint(asked, path)
  local input = input_of(asked, path)
  local place = input and input ~= "stdin" and INPUTS[path:match("[^.]*$")].place
  return place and ("\nThe command line arguments are in %s."):format(place) or ""
end

---It also keeps the model from writing another of the files that the request names.
---@param asked guided.Request
---@param path string
---@return string?
function program.opening(asked, path)
  local extension, input = path:match("[^.]*$"), input_of(asked, path)
  local name = not source.is_test(path) and asked.text:match("([%a_][%w_]*)%(")
  local is_plain = name and not words.find(asked.prose, "class|methods?|async|" .. MODULES)
  if input then
    return INPUTS[extension][input] or INPUTS[extension].arguments
  elseif is_plain and extension == "js" and words.find(asked.prose, "commonjs|exports?") then
    return "function " .. name
  elseif is_plain and extension == "py" and (path:find("__init__") or asked.text:find("import " .. name)) then
    return "def " .. name
  end
  return OPENINGS[extension]
end

---The model writes a function more soundly than a script. The host adds the line that calls it and prints the result.
---@param asked guided.Request
---@param path string
---@param attempt integer
---@return string? # nil where the program does more than turn its arguments into a result
function program.around_a_function(asked, path, attempt)
  local name, extension = path:match("([%a_][%w_]*)%.(%a+)$")
  local main, list, input = MAINS[extension], argument_lists(asked, path)[1], input_of(asked, path)
  if not (main and list and main[input]) then
    return nil
  end
  name = (extension == "py" and "get_" .. name or "get" .. name:gsub("^%l", string.upper))
  local empty = source.parse(path, "")
  local code = ask.code(asked, {
    prompt = asked.text,
    preface = ("First, a function `%s` that returns the result:\n\n"):format(name),
    attempt = attempt,
    max_tokens = 400,
    path = path,
    opening = (extension == "py" and "def " or "function ") .. name,
    enough = splice.is_past(empty, name),
  })
  local file = source.parse(path, code or "")
  local own = source.definition(file, name)
  if not own then
    return nil
  end
  local takes_list = not file.lines[own.line]:find(",") and list:gsub('%b""', "_"):gsub("%b''", "_"):find(" ")
  return source.slice(file, own.first_line, own.last_line)
    .. main.form:format(name, takes_list and "" or main.spread, main[input])
end

return program
