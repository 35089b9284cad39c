-- A file as lines, definitions and regions: the pieces that are small enough to show to the model.

local endings = require("space.endings")
local languages = require("space.languages")
local project = require("space.project")
local words = require("space.guided.words")

local source = {}

local MAX_BYTES = 1000000
local BLOCK_LINES = 20
local MAX_FUNCTION_LINES = 80
local DATA = words.set("csv tsv log jsonl ndjson")
local PROSE = words.set("md rst txt")

---@class guided.File
---@field path string
---@field text string with LF line ends
---@field lines string[]
---@field grammar? string only for code
---@field outline space.Definition[]

---@class guided.Region
---@field file guided.File
---@field first integer
---@field last integer
---@field definition? space.Definition the function that it is
---@field score? number
---@field fields? table what it is scored by
---@field rounds? table<string, integer> how often the model has rewritten it in each way
---@field traced? integer the line at which a test failed in it

---@param path string
---@return boolean
function source.is_test(path)
  local lower = "/" .. path:lower()
  return (lower:find("[/_.]tests?[/_.]") or lower:find("/check[_.]") or lower:find("[/_.]spec[/.]")) ~= nil
end

---@param path string
---@return boolean
function source.is_data(path)
  return DATA[path:match("%.(%w+)$")] or false
end

---@param path string
---@return boolean
function source.is_prose(path)
  return PROSE[path:match("%.(%w+)$")] or false
end

---@param path string
---@return boolean
function source.is_shell(path)
  return path:find("%.b?a?sh$") ~= nil
end

---@param file guided.File
---@return boolean
function source.is_code(file)
  local language = languages.of(file.path)
  return file.outline[1] ~= nil or language ~= nil and not language.data
end

---@param file guided.File
---@return string # what starts a comment in it
function source.remark(file)
  return (file.grammar == "python" or source.is_shell(file.path)) and "#" or file.grammar == "lua" and "--" or "//"
end

---@param definition space.Definition
---@return boolean
function source.is_function(definition)
  return definition.kind == "function" or definition.kind == "method"
end

