-- Writes new files, one a request, each with those before it in view.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local imports = require("space.guided.imports")
local locate = require("space.guided.locate")
local output = require("space.output")
local source = require("space.guided.source")
local trial = require("space.guided.trial")
local words = require("space.guided.words")

local create = {}

local PROMPT = "%s%s\n\nWrite the complete file %s, in one code block. Keep it short. Reply with only the code."
local MARKUP = words.set("htm html md php svg vue xml")
local INPUTS = {
  py = { arguments = "sys.argv[1:]", stdin = "sys.stdin.read()" },
  js = {
    arguments = "process.argv.slice(2)",
    numbers = ".map(Number)",
    stdin = 'require("fs").readFileSync(0, "utf8")',
  },
}
local ATTEMPTS = 4
local MAX_FILES = 6
local MAX_SHOWN_BYTES = 1200

---The files to make: those that the request names, or else the model's choice.
---@param asked guided.Request
---@return string[]
function create.paths(asked)
  if asked.missing[1] then
    local folder = asked.prose:match("folder called ([%w_-]+)")
      or asked.prose:match("directory called ([%w_-]+)")
      or asked.prose:match(" ([%w_-]+)/[%s,]")
    local paths = {}
    for index, path in ipairs(asked.missing) do
      paths[index] = folder and not path:find("/") and folder .. "/" .. path or path
    end
    return paths
  end
  local schema = {
    type = "object",
    required = { "files" },
    properties = { files = { type = "array", items = { type = "string" }, minItems = 1, maxItems = MAX_FILES } },
  }
  local paths = {}
  for _, path in
    ipairs(
      ask.fields(asked.text .. "\n\nName the fewest source files that this needs, with their extensions.", schema).files
        or {}
    )
  do
    if path:find("^[%w_][%w_/-]*%.%w+$") and not space.fs.info(path) then
      words.include(paths, path)
    end
  end
  return paths
end

---@param asked guided.Request
---@param neighbours guided.File[]
---@return string
local function show(asked, neighbours)
  local shown = ""
  for _, file in ipairs(neighbours) do
    local region = #file.text > MAX_SHOWN_BYTES and locate.regions(asked, { file })[1]
    local text = source.is_data(file.path) and source.slice(file, 1, 3)
      or region and source.slice(file, region.first, region.last)
      or file.text
    shown = ("%s%s:\n%s\n\n"):format(shown, file.path, ask.block(file.path, output.head(text, MAX_SHOWN_BYTES)))
  end
  return shown
end

---The request, up to where it turns to a file of tests that is yet to come. The model would write those too.
---@param asked guided.Request
---@param path string
---@param paths string[]
---@return string
local function own_part(asked, path, paths)
  local last = paths[#paths]
  local before = last ~= path and source.is_test(last) and asked.text:match("^(.*)" .. words.escape(last))
  before = before and (before:match("^(.*%w%)?)[.,;]%s") or before:match("^(.*) and "))
  return before and before:find(path, 1, true) and before .. "." or asked.text
end

---@param asked guided.Request
---@param path string
---@return string # how the file's language reads a program's input, where the request speaks of that
local function hint(asked, path)
  local input = not source.is_test(path) and INPUTS[path:match("[^.]*$")]
  local is_called = not words.find(asked.prose, "functions?|methods?|class")
    and words.find(asked.prose, "arguments?|args")
  if input and (is_called or words.find(asked.prose, "command.line")) then
    local converted = words.find(asked.prose, "numbers") and not words.find(asked.prose, "file") and input.numbers
    return ("\nThe command line arguments are in %s%s."):format(input.arguments, converted or "")
  end
  return input and words.find(asked.prose, "stdin|standard input") and ("\nRead the input with %s."):format(input.stdin)
    or ""
end

---What the request names and the text lacks.
---@param asked guided.Request
---@param path string
---@param paths string[]
---@param text string
---@return integer
local function omissions(asked, path, paths, text)
  local wanted, count = {}, 0
  for _, other in ipairs(path:find("%.html$") and paths or {}) do
    wanted[#wanted + 1] = (other:find("%.css$") or other:find("%.js$")) and other:match("[^/]*$") or nil
  end
  if path == paths[1] then
    table.move(asked.names, 1, #paths == 1 and #asked.names or 0, #wanted + 1, wanted)
    for _, quoted in ipairs(path:find("%.html$") and asked.quoted or {}) do
      wanted[#wanted + 1] = quoted
    end
  end
  for _, piece in ipairs(wanted) do
    count = count + (text:find(piece, 1, true) and 0 or 1)
  end
  return count
end

---@param asked guided.Request
---@param path string
---@param prompt string
---@param neighbours guided.File[]
---@param attempt integer
---@return string? # the file's text, if it parses
local function draft(asked, path, prompt, neighbours, attempt)
  space.status("Writing " .. path)
  local code = ask.code(asked, { prompt = prompt, attempt = attempt, max_tokens = 1200 })
  if not (code and source.parses(path, code)) or code:find("^%s*<") and not MARKUP[path:match("[^.]*$")] then
    return nil
  end
  code = imports.complete(path, imports.prune(code))
  for _, neighbour in ipairs(neighbours) do
    code = imports.borrow(path, code, neighbour)
  end
  return code
end

---@param asked guided.Request
---@param path string
---@param paths string[] all that the job makes
---@return string?, string?
function create.file(asked, path, paths)
  local neighbours = locate.files(asked, table.move(paths, 1, #paths, #asked.files + 1, { table.unpack(asked.files) }))
  local prompt = PROMPT:format(show(asked, neighbours), own_part(asked, path, paths) .. hint(asked, path), path)
  local best, fewest = nil, math.huge
  for attempt = 1, ATTEMPTS do
    local code = draft(asked, path, prompt, neighbours, attempt)
    if code then
      local count = omissions(asked, path, paths, code) + (imports.undefined(path, code) and 2 or 0)
      best, fewest = count < fewest and code or best, math.min(count, fewest)
    end
    if fewest == 0 or best and attempt > 1 then
      break
    end
  end
  if not best then
    return nil, ("The model wrote nothing usable for %s, so it was not made."):format(path)
  end
  -- A function that is asked for by name is exported by name.
  local exported = not (neighbours[1] or {}).grammar and best:match("\nmodule%.exports = ([%w_]+);?\n")
  if exported and asked.prose:find(words.whole(exported)) and not words.find(asked.prose, "default") then
    best = best:gsub("(\nmodule%.exports = )[%w_]+", "%1{ " .. exported .. " }")
  end
  change.call("write_file", { path = path, content = best })
  local tests = source.is_test(path) and trial.test(path)
  for attempt = 2, tests and ATTEMPTS - 1 or 0 do
    local code = tests and not tests.ok and draft(asked, path, prompt, neighbours, attempt)
    if code then
      change.write({ [path] = code })
      tests = trial.test(path)
    end
  end
  if tests and not tests.ok then
    return nil, ("Created %s, but tests fail.%s"):format(path, tests.report)
  end
  return ("Created %s. %s"):format(path, tests and "The tests pass." or "It was not run.")
end

---@param asked guided.Request
---@return string?, string?
function create.run(asked)
  local paths, answers = create.paths(asked), {}
  for index, path in ipairs(paths) do
    local answer, reason = create.file(asked, path, paths)
    answers[index] = answer or reason
    if not answer then
      return nil, table.concat(answers, "\n")
    end
  end
  if not paths[1] then
    return nil, "The model named no new file. Say what the file should be called."
  end
  return table.concat(answers, "\n")
end

return create
