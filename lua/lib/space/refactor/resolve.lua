-- Tells apart the things that share a name: which of them a caller means, and which of them each use means.
--
-- A variable follows its scope and imports. Types are not known, so a member follows what is written of its object.

local lists = require("space.lists")
local output = require("space.output")
local project = require("space.project")
local targets = require("space.refactor.targets")
local usages = require("space.refactor.usages")

local resolve = {}

local MAX_REEXPORTS = 5
local MAX_LISTED = 10
-- The languages' own types have these members, so an object of unknown type may be one of those.
local STANDARD_MEMBERS = [[ add append apply bind call clear clone close concat contains copy count decode delete encode
 extend filter find flush format get has includes index insert is_empty items iter join keys len length lower map match
 message name new next open pop push read remove replace reverse set size slice sort split strip test then to_string
 toString trim update upper values write Close Error Len Read String Write ]]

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
    ---@type integer|false|nil
    local depth = other.uses[1] and targets.depth(target, other.path)
    if file.family == "go" then
      depth = other.defines and other.text:match("%f[%w]package ([%w_]+)") == target and 0
    elseif is_declaration(other) and targets.depth(target, other.path) ~= 0 then
      depth = nil
    end
    if depth and (other.defines or depth == 0) and (other ~= file or file.family == "rust" and other.defines) then
      -- Of two files that fit a name, Python takes the one beside the importer. A package passes on the names of its
      -- own files sooner than those of a package inside it.
      local is_beside = depth == 0 and project.folder(other.path) == project.folder(file.path)
      local is_package = depth > 0 and targets.of_file(other.path) == project.folder("/" .. other.path)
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
  elseif (hops or 0) >= MAX_REEXPORTS then
    return nil
  end
  for _, use in ipairs(best.uses) do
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
    if file.defines and not is_declaration(file) then
      definers = definers + 1
    end
  end
  -- A declaration describes the file beside it, or else the only definition that there is.
  for _, file in ipairs(files) do
    local is_beside = targets.of_file(file.path) == targets.of_file(symbol.file.path)
    homes[file] = file.defines and (is_beside or definers == 1)
  end
  for _, file in ipairs(files) do
    local scopes, taken, is_bound, passes_on = {}, {}, false, false
    for _, use in ipairs(file.uses) do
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
    scopes[0] = scopes[0] or homes[file] or not is_bound and sees_unimported(files, file, symbol)
    for _, use in ipairs(file.uses) do
      local is_own = use.exported or file == symbol.file and symbol.use.member and usages.SELF[use.object]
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
      if use.owner and (use.definition or usages.SELF[use.object]) then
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
  local module = targets.of_file(symbol.file.path):match("[^/]+$")
  for _, file in ipairs(files) do
    local is_near = not next(namesakes)
      or file == symbol.file
      or not namesakes[file] and usages.has_word(file.text, module)
    for _, use in ipairs(is_near and file.uses or {}) do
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
function resolve.meaning(files, symbol)
  local meant = {}
  -- Only files that can import one another share a symbol.
  local family = lists.filter(files, function(file)
    return file.family == symbol.file.family
  end)
  if symbol.kind == "global" then
    follow_global(family, symbol, meant)
  elseif symbol.kind == "member" then
    follow_member(family, symbol, meant)
  else
    for _, use in ipairs(symbol.file.uses) do
      if use.scope == symbol.use.scope then
        meant[use] = { variable = true }
      end
    end
  end
  return meant
end

---The symbols that fit what the caller said. A local counts only where it is pointed at, or nothing else fits.
---@param sources space.UsageFile[]
---@param where { parent?: string, path?: string, line?: integer }
---@return space.Symbol[]
function resolve.candidates(sources, where)
  local found = lists.filter(usages.symbols(sources), function(symbol)
    local module = targets.of_file(symbol.file.path):match("[^/]*$")
    return not where.parent or where.parent == (symbol.kind == "global" and module or symbol.parent)
  end)
  local here = lists.filter(found, function(symbol)
    local is_within = not where.path or (symbol.file.path .. "/"):sub(1, #where.path + 1) == where.path .. "/"
    return is_within and (not where.line or where.line == symbol.use.line)
  end)
  local used_here = not here[1]
    and lists.filter(found, function(symbol)
      local meant = resolve.meaning(sources, symbol)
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
  local first = outer[1] and resolve.meaning(sources, outer[1])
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
function resolve.choose(name, where)
  -- A local needs no search of the project, where its name may be too common to follow.
  local sources = { where.path and usages.read(where.path, name) }
  local found = resolve.candidates(sources, where)
  if not (found[1] and found[1].kind == "local" and (where.line or where.parent)) then
    sources = usages.search(name, name)
    found = resolve.candidates(sources, where)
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

return resolve
