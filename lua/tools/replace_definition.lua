local edit = require("space.edit")
local endings = require("space.endings")
local files = require("space.files")
local imports = require("space.imports")
local output = require("space.output")
local quality = require("space.quality")
local splice = require("space.code.splice")
local symbols = require("space.symbols")

---The definitions of a name. Without a parent, one at the top level counts before methods.
---@param outline space.Definition[]
---@param name string
---@param parent? string
---@return space.Definition[]
local function named(outline, name, parent)
  local exact, members = {}, {}
  for _, definition in ipairs(outline) do
    if definition.name == name and definition.parent == parent then
      table.insert(exact, definition)
    elseif definition.name == name and not parent then
      table.insert(members, definition)
    end
  end
  return exact[1] and exact or members
end

---The comment, decorators and `export` of the old definition stay, unless the code brings its own.
---@param text string
---@param old space.Definition
---@param code string
---@return string
local function replace(text, old, code)
  local lines, opening = endings.split(text), code:match("%S[^\n]*")
  local first = old.line
  for _, line in ipairs(output.lines(code)) do
    if line:find("^%s*@") or line:find("^%s*#%[") then
      first = old.first_line
    elseif line:find("%S") and not symbols.is_comment(line) then
      break
    end
  end
  if symbols.is_comment(opening) and first == old.first_line then
    first = symbols.comment_start(lines, first)
  end
  local head = output.trim(lines[old.line])
  local visibility = head:match("^export default ") or head:match("^export ") or head:match("^pub%S* ")
  if visibility and opening:find("^%a") and not opening:find("^export ") and not opening:find("^pub[ (]") then
    code = code:gsub("^%s*", "%0" .. visibility, 1)
  end
  if lines[old.last_line]:find(",$") and not code:find(",%s*$") then
    code = code:gsub("%f[%s%z]%s*$", ",", 1)
  end
  return splice.replace(text, first, old.last_line, code)
end

---Code that isn't just the one definition shows in the outline: that is missing, or another is lost or there twice.
---@param before space.Definition[]
---@param after space.Definition[]
---@param own { name: string, parent?: string, line?: integer, last_line?: integer }
---@return string?
local function fault(before, after, own)
  if not named(after, own.name, own.parent)[1] then
    return "code does not define " .. own.name
  end
  local gained = {}
  local function key(definition)
    -- A class that was sent along with its method would land inside itself.
    return definition.name == own.parent and definition.name or (definition.parent or "") .. "." .. definition.name
  end
  for _, definition in ipairs(after) do
    gained[key(definition)] = (gained[key(definition)] or 0) + 1
  end
  for _, definition in ipairs(before) do
    gained[key(definition)] = (gained[key(definition)] or 0) - 1
  end
  for _, definition in ipairs(before) do
    local is_inside = own.line and own.line < definition.line and definition.line <= own.last_line
    if not is_inside and definition.parent ~= own.name and gained[key(definition)] ~= 0 then
      return "That would repeat or lose " .. definition.name
    end
  end
end

return {
  description = "Replace a whole function, class or Class.method by name, or add it.",
  risk = { "filesystem-write", "shell" },
  aliases = { "replace_function", "replace_symbol", "add_function", "add_definition" },
  body = "code",
  parameters = {
    { name = "path", type = "string", aliases = { "file", "filename" } },
    { name = "name", type = "string", aliases = { "symbol", "function" } },
    { name = "code", type = "string", list = "lines", aliases = { "content", "new_code", "new_text", "body" } },
    { name = "line", type = "integer", optional = true, rare = true },
  },
  ---@param args { path: string, name: string, code: string, line?: integer }
  run = function(args)
    local was, name, parent = files.read(args.path), symbols.split(args.name)
    local family, grammar = imports.family(args.path)
    local code, statements = splice.split_imports(args.path, args.code)
    if not family then
      return nil, ("There is no parser for code in %s. Use edit_file."):format(args.path)
    elseif not code:find("%S") then
      return nil, "code has no definition. Send all of it, or use edit_file to delete one."
    end
    local outline, lines = space.code.outline(was, grammar), endings.split(was)
    local found, old, places = named(outline, name, parent), nil, {}
    for index, definition in ipairs(found) do
      places[index] = ("%s:%d: %s"):format(args.path, definition.line, output.trim(lines[definition.line]))
      if not found[2] or args.line and definition.first_line <= args.line and args.line <= definition.last_line then
        old = definition
      end
    end
    if found[2] and not old then
      return nil, ("Several are named %s. Say which with `line`:\n%s"):format(name, output.first(places, 10))
    end
    local text = old and replace(was, old, code) or splice.add(args.path, was, code, parent)
    for _, statement in ipairs(statements) do
      text = imports.add(args.path, text, statement)
    end
    -- With a syntax error the outline means little, and saving reports that error.
    local problem = not quality.syntax(args.path, text)
      and fault(outline, space.code.outline(text, grammar), old or { name = name, parent = parent })
    if problem then
      return nil, ("%s, so nothing was changed. Send only %s, whole, or use edit_file."):format(problem, args.name)
    end
    local summary = old and ("Replaced %s at %s:%d"):format(args.name, args.path, old.first_line)
      or ("Added %s to %s, which had none."):format(args.name, args.path)
    return edit.save({ { path = args.path, text = text, was = was } }, summary)
  end,
}
