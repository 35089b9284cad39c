-- Import statements: finding those of a file, and adding one.

local endings = require("space.endings")
local languages = require("space.languages")

local imports = {}

local FAMILIES = { typescript = "javascript", tsx = "javascript" }
local REQUIRE = "^%l+ [^=;()]+= *require%f[^%w_]"
local STARTS = {
  python = { "^import ", "^from %S+ import%f[^%w_]" },
  javascript = { "^import[ {]", REQUIRE },
  rust = { "^use ", "^pub use " },
  go = { "^import[ (]" },
  lua = { REQUIRE },
}
local FIRST_WORDS = { import = true, from = true, use = true, pub = true }
local MAX_STATEMENT_LINES = 200

---@param path string
---@return string? family the same for files that can import one another; nil for a file that no grammar reads as code
---@return string grammar
function imports.family(path)
  local language = languages.of(path)
  if not language or language.data or not language.grammar then
    return nil, ""
  end
  return FAMILIES[language.grammar] or language.grammar, language.grammar
end

---@class space.Import
---@field first integer
---@field last integer
---@field text string

---The statement that starts on a line and goes on until its brackets close, if that is an import.
---@param family string
---@param lines string[]
---@param first integer
---@return space.Import?
local function statement_at(family, lines, first)
  local last, text = first, lines[first]
  while last < math.min(#lines, first + MAX_STATEMENT_LINES) and text:gsub("%b()", ""):gsub("%b{}", ""):find("[({]") do
    last = last + 1
    text = text .. "\n" .. lines[last]
  end
  for _, pattern in ipairs(STARTS[family] or {}) do
    if text:find(pattern) then
      return { first = first, last = last, text = text }
    end
  end
end

---The imports that start at the left margin.
---@param path string
---@param lines string[]
---@return space.Import[]
function imports.statements(path, lines)
  local family, grammar = imports.family(path)
  local text, found, in_comment = table.concat(lines, "\n"), {}, {}
  if not family then
    return found
  end
  for _, comment in ipairs(space.code.comments(text, grammar)) do
    for start in text:sub(comment.first, comment.last):gmatch("\n().") do
      in_comment[comment.first + start - 1] = true
    end
  end
  local start = 1
  for number, line in ipairs(lines) do
    local word = line:match("^%l+")
    local may_start = FIRST_WORDS[word] or word and (line:find("^%l+ {") or line:find("require", 1, true))
    local statement = may_start and not in_comment[start] and statement_at(family, lines, number)
    if statement then
      table.insert(found, statement)
    end
    start = start + #line + 1
  end
  return found
end

---The last line of what must stay at the top: a shebang, comments, a docstring, "use strict", a package clause.
---@param lines string[]
---@param grammar string
---@return integer
local function header_end(lines, grammar)
  local text, last = table.concat(lines, "\n"), 0
  for _, comment in ipairs(space.code.comments(text, grammar)) do
    local blanked = text:sub(comment.first, comment.last):gsub("[^\n]", "#")
    text = text:sub(1, comment.first - 1) .. blanked .. text:sub(comment.last + 1)
  end
  for number, line in ipairs((endings.split(text))) do
    local is_directive = line:find("^#!") or line:find("^.use %l+.;?$") or line:find("^package ")
    -- A comment directly above code belongs to that code, but a docstring never does.
    if is_directive or line:find("^#") and (lines[number]:find("[\"']$") or (lines[number + 1] or "") == "") then
      last = number
    elseif line:find("^%s*[^#%s]") then
      break
    end
  end
  return last
end

---@param text string
---@param grammar string
---@return table<string, boolean> # the names that the text gives a meaning at its top level
local function bound_names(text, grammar)
  local names = {}
  for _, identifier in ipairs(space.code.identifiers(text, grammar)) do
    if identifier.binds and identifier.scope == 0 then
      names[identifier.name .. (identifier.name == "*" and identifier.module or "")] = true
    end
  end
  return names
end

---Whether a statement would add nothing: the file has each of its names, or each of its Go packages.
---@param text string
---@param grammar string
---@param statement string
---@return boolean
local function is_present(text, grammar, statement)
  local wanted = bound_names(statement, grammar)
  if grammar == "go" then
    return (text:match("import %b()") or ""):find(statement:sub(8), 1, true) ~= nil
      or text:find(statement, 1, true) ~= nil
  elseif not next(wanted) or statement:find("^import [%w_]+%.") then
    return ("\n" .. endings.plain(text)):find("\n" .. statement .. "\n", 1, true) ~= nil
  end
  local present = bound_names(text, grammar)
  for name in pairs(wanted) do
    if not present[name] then
      return false
    end
  end
  return true
end

---Adds a statement below the file's first imports, unless the file has it.
---@param path string
---@param text string
---@param statement string with LF line ends
---@return string
function imports.add(path, text, statement)
  local _, grammar = imports.family(path)
  if is_present(text, grammar, statement) then
    return text
  end
  local lines, ends = endings.split(text)
  local first_function, after = math.huge, nil
  for _, definition in ipairs(space.code.outline(text, grammar)) do
    if definition.kind ~= "variable" and definition.kind ~= "module" then
      first_function = math.min(first_function, definition.first_line)
    end
  end
  for _, existing in ipairs(statement:find("^from __future__") and {} or imports.statements(path, lines)) do
    if existing.first < first_function then
      after = existing.last
    end
  end
  if not after then
    after = header_end(lines, grammar)
    statement = (after > 0 and "\n" or "") .. statement .. ((lines[after + 1] or "") ~= "" and "\n" or "")
  end
  local at = 0
  for number = 1, after do
    at = at + #lines[number] + #ends[number]
  end
  local added = (ends[after] == "" and "\n" or "") .. statement .. "\n"
  return text:sub(1, at) .. endings.adopt(added, "", endings.usual(text)) .. text:sub(at + 1)
end

return imports
