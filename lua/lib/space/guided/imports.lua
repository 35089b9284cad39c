-- Keeps a file's imports and exports in step with new code, which a small model forgets to do.

local project = require("space.project")
local source = require("space.guided.source")
local words = require("space.guided.words")

local imports = {}

local PYTHON_MODULES = [[
  argparse base64 collections copy csv datetime functools glob hashlib itertools json logging math os pathlib
  random re shutil statistics string subprocess sys time unittest
]]
local PYTHON_NAMES = {
  collections = "Counter OrderedDict defaultdict deque namedtuple",
  dataclasses = "dataclass",
  datetime = "date timedelta timezone",
  decimal = "Decimal",
  functools = "partial reduce",
  itertools = "chain groupby",
  math = "ceil floor sqrt",
  pathlib = "Path",
  statistics = "mean median",
}
local NODE_MODULES = "crypto fs os path readline"
local NODE_OWN =
  words.set(NODE_MODULES .. " assert buffer child_process events http https net process stream url util zlib")
local GO_PACKAGES = "bufio bytes errors fmt io math os regexp slices sort strconv strings time unicode"

---@param line string
---@return boolean
local function is_import(line)
  return (line:find("^import [^({]*$") or line:find("^import .* from ") or line:find("^from %S+ import [^(]*$")) ~= nil
    or (line:find("^use .*;$") or line:find("^%a+ .*= require%(")) ~= nil
end

