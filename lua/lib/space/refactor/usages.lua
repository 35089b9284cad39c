-- Tells apart the things that share a name: which are defined, and which of them each identifier means.
--
-- A variable follows its scope and imports. Types are not known, so a member follows what is written of its object.

local endings = require("space.endings")
local imports = require("space.imports")
local lists = require("space.lists")
local output = require("space.output")
local project = require("space.project")
local symbols = require("space.symbols")

local usages = {}

local MAX_FILE_BYTES = 1000000
local MAX_REEXPORTS = 5
local MAX_LISTED = 10
local SELF = { self = true, this = true, cls = true, Self = true, super = true, ["super()"] = true }
-- The languages' own types have these members, so an object of unknown type may be one of those.
local STANDARD_MEMBERS = [[ add append apply bind call clear clone close concat contains copy count decode delete encode
 extend filter find flush format get has includes index insert is_empty items iter join keys len length lower map match
 message name new next open pop push read remove replace reverse set size slice sort split strip test then to_string
 toString trim update upper values write Close Error Len Read String Write ]]

---@class space.Usage: space.Identifier
---@field target? string The module that it is taken from, as `space.imports` writes it.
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
    use.target = imports.target(file.path, required)
  elseif import then
    local inner = (import.imported and "/" .. import.imported or "") .. rest:gsub("[.:]+", "/")
    use.target = imports.target(file.path, import.module) .. inner
  elseif file.family == "rust" and root and file.text:sub(use.first - 1, use.first - 1) == ":" then
    use.target = imports.target(file.path, use.object)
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
      table.insert(file.wildcards, imports.target(file.path, use.module or ""))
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
        use.target = imports.target(file.path, use.module)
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

---@param file space.UsageFile
---@return boolean # whether it only gives the types of code that is elsewhere
local function is_declaration(file)
  return (file.path:find("%.d%.[cm]?ts$") or file.path:find("%.pyi$")) ~= nil
end

---The file whose definition `file` gets from a target: the target itself, what that imports, or a file below it.
---@param files space.UsageFile[]
---@param file space.UsageFile
---@param target string
---@param hops? integer
---@return space.UsageFile?
local function origin(files, file, target, hops)
  local best, best_cost = nil, math.huge
  for _, other in ipairs(files) do
    local depth = other.family == file.family and other.uses[1] and imports.depth(target, other.path)
    if file.family == "go" then
      depth = other.defines and other.text:match("%f[%w]package ([%w_]+)") == target and 0
    elseif is_declaration(other) and imports.depth(target, other.path) ~= 0 then
      depth = nil
    end
    if depth and (other.defines or depth == 0) and (other ~= file or file.family == "rust" and other.defines) then
      -- Of two files that fit a name, Python takes the one beside the importer. A package passes on the names of its
      -- own files sooner than those of a package inside it.
      local is_beside = depth == 0 and project.folder(other.path) == project.folder(file.path)
      local is_package = depth > 0 and imports.stem(other.path) == project.folder("/" .. other.path)
      local cost = 3 * depth + (is_beside and 0 or 1) + ((is_package or is_declaration(other)) and 1 or 0)
      if cost <= best_cost then
        -- A tie is not guessed at.
        best = cost < best_cost and other or nil
        best_cost = cost
      end
    end
  end
  if not best or best.defines then
    return best
  end
  for _, use in ipairs((hops or 0) < MAX_REEXPORTS and best.uses or {}) do
    if use.target then
      return origin(files, best, use.target, (hops or 0) + 1)
    end
  end
end

---Whether a file sees the top level of `home` without importing the name itself.
---@param files space.UsageFile[]
---@param file space.UsageFile
---@param symbol space.Symbol
---@return boolean
local function sees_unimported(files, file, symbol)
  local home = symbol.file
  for _, target in ipairs(file.wildcards) do
    if origin(files, file, target) == home then
      return true
    end
  end
  if file.family == "go" then
    return project.folder(file.path) == project.folder(home.path)
  elseif file.family == "lua" then
    return not symbol.use.member and not home.lines[symbol.use.line]:find("^local ")
  end
  -- The scripts of a web page share their globals.
  local text = "\n" .. home.text
  return file.family == "javascript" and not (text:find("export") or text:find("\nimport ") or text:find("require%("))
