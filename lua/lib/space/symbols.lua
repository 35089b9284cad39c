-- Finds a symbol across the project: a text search picks the files, and their syntax trees decide.

local files = require("space.files")
local languages = require("space.languages")
local lists = require("space.lists")
local lsp = require("space.lsp")
local output = require("space.output")
local project = require("space.project")

local symbols = {}

local MAX_LINES_SEARCHED = 50000
local MAX_FILES_PARSED = 1000
local NOT_CODE = { md = true, txt = true, rst = true, lock = true, csv = true, log = true, map = true }
local WORD = "[%w_$\128-\255]+"

---@class space.Hit
---@field path string
---@field line integer
---@field text string
---@field definition? space.Definition

---@class space.SymbolSearch
---@field hits space.Hit[] From syntax trees.
---@field unparsed space.Hit[] Plain text matches, in files that no grammar reads.
---@field namesakes? space.Hit[] Lines that a language server doesn't count as uses.
---@field partial boolean The name is too common for every file to be read.

---Reads `total`, `total()`, `def total`, `Cart.total` and `Cart::total`.
---@param symbol string
---@return string name
---@return string? parent
function symbols.split(symbol)
  local bare = #symbol < 500 and output.trim(symbol):gsub("%s*%(.*$", "") or ""
  local name = bare:match("(" .. WORD .. ")[:!]?$")
  if not name then
    error("symbol must be one name, such as total or Cart.total. Use grep_search for other text.", 0)
  end
  return name, bare:match("(" .. WORD .. ")[.:#]+" .. WORD .. "$")
end

---@param lines string[]
---@param first integer a definition's first line
---@return integer # the first line of the comment directly above it, or `first`
function symbols.comment_start(lines, first)
  -- A JSDoc comment may stand a line apart, unless it is the one at the top of the file.
  if lines[first - 1] == "" and (lines[first - 2] or ""):find("^%s*%*/$") then
    local start = symbols.comment_start(lines, first - 2)
    return start > 1 and lines[start]:find("^%s*/%*%*") and start or first
  end
  while first > 1 and symbols.is_comment(lines[first - 1]) do
    first = first - 1
  end
  return first
end

---@param line string
---@return boolean
function symbols.is_comment(line)
  line = line .. " "
  return (line:find("^%s*#[^![]") or line:find("^%s*/[/*]") or line:find("^%s*%*[ /]") or line:find("^%s*%-%-")) ~= nil
end

---The lines that hold the name as a word, in any kind of file.
---@param name string
---@param path? string
---@return space.Hit[][] # the matching lines of each file, for at most 1,000 files
---@return boolean partial
function symbols.mentions(name, path)
  files.existing(path or "")
  local literal = name:find("$", 1, true) ~= nil
  local found = space.fs.search(literal and name or "\\b" .. name .. "\\b", {
    path = path,
    literal = literal,
    limit = MAX_LINES_SEARCHED,
  })
  local by_file = {}
  for _, match in ipairs(found.matches) do
    if not by_file[1] or by_file[#by_file][1].path ~= match.path then
      if #by_file == MAX_FILES_PARSED then
        return by_file, true
      end
      table.insert(by_file, {})
    end
    table.insert(by_file[#by_file], match)
  end
  return by_file, found.total > #found.matches
end

---@param name string
---@param path? string
---@param find fun(text: string, grammar: string): table<integer, space.Definition|true> the wanted lines
---@return space.SymbolSearch
local function search(name, path, find)
  local by_file, partial = symbols.mentions(name, path)
  local result = { hits = {}, unparsed = {}, partial = partial }
  for _, hits in ipairs(by_file) do
    local file = hits[1].path
    local language = languages.of(file) or {}
    local text = language.grammar and not language.data and project.read(file)
    local parsed, wanted = false, nil
    if text then
      parsed, wanted = pcall(find, text, language.grammar)
    end
    for _, hit in ipairs(NOT_CODE[file:match("%.(%w+)$")] and {} or hits) do
      local found = parsed and wanted and wanted[hit.line]
      if not parsed then
        table.insert(result.unparsed, hit)
      elseif found then
        hit.definition = type(found) == "table" and found or nil
        table.insert(result.hits, hit)
      end
    end
  end
  return result
end

---@param name string
---@param path? string a file or folder
---@return space.SymbolSearch
function symbols.definitions(name, path)
  return search(name, path, function(text, grammar)
    local lines = {}
    for _, definition in ipairs(space.code.outline(text, grammar)) do
      if definition.name == name then
        lines[definition.line] = definition
      end
    end
    return lines
  end)
end

---The lines that use the name, and those that define it.
---@param name string
---@param path? string a file or folder
---@return space.SymbolSearch
function symbols.references(name, path)
  return search(name, path, function(text, grammar)
    local lines = {}
    for _, occurrence in ipairs(space.code.occurrences(text, grammar, name)) do
      lines[occurrence.line] = true
    end
    return lines
  end)
end

---Where a language server says that the name, as it is first used under `path`, is defined. That may be a dependency.
---@param name string
---@param path? string
---@return space.Hit[]
function symbols.origins(name, path)
  local use, hits = symbols.references(name, path).hits[1], {}
  for index, place in ipairs(use and lsp.find("definition", use.path, name, use.line) or {}) do
    local text = output.lines(project.read(place.path) or "")[place.line]
    hits[index] = { path = place.path, line = place.line, text = text or "[outside the project]" }
  end
  return hits
end

---Sets apart the lines that don't mean the one definition which fits, if a language server can tell.
---@param found space.SymbolSearch
---@param name string
---@param parent? string
function symbols.set_apart(found, name, parent)
  if not (found.hits[1] and lsp.serves(found.hits[1].path)) then
    return
  end
  local definitions = lists.filter(symbols.definitions(name).hits, function(hit)
    return not parent or hit.definition.parent == parent
  end)
  local places = #definitions == 1 and lsp.find("references", definitions[1].path, name, definitions[1].line)
  if not places then
    return
  end
  local is_use = {}
  for _, place in ipairs(places) do
    is_use[place.path .. ":" .. place.line] = true
  end
  local all = found.hits
  found.hits, found.namesakes = {}, {}
  for _, hit in ipairs(all) do
    table.insert(is_use[hit.path .. ":" .. hit.line] and found.hits or found.namesakes, hit)
  end
end

---@param found space.SymbolSearch
---@param limit integer
---@return string? # nil when there is nothing to say
function symbols.describe(found, limit)
  ---@param hits space.Hit[]
  local function list(hits)
    local lines = {}
    for index, hit in ipairs(hits) do
      local definition = hit.definition
      local extent = definition and definition.last_line > hit.line and (" (to line %d)"):format(definition.last_line)
      lines[index] = ("%s:%d: %s%s"):format(hit.path, hit.line, output.trim(hit.text), extent or "")
    end
    return output.first(lines, limit, "narrow it with path")
  end
  local parts = {}
  if found.hits[1] then
    table.insert(parts, list(found.hits))
  end
  if found.namesakes and found.namesakes[1] then
    parts[#parts + 1] = "Something else of that name, or of an unknown type:\n" .. list(found.namesakes)
  end
  if found.unparsed[1] then
    parts[#parts + 1] = "Text matches in files that were not parsed, so maybe comments:\n" .. list(found.unparsed)
  end
  if found.partial then
    parts[#parts + 1] = "[The name is too common to read every file: narrow it with path]"
  end
  return parts[1] and table.concat(parts, "\n")
end

return symbols