---@param file guided.File
---@param statement string
---@return guided.File
local function add(file, statement)
  local after, is_first = 0, true
  for number, line in ipairs(file.lines) do
    if is_import(line) or line:find("^package ") then
      after, is_first = number, not is_import(line)
    elseif line == "import (" then
      after, is_first, statement = number, false, statement:gsub("^import ", "\t")
    elseif number == 1 and line:find("^#!") then
      after = 1
    end
  end
  local docstring = is_first and file.text:match('^[^"\n]*\n?""".-"""\n')
  if docstring and (docstring:find('^"""') or docstring:find("^#")) then
    after = select(2, docstring:gsub("\n", ""))
  end
  local lines = table.move(file.lines, 1, #file.lines, 1, {})
  local gap = is_first and (lines[after + 1] or ""):find("%S") and "\n" or ""
  table.insert(lines, after + 1, (is_first and after > 0 and "\n" or "") .. statement .. gap)
  return source.parse(file.path, table.concat(lines, "\n") .. "\n")
end

---Whether every use of the name is followed by `follower`, so that nothing defines or imports it.
---@param file guided.File
---@param name string
---@param follower string a pattern
---@return boolean
local function is_unbound(file, name, follower)
  local used = false
  for _, use in ipairs(file.text:find(name, 1, true) and space.code.occurrences(file.text, file.grammar, name) or {}) do
    if use.definition or not use.member and not file.text:find(follower, use.last + 1) then
      return false
    end
    used = used or not use.member
  end
  return used and not file.text:find("import " .. name .. "%.")
end

---Whether a JavaScript file is an ES module.
---@param file guided.File
---@return boolean
function imports.is_module(file)
  local text = "\n" .. file.text
  return (file.path:find("%.mjs$") or text:find("\nimport ") or text:find("\nexport ")) ~= nil
    or not file.path:find("%.cjs$") and project.section(project.manifest("package.json")).type == "module"
end

---Adds the standard modules that the file uses and lacks, and the imports of a reply that it now needs.
---@param path string
---@param text string
---@param reply? string
---@return string
function imports.complete(path, text, reply)
  local file = source.parse(path, text)
  for line in (file.grammar and file.grammar ~= "go" and reply or ""):gmatch("[^\n]+") do
    local needed = false
    for name in
      (is_import(line) and line:gsub("^from %S+", ""):gsub("=.*", ""):gsub(" from .*", "") or ""):gmatch("[%w_]+")
    do
      needed = needed
        or is_unbound(file, name, "^[.(:[]")
        or name:find("^[%u_]+$") ~= nil and is_unbound(file, name, "^")
    end
    file = needed and add(file, line) or file
  end
  if file.grammar == "python" and not text:find("import %*") then
    for name in PYTHON_MODULES:gmatch("%S+") do
      file = is_unbound(file, name, "^%.") and add(file, "import " .. name) or file
    end
    for _, module in ipairs(project.keys(PYTHON_NAMES)) do
      for name in PYTHON_NAMES[module]:gmatch("%S+") do
        file = is_unbound(file, name, "^[.(]") and add(file, ("from %s import %s"):format(module, name)) or file
      end
    end
  elseif file.grammar == "javascript" then
    local form = imports.is_module(file) and 'import %s from "node:%s";' or 'const %s = require("node:%s");'
    for name in NODE_MODULES:gmatch("%S+") do
      file = is_unbound(file, name, "^%.") and add(file, form:format(name, name)) or file
    end
  elseif file.grammar == "go" then
    for name in GO_PACKAGES:gmatch("%S+") do
      local lacks = is_unbound(file, name, "^%.") and not file.text:find('["/]' .. name .. '"')
      file = lacks and add(file, ('import "%s"'):format(name)) or file
    end
  end
  return file.text
end

---Makes a new Python file import what its neighbour defines, in place of copying it or assuming it.
---@param path string
---@param text string
---@param neighbour guided.File
---@return string
function imports.borrow(path, text, neighbour)
  local file, names = source.parse(path, text), {}
  if file.grammar ~= "python" or neighbour.grammar ~= "python" then
    return text
  end
  for _, theirs in ipairs(neighbour.outline) do
    local copy = not theirs.parent and theirs.kind ~= "variable" and source.definition(file, theirs.name)
    if copy and not copy.parent and theirs.name ~= "main" and not theirs.name:find("^[Tt]est") then
      local rest = source.slice(file, copy.last_line + 1, #file.lines):gsub("^\n+", "")
      file = source.parse(path, source.slice(file, 1, copy.first_line - 1):gsub("^\n", "") .. rest)
    end
    names[#names + 1] = not theirs.parent and is_unbound(file, theirs.name, "^[.(]") and theirs.name or nil
  end
  local module = neighbour.path:sub(1, -4):gsub("/", ".")
  module = project.folder(path) == project.folder(neighbour.path) and module:match("[^.]*$") or module
  file = is_unbound(file, module, "^%.") and add(file, "import " .. module) or file
  return (names[1] and add(file, ("from %s import %s"):format(module, table.concat(names, ", "))) or file).text
end

---Drops the `require` lines that nothing uses from a new script. The model invents packages.
---@param text string
---@return string
function imports.prune(text)
  return (
    text:gsub("const ([%w_]+) = require%b()[();]*\n+", function(name)
      return select(2, text:gsub(words.whole(name), "")) == 1 and "" or nil
    end)
  )
end

---The packages that a JavaScript text loads, other than Node's own.
---@param path string
---@param text string
---@return string[]
function imports.packages(path, text)
  local found = {}
  for name in
    (path:find("%.[cm]?js$") and text:gsub(" from ", " require(") or ""):gmatch("require%([\"']([%w@_-]+)[\"'/]")
  do
    found[#found + 1] = not NODE_OWN[name] and name or nil
  end
  return found
end

---A name that a Python text uses and nothing defines, where ruff is installed to tell.
---@param path string
---@param text string
---@return string?
function imports.undefined(path, text)
  local argv = { "ruff", "check", "--isolated", "--no-cache", "--select", "F821", "-" }
  local can_tell = path:find("%.py$") and space.process.which("ruff")
  local result = can_tell and space.process.run(argv, { stdin = text, read_only = true, ask = false, timeout = 5 })
  return result and result.stdout:match("Undefined name `(.-)`") or nil
end

---Exports a function of a JavaScript file, in the way that the file exports the others.
---@param file guided.File
---@param name string
---@return string
function imports.export(file, name)
  local text, whole = "\n" .. file.text, words.whole(name)
  local function extend(opening, list)
    if list:find(words.whole(name)) then
      return nil
    end
    local items, closing = list:match("^(.-),?(%s*})$")
    local margin = items:match(".*(\n[ \t]*)")
    return opening
      .. items
      .. (items == "{" and " " or "," .. (margin or " "))
      .. name
      .. (margin and "," or "")
      .. (items == "{" and " }" or closing)
  end
  if
    not (file.grammar or ""):find("script")
    or text:find("\nexport [%a ]*" .. whole)
    or text:find("exports%." .. whole)
  then
    return file.text
  elseif text:find("\nmodule%.exports = {") or text:find("\nexport {") then
    text = text:gsub("(\nmodule%.exports = )(%b{})", extend, 1):gsub("(\nexport )(%b{})%f[;\n]", extend, 1)
  elseif imports.is_module(file) then
    text = text:gsub("\n(%a[%a ]* " .. whole .. ")", "\nexport %1", 1)
  elseif text:find("exports%.") then
    text = ("%s%sexports.%s = %s;\n"):format(text, text:find("module%.exports%.") and "module." or "", name, name)
  elseif not text:find("module%.exports") then
    text = ("%s\nmodule.exports = { %s };\n"):format(text, name)
  end
  return text:sub(2)
end

return imports