end

---@alias space.Meaning { variable?: boolean, member?: boolean, guessed?: boolean }

---@param files space.UsageFile[]
---@param symbol space.Symbol
---@param meant table<space.Usage, space.Meaning>
local function follow_global(files, symbol, meant)
  local homes, definers = {}, 0
  for _, file in ipairs(files) do
    if file.defines and file.family == symbol.file.family and not is_declaration(file) then
      definers = definers + 1
    end
  end
  -- A declaration describes the file beside it, or else the only definition that there is.
  for _, file in ipairs(files) do
    local is_beside = imports.stem(file.path) == imports.stem(symbol.file.path)
    homes[file] = file.defines and file.family == symbol.file.family and (is_beside or definers == 1)
  end
  for _, file in ipairs(files) do
    local scopes, taken, is_bound, passes_on = {}, {}, false, false
    for _, use in ipairs(file.family == symbol.file.family and file.uses or {}) do
      taken[use] = use.target and homes[origin(files, file, use.target) or false]
      if taken[use] and use.exported then
        passes_on = true
      end
      if use.binds and use.scope == 0 then
        is_bound = true
      end
      if taken[use] and use.binds and use.scope then
        scopes[use.scope] = true
      end
    end
    if file.family == symbol.file.family then
      scopes[0] = scopes[0] or homes[file] or not is_bound and sees_unimported(files, file, symbol)
    end
    for _, use in ipairs(file.uses) do
      local is_own = use.exported or file == symbol.file and symbol.use.member and SELF[use.object]
      local variable, member = scopes[use.scope or -1], taken[use] or is_own and (scopes[0] or passes_on)
      if variable or member then
        meant[use] = { variable = variable, member = member }
      end
    end
  end
end

---The line that opens the class or the `impl` around a use.
---@param file space.UsageFile
---@param use space.Usage
---@return string
local function header_of(file, use)
  local start = (use.definition or use.within or use).line
  local margin = #file.lines[start]:match("^%s*")
  for number = start - 1, 1, -1 do
    if file.lines[number]:find("^%s*%a") and #file.lines[number]:match("^%s*") < margin then
      return file.lines[number]
    end
  end
  return ""
end

---The types whose member of this name is the symbol: its own, and those that extend or implement one another.
---@param files space.UsageFile[]
---@param symbol space.Symbol
---@return table<string, boolean>
local function related_types(files, symbol)
  local headers, related, waiting = {}, {}, { symbol.parent }
  for _, file in ipairs(files) do
    for _, use in ipairs(file.uses) do
      if use.owner and (use.definition or SELF[use.object]) and file.family == symbol.file.family then
        headers[use.owner] = (headers[use.owner] or "") .. "\n" .. header_of(file, use)
      end
    end
  end
  while waiting[1] do
    local name = table.remove(waiting)
    related[name] = true
    for other, header in pairs(headers) do
      local own = headers[name] or ""
      -- Go's types never say which interface they implement.
      local is_implicit = symbol.file.family == "go" and (header .. own):find(" interface {")
      if not related[other] and (is_implicit or usages.has_word(header, name) or usages.has_word(own, other)) then
        table.insert(waiting, other)
      end
    end
  end
  return related
end

