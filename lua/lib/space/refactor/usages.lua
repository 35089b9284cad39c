-- Reads the files that hold a name: each use of it with its scope, import and object, and the things that it defines.

local endings = require("space.endings")
local imports = require("space.imports")
local project = require("space.project")
local symbols = require("space.symbols")
local targets = require("space.refactor.targets")

local usages = {}

local MAX_FILE_BYTES = 1000000
-- The ways to name the object that a method is called on.
local SELF = { self = true, this = true, cls = true, Self = true, super = true, ["super()"] = true }
usages.SELF = SELF

---@class space.Usage: space.Identifier
---@field target? string The module that it is taken from, as `space.refactor.targets` writes it.
---@field exported? boolean It is a member of its file's own module, as in `exports.name`.
---@field definition? space.Definition
---@field within? space.Definition The innermost function or type around it.
---@field owner? string The type that it is a member of, where the text shows that.
---@field of_module? boolean Its object is a module, or something that the file doesn't declare.

---@class space.UsageFile
---@field path string
---@field text string
---@field lines string[]
---@field family? string Nil for a file that was not parsed.
---@field grammar string
---@field uses space.Usage[]
---@field wildcards string[] The targets from which it imports everything.
---@field defines? boolean It defines the name at its top level.

---@class space.Symbol
---@field kind "global"|"member"|"local"
---@field file space.UsageFile
---@field use space.Usage Where it is first defined.
---@field parent? string Its type, or a local's function.

---@param text string
---@param word? string
---@return boolean
function usages.has_word(text, word)
  return word ~= nil and text:find("%f[%w_$]" .. word:gsub("%p", "%%%0") .. "%f[^%w_$]") ~= nil
end

---The type that the code before a use last gave to its object, as in `cart = Cart()` and `cart: Cart`.
---@param file space.UsageFile
---@param use space.Usage
---@return string?
local function owner_of(file, use)
  local within, object = use.definition or use.within, use.object and use.object:gsub("%.prototype$", "")
  if use.definition and not object or not use.key and (not object or SELF[object]) then
    return within and (within ~= use.definition and within.kind:find("^[ct]") and within.name or within.parent)
  end
  local named = object and (object:match("^new (%u[%w_]*)%b()$") or object:match("(%u[%w_]*)%b()$"))
  local variable = object and object:match("[%a_][%w_]*$")
  if named or not variable or variable:find("^_?%u") or use.definition then
    return named or variable
  end
  for number = use.line, math.max(use.line - 200, 1), -1 do
    for _, form in ipairs({ " ?:?= new ", " ?:?= &?", ": &?", ": &mut ", " %*?" }) do
      local found = file.lines[number]:match("%f[%w_]" .. variable .. form .. "(%u[%w_]*)")
      if found then
        return found
      end
    end
  end
end

---Finds the module that a member is taken from, as in `util.name` and `require("./util").name`.
---@param file space.UsageFile
---@param use space.Usage
---@param imported table<string, space.Identifier|false> the last variable of each name: its import, or false
local function trace_object(file, use, imported)
  local required = use.object:match("^require%s*%(?%s*[\"']([^\"']+)[\"']%s*%)?$")
  local root, rest = use.object:match("^([%w_$]+)([%w_$.:]*)$")
  local import = root and imported[root]
  if required then
    use.target = targets.of_module(file.path, required)
  elseif import then
    local inner = (import.imported and "/" .. import.imported or "") .. rest:gsub("[.:]+", "/")
    use.target = targets.of_module(file.path, import.module) .. inner
  elseif file.family == "rust" and root and file.text:sub(use.first - 1, use.first - 1) == ":" then
    use.target = targets.of_module(file.path, use.object)
  elseif file.family == "go" and import == nil and rest == "" then
    use.target = root
  end
  use.of_module = use.target ~= nil and not (import and import.imported) or root ~= nil and import == nil
end

