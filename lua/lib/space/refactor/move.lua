-- Works out the move of top-level definitions to another file, for Python, JavaScript and TypeScript.

local endings = require("space.endings")
local files = require("space.files")
local imports = require("space.imports")
local splice = require("space.code.splice")
local symbols = require("space.symbols")
local targets = require("space.refactor.targets")

local move = {}

---@alias space.Range { name: string, line: integer, first: integer, last: integer }

---@param ranges { first: integer, last: integer }[]
---@param line integer
---@return any # the range that has the line
local function range_at(ranges, line)
  for _, range in ipairs(ranges) do
    if range.first <= line and line <= range.last then
      return range
    end
  end
end

---The lines of the named definitions with their comments, in the file's order.
---@param path string
---@param text string
---@param wanted table<string, boolean>
---@return space.Range[]
local function find(path, text, wanted)
  local ranges, found, lines = {}, {}, endings.split(text)
  for _, definition in ipairs(space.code.outline(text, select(2, imports.family(path)))) do
    if wanted[definition.name] and not definition.parent and lines[definition.first_line]:find("^%S") then
      local first, last = symbols.comment_start(lines, definition.first_line), definition.last_line
      local is_type = lines[definition.line]:find("%f[%w]interface ") or lines[definition.line]:find("%f[%w]type .*=")
      local name = definition.kind == "type" and is_type and path:find("ts.?$") and "type " .. definition.name
      found[definition.name] = true
      table.insert(ranges, { name = name or definition.name, line = definition.line, first = first, last = last })
    end
  end
  for name in pairs(wanted) do
    if not found[name] then
      error(("%s has no top-level definition %s. outline_file shows what it has."):format(path, name), 0)
    end
  end
  return ranges
end