---@param files space.UsageFile[]
---@param symbol space.Symbol
---@param meant table<space.Usage, space.Meaning>
local function follow_member(files, symbol, meant)
  local related = related_types(files, symbol)
  local is_unique = not STANDARD_MEMBERS:find("%s" .. symbol.use.name .. "%s")
  local namesakes = {}
  for _, other in ipairs(usages.symbols(files)) do
    if other.kind == "member" and other.use ~= symbol.use then
      -- Rust spreads one type's methods over files. Elsewhere, a second class of that name is another class.
      if
        other.parent == symbol.parent
        and not (is_declaration(other.file) or is_declaration(symbol.file))
        and symbol.file.family ~= "rust"
      then
        namesakes[other.file] = true
      end
      is_unique = is_unique and related[other.parent] == true and not namesakes[other.file]
    end
  end
  local module = imports.stem(symbol.file.path):match("[^/]+$")
  for _, file in ipairs(files) do
    local is_near = not next(namesakes)
      or file == symbol.file
      or not namesakes[file] and usages.has_word(file.text, module)
    for _, use in ipairs(is_near and file.family == symbol.file.family and file.uses or {}) do
      if use == symbol.use or use.member and related[use.owner] then
        meant[use] = { member = true }
      elseif is_unique and use.member and not (use.key or use.of_module or use.exported) then
        meant[use] = { member = true, guessed = true }
      end
    end
  end
end

---The uses that mean the symbol. `guessed` marks a member whose object is of an unknown type.
---@param files space.UsageFile[]
---@param symbol space.Symbol
---@return table<space.Usage, space.Meaning>
function usages.meaning(files, symbol)
  local meant = {}
  if symbol.kind == "global" then
    follow_global(files, symbol, meant)
  elseif symbol.kind == "member" then
    follow_member(files, symbol, meant)
  else
    for _, use in ipairs(symbol.file.uses) do
      meant[use] = use.scope == symbol.use.scope and { variable = true } or nil
    end
  end
  return meant
end

---The symbols that fit what the caller said. A local counts only where it is pointed at, or nothing else fits.
---@param sources space.UsageFile[]
---@param where { parent?: string, path?: string, line?: integer }
---@return space.Symbol[]
function usages.candidates(sources, where)
  local found = lists.filter(usages.symbols(sources), function(symbol)
    local module = imports.stem(symbol.file.path):match("[^/]*$")
    return not where.parent or where.parent == (symbol.kind == "global" and module or symbol.parent)
  end)
  local here = lists.filter(found, function(symbol)
    local is_within = not where.path or (symbol.file.path .. "/"):sub(1, #where.path + 1) == where.path .. "/"
    return is_within and (not where.line or where.line == symbol.use.line)
  end)
  local used_here = not here[1]
    and lists.filter(found, function(symbol)
      local meant = usages.meaning(sources, symbol)
      for _, file in ipairs(sources) do
        for _, use in ipairs(file.path == where.path and file.uses or {}) do
          if meant[use] and use.line == (where.line or use.line) then
            return true
          end
        end
      end
    end)
  found = used_here or here
  local outer = lists.filter(found, function(symbol)
    return symbol.kind ~= "local"
  end)
  -- An override, or a declaration of the same thing, is no second choice.
  local first = outer[1] and usages.meaning(sources, outer[1])
  return not first and found
    or lists.filter(outer, function(symbol)
      return symbol == outer[1] or not first[symbol.use]
    end)
end

---The one symbol that fits, and the files that were read to find it. An error lists the choices.
---@param name string
---@param where { parent?: string, path?: string, line?: integer }
---@return space.Symbol
---@return space.UsageFile[]
function usages.choose(name, where)
  -- A local needs no search of the project, where its name may be too common to follow.
  local sources = { where.path and usages.read(where.path, name) }
  local found = usages.candidates(sources, where)
  if not (found[1] and found[1].kind == "local" and (where.line or where.parent)) then
    sources = usages.search(name, name)
    found = usages.candidates(sources, where)
  end
  if #found == 1 then
    return found[1], sources
  end
  local lines = {}
  for index, symbol in ipairs(found[1] and found or usages.symbols(sources)) do
    lines[index] = ("%s:%d: %s"):format(
      symbol.file.path,
      symbol.use.line,
      output.trim(symbol.file.lines[symbol.use.line])
    )
  end
  if not lines[1] then
    error(("No code that can be parsed defines %s. Use grep_search, then edit_file or batch_edit."):format(name), 0)
  end
  local problem = found[1] and "Several things are named %s." or "No %s is there."
  error(problem:format(name) .. " Give the path and line of one of these:\n" .. output.first(lines, MAX_LISTED), 0)
end

return usages
