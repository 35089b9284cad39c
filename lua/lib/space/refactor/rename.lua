-- Works out a rename: the identifiers that mean one symbol, and the comments and docs that speak of it.

local files = require("space.files")
local lsp = require("space.lsp")
local mentions = require("space.refactor.mentions")
local output = require("space.output")
local project = require("space.project")
local quality = require("space.quality")
local resolve = require("space.refactor.resolve")
local symbols = require("space.symbols")
local usages = require("space.refactor.usages")

local rename = {}

local MAX_LISTED = 10
local TAKEN = "%s is already in use at %s:%d, so nothing was renamed. Choose another name."
-- The grammars take most of these for a name wherever one fits.
local KEYWORDS = {
  python = [[False None True and as assert async await break class continue def del elif else except finally for from
    global if import in is lambda nonlocal not or pass raise return try while with yield]],
  javascript = [[await break case catch class const continue debugger default delete do else enum export extends false
    finally for function if import in instanceof let new null return super switch this throw true try typeof var void
    while with yield]],
  rust = [[Self as async await break const continue crate dyn else enum extern false fn for if impl in let loop match
    mod move mut pub ref return self static struct super trait true type unsafe use where while]],
  go = [[break case chan const continue default defer else fallthrough for func go goto if import interface map
    package range return select struct switch type var]],
  lua = [[and break do else elseif end false for function goto if in local nil not or repeat return then true until
    while]],
}
local REPORTS = {
  { "code", "Renamed in code" },
  { "guessed", "Renamed by name alone, as the object's type is unknown" },
  { "prose", "Renamed in comments and docs" },
  { "other", "Left, as something else of that name or of an unknown type" },
  { "text", "Left in strings, prose and other files" },
}

