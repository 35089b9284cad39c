-- Puts code into a file's text, with the file's line ends and indentation. The code may come at any indentation.

local endings = require("space.endings")
local imports = require("space.imports")
local lists = require("space.lists")
local margins = require("space.edit.margins")

local splice = {}

-- What stays below the definitions of a file.
local TRAILERS = {
  python = { "^if __name__" },
  javascript = { "^module%.exports", "^exports%.", "^export {", "^export default [%w_$]+;?$", "^if %(require%.main" },
  rust = { "^#%[cfg%(test%)%]" },
  lua = { "^return" },
}

---@param text string
---@param first integer
---@param last integer
---@param new string[]
---@return string
local function put(text, first, last, new)
  local lines, ends = endings.split(text)
  local all = lists.extend(lists.extend(lists.slice(lines, 1, first - 1), new), lists.slice(lines, last + 1, #lines))
  return endings.adopt(table.concat(all, "\n") .. (all[1] and ends[#lines] ~= "" and "\n" or ""), text)
end

---Replaces the lines from `first` to `last`. With `last` one less than `first` it inserts, and with no code it deletes.
---@param text string
---@param first integer
---@param last integer
---@param code string
---@return string
function splice.replace(text, first, last, code)
  local lines = endings.split(text)
  if first < 1 or last < first - 1 or last > #lines then
    error(("Lines %d to %d are not within the %d lines of the file."):format(first, last, #lines), 0)
  end
  local model = first
  while lines[model] and not lines[model]:find("%S") do
    model = model + 1
  end
  return put(text, first, last, margins.fit(code, margins.of(lines[model]), lines))
end

---Splits off the imports at the top of `code`.
---@param path string
---@param code string
---@return string rest
---@return string[] statements
function splice.split_imports(path, code)
  local lines, statements, taken = margins.fit(code, "", {}), {}, 0
  for _, statement in ipairs(imports.statements(path, lines)) do
    if table.concat(lines, "", taken + 1, statement.first - 1) ~= "" then
      break
    end
    taken = statement.last
    -- Of a group of Go packages, the file may have some.
    for package in (statement.text:match("^import (%b())") or ""):gmatch('[%w_]* ?%b""') do
      table.insert(statements, "import " .. package:gsub("^ ", ""))
    end
    if not statement.text:find("^import %(") then
      table.insert(statements, statement.text)
    end
  end
  return taken > 0 and table.concat(lines, "\n", taken + 1) or code, statements
end

---@param lines string[]
---@param family? string
---@param outline space.Definition[]
---@return integer # the line after which a top-level definition goes
local function end_of_definitions(lines, family, outline)
  local last, trailer = 0, nil
  for number, line in ipairs(lines) do
    for _, pattern in ipairs(TRAILERS[family] or {}) do
      trailer = trailer or line:find(pattern) and number
    end
    for _, definition in ipairs(trailer and family == "javascript" and line:find("^%a") and outline or {}) do
      if definition.first_line == number and number > trailer and not definition.parent then
        trailer = nil
      end
    end
    if not trailer and line:find("%S") and not (line:find("^[#/]") or line:find("^%-%-") or line:find("^ %*")) then
      last = number
    end
  end
  return trailer and last or #lines
end

---Puts code below a line, with blank lines around it.
---@param text string
---@param after integer
---@param code string
---@param margin string
---@param gap integer
---@return string
local function insert(text, after, code, margin, gap)
  local lines = endings.split(text)
  while after > 0 and not lines[after]:find("%S") do
    after = after - 1
  end
  local new = margins.fit(code, margin, lines)
  for _ = 1, (after == 0 or lines[after]:find("{$")) and 0 or gap do
    table.insert(new, 1, "")
  end
  if margin == "" and (lines[after + 1] or "") ~= "" then
    table.insert(new, "")
  end
  return put(text, after + 1, after, new)
end

---@param lines string[]
---@param name string
---@return { line: integer, last_line: integer }? # the Rust block that holds a trait's or a type's own methods
local function rust_block(lines, name)
  local first
  for number, line in ipairs(lines) do
    local is_opening = line:find("^impl") or line:find("^[^/]*%f[%w]trait ")
    if not first and is_opening and line:find(" " .. name .. "%f[^%w_]") and not line:find(" for ") then
      first = number
    end
    if first and (line:find("^}") or number == first and line:find("}$")) then
      return { line = first, last_line = number }
    end
  end
end

---@param text string
---@param class { line: integer, last_line: integer }
---@param code string
---@param has_braces boolean
---@return string
local function add_to_class(text, class, code, has_braces)
  local lines, last = endings.split(text), class.last_line
  local outer = margins.of(lines[class.line])
  local margin = outer .. (margins.step({ table.unpack(lines, class.line, last) }) or margins.step(lines) or "    ")
  if not has_braces then
    return insert(text, last, code, margin, 1)
  end
  local head, closing = lines[last]:match("^(.-)%s*(}[^}]*)$")
  if head and head ~= "" then
    text = put(text, last, last, { head, outer .. closing })
    last = last + 1
  end
  return insert(text, last - 1, code:gsub("^(%s*)function ", "%1"):gsub("^(%s*async )function ", "%1"), margin, 1)
end

---@param path string
---@param text string
---@param code string
---@param parent? string
---@return string
local function add_definition(path, text, code, parent)
  local family, grammar = imports.family(path)
  local lines, outline = endings.split(text), family and space.code.outline(text, grammar) or {}
  local after, class = end_of_definitions(lines, family, outline), nil
  for _, definition in ipairs(parent and outline or {}) do
    if definition.name == parent then
      class = class or definition
    elseif definition.parent == parent and definition.kind ~= "variable" and lines[definition.line]:find("^%S") then
      -- Go and Lua write a method at the top level, best below the type's others.
      after, class = definition.last_line, class or definition
    end
  end
  if parent and family == "rust" and not code:find("^%s*impl%f[^%w_]") then
    local block = rust_block(lines, parent)
    if block then
      return add_to_class(text, block, code, true)
    end
    code = ("impl %s {\n%s\n}"):format(
      parent,
      table.concat(margins.fit(code, margins.step(lines) or "    ", lines), "\n")
    )
  end
  if parent and not class then
    error(("%s has no class %s. outline_file shows what it has."):format(path, parent), 0)
  elseif class and class.kind ~= "function" and (family == "python" or family == "javascript") then
    return add_to_class(text, class, code, family == "javascript")
  end
  return insert(text, after, code, "", family == "python" and 2 or 1)
end

---Adds a definition at the end of the class `parent`, or else at the top level, above a `__main__` guard or the closing
---exports. Imports at the top of `code` join the file's own. Raises an error if there is no such class.
---@param path string
---@param text string
---@param code string
---@param parent? string
---@return string
function splice.add(path, text, code, parent)
  local rest, statements = splice.split_imports(path, code)
  for _, statement in ipairs(statements) do
    text = imports.add(path, text, statement)
  end
  return rest:find("%S") and add_definition(path, text, rest, parent) or text
end

return splice