---What the moved lines need from the rest of their file.
---@param path string
---@param text string
---@param ranges space.Range[]
---@param wanted table<string, boolean>
---@return table<string, boolean> needed the names that they use
---@return space.Import[] statements the imports that give them
local function needs(path, text, ranges, wanted)
  local identifiers = space.code.identifiers(text, select(2, imports.family(path)))
  local all, needed, statements, staying = imports.statements(path, (endings.split(text))), { ["*"] = true }, {}, {}
  for _, identifier in ipairs(identifiers) do
    if identifier.scope == 0 and range_at(ranges, identifier.line) or identifier.module == "__future__" then
      needed[identifier.name] = true
    end
  end
  for _, identifier in ipairs(identifiers) do
    local name, line, after = identifier.name, identifier.line, text:sub(identifier.last + 1, identifier.last + 4)
    local is_set = identifier.binds or after:find("^ ?[-+*/]?=[^=>]") or after:find("^%+%+")
    local statement, is_moved = range_at(all, line), range_at(ranges, line)
    if is_set and identifier.scope == 0 and needed[name] and not (is_moved and wanted[name]) then
      if not statement then
        table.insert(staying, ("%s (line %d)"):format(name, line))
      elseif statement ~= statements[#statements] then
        table.insert(statements, statement)
      end
    end
  end
  if staying[1] then
    local message = "Nothing was moved: the code needs %s as %s sets it, and the two files would import each other. "
      .. "Move them together, with commas between the names."
    error(message:format(table.concat(staying, ", "), path), 0)
  end
  return needed, statements
end

---Fails if the destination gives a needed name another meaning, or imports the file that is about to import it.
---@param path string
---@param to string
---@param text string the destination's
---@param wanted table<string, boolean>
---@param needed table<string, boolean>
---@param carried string the imports that go along
local function check_destination(path, to, text, wanted, needed, carried)
  local grammar, modules = select(2, imports.family(to)), {}
  for _, identifier in ipairs(space.code.identifiers(carried, grammar)) do
    modules[identifier.name] = identifier.binds and (identifier.module or identifier.object) or modules[identifier.name]
  end
  for _, identifier in ipairs(space.code.identifiers(text, grammar)) do
    local name, own = identifier.name, identifier.module or identifier.object
    local module = identifier.module or own and own:match("^require%([\"'](.-)[\"']")
    local differs = wanted[name]
      or needed[name] and modules[name] and (own or ""):gsub('"', "'") ~= modules[name]:gsub('"', "'")
    if module and identifier.scope == 0 and targets.depth(targets.of_module(to, module), path) == 0 then
      error(("Nothing was moved: %s imports %s, so the two would import each other."):format(to, path), 0)
    elseif identifier.binds and identifier.scope == 0 and name ~= "*" and differs then
      error(("Nothing was moved: %s already has another %s, at line %d."):format(to, name, identifier.line), 0)
    end
  end
end

---The text without the ranges and the gap after each. What was exported stays so.
---@param text string
---@param ranges space.Range[]
---@return string
local function without(text, ranges)
  for index = #ranges, 1, -1 do
    local range, lines = ranges[index], endings.split(text)
    local first, last, head = range.first, range.last, lines[range.line]
    local export = head:find("^export default ") and "export default %s;" or head:find("^export ") and "export { %s };"
    while not export and lines[last + 1] == "" do
      last = last + 1
    end
    while not export and last == #lines and lines[first - 1] == "" do
      first = first - 1
    end
    text = splice.replace(text, first, last, export and export:format(range.name) or "")
  end
  return text
end

---@param text string a CommonJS module's
---@param names string
---@return string
local function with_exports(text, names)
  local exports = ("module.exports = { %s };\n"):format(names)
  if text:find("%f[%w]exports%f[ .]") then
    exports = names:gsub("([^, ]+),? ?", "module.exports.%1 = %1;\n")
  end
  return text .. endings.adopt("\n" .. exports, "", endings.usual(text))
end

---The steps for `edit.save`, and a report. An error says what is in the way.
---@param path string
---@param names string one name, or several with commas between them
---@param to string
---@return space.Step[]
---@return string report
function move.plan(path, names, to)
  local text, was, family = files.read(path), files.read_if_there(to), imports.family(path)
  path = files.existing(path).path
  to = was and files.existing(to).path or to:gsub("^%./", "")
  if family ~= "python" and family ~= "javascript" then
    error("Only Python, JavaScript and TypeScript definitions can be moved. Use write_file and edit_file.", 0)
  elseif to == path or imports.family(to) ~= family or to:find("^/") or to:find("%.%./") then
    error(("destination must be another file in the language of %s, named from the project's root."):format(path), 0)
  end
  local wanted, list, carried = {}, {}, {}
  for item in names:gmatch("[^,]*") do
    wanted[symbols.split(item)] = true
  end
  local lines, ranges = endings.split(text), find(path, text, wanted)
  local needed, statements = needs(path, text, ranges, wanted)
  for _, statement in ipairs(statements) do
    local module = statement.text:match("^from (%S+)") or statement.text:match("[\"'](.-)[\"']")
    if not (module and targets.depth(targets.of_module(path, module), to) == 0) then
      table.insert(carried, targets.carry_import(statement.text, needed, path, to))
    end
  end
  check_destination(path, to, was or "", wanted, needed, table.concat(carried, "\n"))
  local is_module = family == "javascript" and (("\n" .. text):find("\n[ie][mx]port ") or path:find("%.m?tsx?$")) ~= nil
  local moved = splice.add(to, was or text:match("^.use strict.;?\r?\n") or "", table.concat(carried, "\n"))
  for _, range in ipairs(ranges) do
    if is_module then
      lines[range.line] = "export " .. lines[range.line]:gsub("^export ", ""):gsub("^default ", "")
    end
    moved = splice.add(to, moved, table.concat(lines, "\n", range.first, range.last))
    if range.name ~= list[#list] then
      table.insert(list, range.name)
    end
  end
  names = table.concat(list, ", ")
  if family == "javascript" and not is_module then
    moved = with_exports(moved, names)
  end
  local rest = imports.add(path, without(text, ranges), targets.write_import(path, text, to, names, is_module))
  local report = ("Moved %s to %s. %s now imports from there, so other files need no change."):format(names, to, path)
  local new_text = was and moved or endings.adopt(moved, "", endings.usual(text))
  return { { path = to, text = new_text, was = was }, { path = path, text = rest, was = text } }, report
end

return move
