-- Renames an identifier or a file, or replaces a text, across the project. No model writes any of it.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local locate = require("space.guided.locate")
local request = require("space.guided.request")
local symbols = require("space.symbols")
local source = require("space.guided.source")
local words = require("space.guided.words")

local rename = {}

local MAX_MATCHES = 20000
local KINDS = "field|key|column|struct|class|method|function|variable|constant|type"
local DASHED = words.set("css scss less htm html vue svg")
local ACRONYMS = words.set("API CLI CSS CSV HTML JSON README SQL URL YAML")
local FILLER =
  words.set("the a an be it to in of all and as is from function method class variable constant file rename name")

---@param text string
---@return string[] # the files that hold it as a whole word
local function holders(text)
  local found, paths = space.fs.search(text, { literal = true, limit = MAX_MATCHES }), {}
  if found.total > #found.matches then
    error(("%s is on over %d lines, which is too many to change."):format(text, MAX_MATCHES), 0)
  end
  for _, match in ipairs(found.matches) do
    paths[#paths + 1] = match.path ~= paths[#paths] and match.text:find(words.whole(text)) and match.path or nil
  end
  return paths
end

---@param asked guided.Request
---@param part string of the request
---@return string[] # its words, those that look like identifiers first
local function candidates(asked, part)
  local likely, others = {}, {}
  for word in
    part
      :gsub("[%w_/-]+%.%w+", function(path)
        return (words.index(asked.files, path) or path:find("/") or path:find("%.%l%l?%l?$")) and ""
          or path:match("%w*$") and path:gsub(".*%.", "")
      end)
      :gmatch("[%a_][%w_]*")
  do
    local is_likely = words.index(asked.names, word) or word:find("^%u") and part:find("%w %W*" .. word)
    if not FILLER[word:lower()] then
      words.include(is_likely and likely or others, word)
    end
  end
  return table.move(others, 1, #others, #likely + 1, likely)
end

---@param asked guided.Request
---@param text string
---@param name string
---@return number # how likely it is that this word is the one to rename
local function likelihood(asked, text, name)
  local is_place = text:find("%f[%w][io][nf] t?h?e? ?`?" .. words.whole(name))
  return (text:find(words.whole(name) .. "[`'\"()]*%s+to ") and 3 or 0)
    + (symbols.definitions(name).hits[1] and 2 or 0)
    + (words.index(asked.names, name) and 1 or 0)
    - ((is_place or words.find(name, KINDS)) and 5 or 0)
end

---Where the request has one identifier that the project uses and one that it doesn't, the grammar doesn't matter.
---@param asked guided.Request
---@return string? old
---@return string? new
local function evident(asked)
  local used, unused = {}, {}
  local text = request
    .without_spared(asked.text)
    :gsub("[%w_/-]+%.%a+%f[^%w_(]", function(name)
      return (name:find("/") or name:find("%.%l%l?%l?%l?$")) and " " or nil
    end)
    :gsub("[%w_]+'s ", " ")
  for at, word in text:gmatch("()([%a_][%w_-]*%w)") do
    local before = text:sub(1, at - 1)
    local is_marked = word:find("[_-]") or word:find("%l%u") or word:find("^%u%u%u") or before:find("`$")
    local is_capital = word:find("^%u") and before:find("[%w>] $")
    local is_given = not FILLER[word]
        and words.terms(word)[1]
        and (select(2, words.find(before:sub(-10), "to|as|make it|call it|called|named|the name")) or 0) == #before:sub(
          -10
        ) - 1
      or before:find("[-=]> ?$")
    local is_typed = words.find(text:sub(at + #word, at + #word + 10), KINDS) == 2
      or (select(2, words.find(before:sub(-10), KINDS)) or 0) == #before:sub(-10) - 1
    local is_plain = not words.terms(word)[1] or words.find(word, KINDS)
    local is_held = (is_marked or not is_plain and (is_capital or is_given or is_typed)) and holders(word)[1]
    if is_held and not ACRONYMS[word] and (is_marked or is_typed or symbols.definitions(word).hits[1]) then
      words.include(used, word)
    elseif not is_held and is_marked and not ACRONYMS[word] or is_given and (is_capital or not unused[1]) then
      table.insert(unused, is_given and 1 or #unused + 1, word)
    end
  end
  return not used[2] and used[1] or nil, unused[1]
end

---@param asked guided.Request
---@return boolean
function rename.is_evident(asked)
  local old, new = evident(asked)
  if not (old and new) or asked.text:find("%(%S") or words.opens(asked.prose, "add|write|create") then
    return false
  end
  local is_about_names = words.find(asked.prose, "renam%a+|names?|named|call it|called|%a*spel%a+")
    or asked.text:find("[-=]>")
  local before = asked.text:match("(%a+) [`'\"]?" .. words.whole(new)) or ""
  return (is_about_names or new:find("[_%u-]") and words.find(before, "to|be|now|with|as|becomes?")) ~= nil
end

---@param asked guided.Request
---@return string? old
---@return string? new
local function names(asked)
  if asked.quoted[2] then
    return asked.quoted[1], asked.quoted[2]
  elseif rename.is_evident(asked) then
    return evident(asked)
  end
  local text = asked.text:gsub("%->", " to "):gsub("[%w_]+'s ", "")
  local start = words.find(text, "rename|replace|change|swap") or 1
  local first, last = words.find(text:sub(start), "to|with|into|as|be called|call it|be named")
  local after = first and text:sub(start + last)
  local new = after and (after:match("^%s+[`'\"]?([%a_][%w_]*)"))
  new = after and (new and not FILLER[new] and new or candidates(asked, after)[1])
  local olds = {}
  for _, part in ipairs(new and { text:sub(start, start + first - 2), text:sub(1, start - 1) } or {}) do
    for _, old in ipairs(candidates(asked, part)) do
      if old ~= new and holders(old)[1] then
        olds[#olds + 1] = { name = old, score = likelihood(asked, text, old) }
      end
    end
  end
  if olds[1] then
    return locate.best_first(olds)[1].name, new
  end
  local all = candidates(asked, asked.text)
  local fields =
    { { name = "old_name", type = "string", enum = all }, { name = "new_name", type = "string", enum = all } }
  local reply = all[2] and ask.fields(asked.text .. "\n\nWhat is the old name, and what is the new one?", fields) or {}
  return reply.old_name, reply.new_name
end

---In code, a plain word is spared in strings, where it may be just a word. A compound one changes everywhere.
---@param file guided.File
---@param old string
---@param new string
---@param is_text boolean
---@return string
local function renamed(file, old, new, is_text)
  local whole = words.whole(old)
  -- In a page or its styles, `card-list` is a name of its own.
  whole = DASHED[file.path:match("[^.]*$")] and whole:gsub("%%w_%]", "%%w_-]") or whole
  if is_text or old:find("_") or old:find("%l%u") or old:find("^%u%u%u+$") then
    return (file.text:gsub(whole, (new:gsub("%%", "%%%%"))))
  elseif not file.grammar then
    local pattern = source.is_prose(file.path) and old:find("^%l+$") and whole .. "%f[(`]"
      or file.path:find("sh$") and "%f[%w_./-]" .. old .. "%f[^%w_.-]"
      or whole
    return (file.text:gsub(pattern, new))
  end
  local text, uses = file.text, space.code.occurrences(file.text, file.grammar, old)
  for index = #uses, 1, -1 do
    text = text:sub(1, uses[index].first - 1) .. new .. text:sub(uses[index].last + 1)
  end
  local mention = words.whole(old) .. (old:find("^%l+$") and "%f[(`]" or "")
  text = text:gsub("[^\n]+", function(line)
    return (source.is_comment(line) or line:find('^%s*"""')) and line:gsub(mention, new) or nil
  end)
  return (text:gsub("\n__all__ = %b[]", function(list)
    return (list:gsub(words.whole(old), new))
  end))
end

---@param asked guided.Request
---@return string?, string?
function rename.run(asked)
  local old, new = names(asked)
  if not (old and new) or old == new then
    return nil, "Could not tell the two names. Say it as: rename OLD to NEW."
  end
  local is_text = words.find(asked.prose, "replace|change|swap") ~= nil
      and not words.find(asked.prose, "name|constant|function|variable|class|method")
    or words.find(asked.prose, "field|key|column") ~= nil
    or not (old .. new):find("^[%w_]+$")
  local is_local = asked.files[1]
    and (
      words.find(asked.prose, "only in|just in|file only")
      or is_text and not words.find(asked.prose, "everywhere|across|project|rename")
    )
  local texts = {}
  for _, path in ipairs(is_local and asked.files or holders(old)) do
    local file = (is_local or not source.is_data(path) and not path:upper():find("CHANGELOG")) and source.open(path)
    local text = file and renamed(file, old, new, is_text) or ""
    if file and text ~= file.text then
      if not is_text and source.definition(file, new) and source.definition(file, old) then
        return nil, ("%s already defines %s, so nothing was renamed."):format(path, new)
      elseif not source.parses(path, text) and source.parses(path, file.text) then
        return nil, ("That would leave a syntax error in %s, so nothing was changed."):format(path)
      end
      texts[path] = text
    end
  end
  if not next(texts) then
    return nil, ("Found no %s to change."):format(old)
  end
  change.write(texts)
  return ("Changed %s to %s in %s."):format(old, new, table.concat(change.paths(texts), ", "))
end

return rename