---The functions of a language that has braces and no grammar here, such as C or the shell.
---@param lines string[]
---@return space.Definition[]
local function braced(lines)
  local found, open, margin = {}, nil, ""
  for number, line in ipairs(lines) do
    local name = line:match("^[%w_%s*&<>,:%[%]]-([%a_][%w_]*) ?%b()[%w%s,:]*{%s*$")
      or line:match("^function ([%w_]+) {")
    if not open and name and not words.find(line, "if|for|while|switch|catch|foreach") then
      open, margin = { name = name, kind = "function", line = number, first_line = number }, line:match("^%s*")
    elseif open and line:find("^" .. margin .. "}") then
      open.last_line, found[#found + 1], open = number, open, nil
    end
  end
  return found
end

---@param path string
---@param text string
---@return guided.File
function source.parse(path, text)
  local language = languages.of(path) or {}
  local grammar = not language.data and language.grammar or nil
  text = endings.plain(text)
  local lines = endings.split(text)
  local outline = grammar and space.code.outline(text, grammar) or language.name and braced(lines) or {}
  for _, definition in ipairs(outline) do
    if (definition.parent or ""):find("exports$") then
      definition.parent, definition.kind = nil, definition.kind == "method" and "function" or definition.kind
    end
  end
  return { path = path, text = text, lines = lines, grammar = grammar, outline = outline }
end

---@param path string
---@return guided.File? # nil for what is missing, huge or not text
function source.open(path)
  local info = space.fs.info(path)
  local text = info and info.size <= MAX_BYTES and project.read(path)
  return text and source.parse(path, text) or nil
end

---@param path string
---@param text string
---@return boolean # also where nothing can check it
function source.parses(path, text)
  local grammar = (languages.of(path) or {}).grammar
  return not (grammar and space.code.errors(text, grammar)[1])
end

---@param file guided.File
---@param first integer
---@param last integer
---@return string
function source.slice(file, first, last)
  return table.concat(file.lines, "\n", first, math.min(last, #file.lines)) .. "\n"
end

---@param file guided.File
---@param name string
---@param parent? string preferred, where two have the name
---@return space.Definition?
function source.definition(file, name, parent)
  local found
  for _, definition in ipairs(file.outline) do
    if definition.name == name and (not found or parent and definition.parent == parent) then
      found = definition
    end
  end
  return found
end

---@param file guided.File
---@param line integer
---@return space.Definition? # the function that holds the line
function source.enclosing(file, line)
  for _, definition in ipairs(file.outline) do
    if source.is_function(definition) and definition.line < line and line <= definition.last_line then
      return definition
    end
  end
end

---The project's lines that a stack trace names, the innermost first.
---@param trace string
---@return { path: string, line: integer }[]
function source.places(trace)
  local found = {}
  for path, between, line in trace:gmatch('([%w_./-]+%.%a+)([:", ]+l?i?n?e? ?)(%d+)') do
    while path ~= "" and not (pcall(space.fs.info, path) and project.exists(path)) do
      path = path:match("/(.*)") or ""
    end
    if path ~= "" and (between == ":" or between:find("line")) then
      table.insert(
        found,
        between:find("line") and 1 or #found + 1,
        { path = space.fs.info(path).path, line = tonumber(line) }
      )
    end
  end
  return found
end

---@param line string
---@return boolean
function source.is_comment(line)
  return (line:find("^%s*[#;*]") or line:find("^%s*/[/*]") or line:find("^%s*%-%-")) ~= nil
end

---@param region guided.Region
---@return integer # its first line, counting the comments above a function
function source.top(region)
  local first = region.first
  while region.definition and first > 1 and source.is_comment(region.file.lines[first - 1]) do
    first = first - 1
  end
  return first
end

---@param region guided.Region
---@return integer[] # the lines of a function's body that are neither blank, comments nor a docstring
function source.statements(region)
  local found, is_docstring = {}, false
  for number = region.definition and region.definition.line + 1 or math.maxinteger, region.last do
    local line = region.file.lines[number]
    local _, marks = line:gsub('"""', "")
    local is_code = line:find("%S") and not (is_docstring or marks > 0 or source.is_comment(line))
    found[#found + 1], is_docstring = is_code and number or nil, is_docstring ~= (marks % 2 == 1)
  end
  return found
end

---@param file guided.File
---@param first integer
---@param last integer
---@param regions guided.Region[]
local function add_blocks(file, first, last, regions)
  local start, latest
  for number = first, last do
    local is_blank = not file.lines[number]:find("%S")
    start, latest = start or not is_blank and number, is_blank and latest or number
    local size = start and number - start + 1
    if size and (number == last or size >= 2 * BLOCK_LINES or is_blank and size >= BLOCK_LINES) then
      regions[#regions + 1], start = { file = file, first = start, last = latest }, nil
    end
  end
end

---Each function, and the rest in blocks. A very long function comes in blocks too.
---@param file guided.File
---@return guided.Region[]
function source.regions(file)
  local regions, next_line = {}, 1
  for _, definition in ipairs(file.outline) do
    local first, last = definition.first_line, definition.last_line
    if source.is_function(definition) and first >= next_line and last - first < MAX_FUNCTION_LINES then
      local region = { file = file, first = first, last = last, definition = definition }
      add_blocks(file, next_line, source.top(region) - 1, regions)
      regions[#regions + 1], next_line = region, last + 1
    end
  end
  add_blocks(file, next_line, #file.lines, regions)
  return regions
end

---Moves code to another margin.
---@param text string
---@param margin string
---@return string
function source.indent(text, margin)
  local old = "^" .. text:match("^[ \t]*")
  return (text:gsub("[^\n]+", function(line)
    return line:find("%S") and margin .. line:gsub(old, "") or ""
  end))
end

---The one-line definitions of the variables that a text uses.
---@param file guided.File
---@param text string
---@return string
function source.constants(file, text)
  local found = ""
  for _, definition in ipairs(file.outline) do
    local is_short = definition.kind == "variable" and definition.last_line - definition.first_line < 6
    local own = is_short and not definition.parent and source.slice(file, definition.first_line, definition.last_line)
    if own and text:find(words.whole(definition.name)) and not text:find(own, 1, true) and not own:find("{}\n$") then
      found = found .. own
    end
  end
  return found ~= "" and found .. "\n" or ""
end

return source