---The files that a local is renamed in. A Python parameter is also named by the calls that pass it as a keyword.
---@param symbol space.Symbol
---@param meant table<space.Usage, space.Meaning> gains those keywords
---@return space.UsageFile[]
local function files_of_local(symbol, meant)
  local home, within = symbol.file, symbol.use.within
  local signature = within and table.concat(home.lines, "\n", within.line, within.last_line):match("%b()") or ""
  if not within or home.family ~= "python" or not usages.has_word(signature, symbol.use.name) then
    return { home }
  end
  local callee, parent = within.name, within.parent
  if callee == "__init__" and parent then
    callee, parent = parent, nil
  end
  local callers, found = usages.search(callee, callee), { home }
  local called = resolve.candidates(callers, { path = home.path, parent = parent })[1]
  local calls = called and resolve.meaning(callers, called) or {}
  for _, caller in ipairs(callers) do
    local file = caller.path == home.path and home or usages.read(caller.path, symbol.use.name)
    for _, call in ipairs(caller.uses) do
      local last = calls[call] and select(2, file.text:find("^%b()", call.last + 1)) or 0
      for _, use in ipairs(file.uses) do
        if use.key and use.first > call.last and use.last < last and usages.has_word(use.object or "", callee) then
          meant[use] = { member = true }
          if file ~= home and file ~= found[#found] then
            table.insert(found, file)
          end
        end
      end
    end
  end
  return found
end

---Adds the members whose objects only a language server knows the type of.
---@param symbol space.Symbol
---@param sources space.UsageFile[]
---@param meant table<space.Usage, space.Meaning>
local function add_typed_members(symbol, sources, meant)
  local places = lsp.find("references", symbol.file.path, symbol.use.name, symbol.use.line)
  if not places then
    return
  end
  local is_confirmed = {}
  for _, place in ipairs(places) do
    is_confirmed[("%s:%d:%d"):format(place.path, place.line, place.character)] = true
  end
  for _, file in ipairs(sources) do
    for _, use in ipairs(file.uses) do
      if use.member and is_confirmed[("%s:%d:%d"):format(file.path, use.line, lsp.character(file.text, use))] then
        meant[use] = { member = true }
      end
    end
  end
end

---Fails if the new name is taken: by a member of the same type, or by a variable that would hide it or be hidden by it.
---@param file space.UsageFile
---@param meant table<space.Usage, space.Meaning>
---@param new string
local function check_clash(file, meant, new)
  local text, scopes, owners = file.text, {}, {}
  for index = #file.uses, 1, -1 do
    local use = file.uses[index]
    if meant[use] then
      text = meant[use].variable and text:sub(1, use.first - 1) .. new .. text:sub(use.last + 1) or text
      scopes[meant[use].variable and use.scope or "none"] = true
      owners[meant[use].member and (use.exported and "exports" or use.owner) or "none"] = true
    end
  end
  if not next(scopes) or not usages.has_word(file.text, new) then
    return
  end
  local line
  for _, use in ipairs(usages.read(file.path, new).uses) do
    line = line or (scopes[use.scope or -1] or owners[use.exported and "exports" or use.owner or -1]) and use.line
  end
  local after = space.code.identifiers(text, file.grammar)
  for index, before in ipairs(space.code.identifiers(file.text, file.grammar)) do
    line = line or after[index] and after[index].scope ~= before.scope and before.line
  end
  if line then
    error(TAKEN:format(new, file.path, line), 0)
  end
end

---The file's new text. Each mention joins the `places` of its kind.
---@param file space.UsageFile
---@param job { symbol: space.Symbol, new: string, meant: table, is_unique: boolean, places: table }
---@return string
local function rewrite(file, job)
  local old, new, meant = job.symbol.use.name, job.new, job.meant
  local use_at, has_variable, line = {}, false, 1
  local follows = mentions.in_prose(file, job.symbol, job.is_unique)
  for _, use in ipairs(file.uses) do
    use_at[use.first] = use
    has_variable = has_variable or use.scope == 0 and meant[use] ~= nil
  end
  local pieces, copied = {}, 0
  for _, first in ipairs(mentions.find(file.text, old)) do
    local use, kind, written = use_at[first], "text", old
    local passed = file.text:sub(copied + 1, first - 1)
    line = line + select(2, passed:gsub("\n", ""))
    if use and meant[use] then
      kind, written = meant[use].guessed and "guessed" or "code", new
      -- `{ name }` is a key and a variable at once, and only one of them may be meant.
      if use.member and use.scope and not (meant[use].member and meant[use].variable) then
        written = meant[use].member and new .. ": " .. old or old .. ": " .. new
      end
    elseif use then
      kind = "other"
    elseif mentions.in_string(file, job.symbol, first, has_variable) then
      kind, written = "code", new
    elseif follows(first, first + #old - 1, line) then
      kind, written = "prose", new
    end
    job.places[kind] = job.places[kind] or {}
    table.insert(job.places[kind], { path = file.path, line = line })
    table.insert(pieces, passed .. written)
    copied = first + #old - 1
  end
  return table.concat(pieces) .. file.text:sub(copied + 1)
end

---Such as `a.py:1,7 b.py:2`, with up to `MAX_LISTED` files and as many lines of each.
---@param places { path: string, line: integer }[] by path and line
---@return string
local function list_places(places)
  local text, previous, paths, lines, left_out = "", {}, 0, 0, 0
  for _, place in ipairs(places) do
    if place.path ~= previous.path then
      paths, lines = paths + 1, 0
    end
    if paths > MAX_LISTED or lines == MAX_LISTED then
      left_out = left_out + 1
    elseif lines == 0 or place.line ~= previous.line then
      text = text .. (lines == 0 and " " .. place.path .. ":" or ",") .. place.line
      lines = lines + 1
    end
    previous = place
  end
  return text:sub(2) .. (left_out > 0 and (" and %d more"):format(left_out) or "")
end

---The steps for `edit.save`, and a report of what they change and leave. An error says what is in the way.
---@param name string such as `total` or `Cart.total`
---@param new string
---@param path? string a file that defines or uses it
---@param line? integer
---@return space.Step[]
---@return string report
function rename.plan(name, new, path, line)
  local old, parent = symbols.split(name)
  new = parent and new:match("^" .. parent:gsub("%p", "%%%0") .. "[.:]+(.*)") or new
  if not new:find("^[%a_$\128-\255][%w_$\128-\255]*$") or new == old then
    error(("new_name must be one identifier other than %s, not %q."):format(old, new), 0)
  end
  path = files.existing(path or "").path:match("^%.?[^.].*")
  local symbol, sources = resolve.choose(old, { parent = parent, path = path, line = line })
  local is_property = symbol.kind == "member" and symbol.file.family == "javascript"
  if not is_property and usages.has_word(KEYWORDS[symbol.file.family], new) then
    error(("%s is a keyword, so nothing was renamed. Choose another name."):format(new), 0)
  end
  -- The files of a Go package share their names.
  if symbol.file.family == "go" and symbol.kind ~= "local" then
    local package = project.folder(symbol.file.path)
    for _, hit in ipairs(symbols.definitions(new, package).hits) do
      if project.folder(hit.path) == package and hit.definition.parent == symbol.parent then
        error(TAKEN:format(new, hit.path, hit.line), 0)
      end
    end
  end
  local job = { symbol = symbol, new = new, meant = resolve.meaning(sources, symbol), places = {} }
  if symbol.kind == "member" then
    add_typed_members(symbol, sources, job.meant)
  end
  job.is_unique = symbol.kind ~= "local" and #resolve.candidates(sources, {}) == 1
  local steps = {}
  for _, file in ipairs(symbol.kind == "local" and files_of_local(symbol, job.meant) or sources) do
    check_clash(file, job.meant, new)
    local text = rewrite(file, job)
    if text ~= file.text then
      if quality.syntax(file.path, text) and not quality.syntax(file.path, file.text) then
        error(("%s can't be a name in %s, so nothing was renamed."):format(new, file.path), 0)
      end
      table.insert(steps, { path = file.path, text = text, was = file.text })
    end
  end
  local report = { ("Renamed %s to %s in %s."):format(old, new, output.count(#steps, "file")) }
  for _, entry in ipairs(REPORTS) do
    if job.places[entry[1]] then
      table.insert(report, entry[2] .. ": " .. list_places(job.places[entry[1]]))
    end
  end
  return steps, table.concat(report, "\n")
end

return rename