---@param file space.UsageFile
---@param name string
local function find_uses(file, name)
  local identifiers, imported, bindings = space.code.identifiers(file.text, file.grammar), {}, {}
  for _, identifier in ipairs(identifiers) do
    if identifier.binds and identifier.scope then
      local key = identifier.name .. " " .. identifier.scope
      bindings[key] = bindings[key] or identifier.module and identifier or false
    end
  end
  local outline = space.code.outline(file.text, file.grammar)
  local module = file.text:match("\nreturn ([%w_]+)%s*$") or file.text:match("\nmodule%.exports = ([%w_$]+);?%s*$")
  for _, use in ipairs(identifiers) do
    ---@cast use space.Usage
    if use.name == "*" then
      table.insert(file.wildcards, targets.of_module(file.path, use.module or ""))
    elseif use.name == name then
      for _, definition in ipairs(outline) do
        local previous = file.uses[#file.uses]
        if definition.name == name and definition.line == use.line and not (previous and previous.line == use.line) then
          use.definition = definition
        elseif definition.first_line <= use.line and use.line <= definition.last_line then
          use.within = definition.kind ~= "variable" and definition or use.within
        end
      end
      if use.module and use.imported == name then
        use.target = targets.of_module(file.path, use.module)
      elseif use.object then
        use.exported = use.object == "exports" or use.object == "module.exports" or use.object == module
        if not use.key and not use.exported and not SELF[use.object] then
          trace_object(file, use, imported)
        end
      end
      use.owner = use.member and owner_of(file, use) or nil
      table.insert(file.uses, use)
    elseif use.scope then
      imported[use.name] = bindings[use.name .. " " .. use.scope]
    end
  end
end

---Reads a file, and the identifiers in it that are `name`.
---@param path string
---@param name string
---@return space.UsageFile
function usages.read(path, name)
  local family, grammar = imports.family(path)
  local text = project.read(path) or ""
  local file = { path = path, text = text, grammar = grammar, uses = {}, wildcards = {}, lines = {} }
  if not family or #text > MAX_FILE_BYTES then
    return file
  end
  file.family, file.lines = family, endings.split(text)
  find_uses(file, name)
  local is_exported, is_imported = false, false
  for index, use in ipairs(file.uses) do
    -- `const name = util.name` imports it, and `exports.name = util.name` passes it on.
    local value = file.uses[index + 1]
    local is_copy = value and value.target and text:sub(use.last + 1, value.first - 1):find("^ ?[=:] ?[^%s,]+$")
    if is_copy and (use.binds or use.exported) and text:find("^[;,]?\r?\n", value.last + 1) then
      use.target = value.target
    end
    file.defines = file.defines or use.binds and use.scope == 0 and not use.target and not use.module
    is_exported = is_exported or use.exported or false
    is_imported = is_imported or use.target ~= nil
  end
  file.defines = file.defines or is_exported and not is_imported
  return file
end

---Reads each file that holds `word`.
---@param word string
---@param name string the identifiers to find in them
---@return space.UsageFile[]
function usages.search(word, name)
  local by_file, partial = symbols.mentions(word)
  if partial then
    error(("%s is in over 1,000 files or on over 50,000 lines, too many to follow."):format(word), 0)
  end
  local files = {}
  for index, hits in ipairs(by_file) do
    files[index] = usages.read(hits[1].path, name)
  end
  return files
end

---The things of that name which the files define.
---@param files space.UsageFile[]
---@return space.Symbol[]
function usages.symbols(files)
  local found = {}
  for _, file in ipairs(files) do
    local seen = {}
    for _, use in ipairs(file.uses) do
      local is_assigned = SELF[use.object] and file.text:find("^ *[=:][^=:]", use.last + 1)
      local symbol, key
      if file.defines and (use.exported or use.binds and use.scope == 0 and not use.target) then
        symbol, key = { kind = "global" }, "global"
      elseif use.binds and use.scope and not use.target then
        symbol, key = { kind = "local", parent = use.within and use.within.name }, use.scope
      elseif use.member and not use.exported and (use.definition or is_assigned) then
        symbol, key = { kind = "member", parent = use.owner }, "." .. (use.owner or "")
      end
      if symbol and key and not seen[key] then
        seen[key], symbol.file, symbol.use = true, file, use
        table.insert(found, symbol)
      end
    end
  end
  return found
end

return usages
