-- Puts a reply into a file, taking only what was asked for, and checks the result before it is written.

local imports = require("space.guided.imports")
local placeholder = require("space.placeholder")
local source = require("space.guided.source")
local words = require("space.guided.words")

local splice = {}

local REMOVING = "remove|delete|drop|strip|get rid|simplify|shorten|clean up|rewrite|replace"

---@param file guided.File
---@param first integer
---@param last integer one less than `first` to insert
---@param text string
---@return string
function splice.lines(file, first, last, text)
  local before = first > 1 and source.slice(file, 1, first - 1) or ""
  local whole = before .. text .. (last < #file.lines and source.slice(file, last + 1, #file.lines) or "")
  return file.text:find("[^\n]$") and whole:gsub("\n$", "") or whole
end

---Reads a reply that may be a method without its class.
---@param file guided.File
---@param code string
---@return guided.File
function splice.read(file, code)
  local reply = source.parse(file.path, source.indent(code, ""))
  local is_script = file.grammar == "javascript" or file.grammar == "typescript" or file.grammar == "tsx"
  if is_script and not source.parses(file.path, code) then
    local wrapped = "class _ {\n" .. code .. "}\n"
    return source.parses(file.path, wrapped) and source.parse(file.path, wrapped) or reply
  end
  return reply
end

---A definition's text, at a margin and in the form of its neighbour.
---@param reply guided.File
---@param definition space.Definition
---@param file guided.File
---@param neighbour? space.Definition
---@return string
function splice.fitted(reply, definition, file, neighbour)
  local text = source.indent(source.slice(reply, definition.first_line, definition.last_line), "")
  local model = neighbour and file.lines[neighbour.line] or ""
  if neighbour and neighbour.kind == "method" and file.grammar ~= "lua" then
    text = text:gsub("^function ", ""):gsub("^async function ", "async ")
  end
  local visibility = model:match("^%s*(export )") or model:match("^%s*(pub )")
  if visibility and not text:find(visibility, 1, true) and text:find("^%a") then
    text = visibility .. text
  end
  local step, own = file.text:match("\n([ \t]+)[^%s*]"), text:match("\n([ \t]+)%S")
  if step and own and step ~= own then
    text = text:gsub("\n([ \t]+)", function(margin)
      return "\n" .. margin:gsub(own, step)
    end)
  end
  return source.indent(text, model:match("^%s*"))
end

---Whether a reply in progress has gone past the end of a function, so that the rest needn't be waited for.
---@param file guided.File
---@param name string
---@return fun(code: string): boolean
function splice.is_past(file, name)
  local seen, past
  return function(code)
    if code ~= seen then
      local reply = splice.read(file, code)
      local definition, last = source.definition(reply, name), reply.lines[#reply.lines] or ""
      -- What follows may be a helper that the function needs.
      local is_usage = last:find("^print")
        or last:find("^console%.")
        or last:find("^if __name")
        or last:find("^%S+ [Ee]xample")
        or last:find("^module%.exports")
      seen, past = code, definition ~= nil and definition.last_line < #reply.lines and is_usage ~= nil
    end
    return past
  end
end

---The reply's new definitions that `text` depends on.
---@param reply guided.File
---@param file guided.File
---@param text string
---@return string
function splice.helpers(reply, file, text)
  local found = ""
  for _, helper in ipairs(reply.outline) do
    local own = source.slice(reply, helper.first_line, helper.last_line)
    local is_needed = source.is_function(helper) and text:find("[^.%w_]" .. words.escape(helper.name) .. "%(")
      or helper.name:find("^[%u_]+$") and text:find(words.whole(helper.name))
    if
      is_needed
      and not helper.parent
      and not source.definition(file, helper.name)
      and not source.definition(splice.read(file, text), helper.name)
    then
      found = found .. own .. "\n"
    end
  end
  return found
end

---The fault may be in a constant that was shown with the function.
---@param region guided.Region
---@param code string
---@return string? # the file with the first such constant that the reply changes
local function replace_constant(region, code)
  local file = region.file
  local reply, shown = splice.read(file, code), source.constants(file, source.slice(file, region.first, region.last))
  for _, new in ipairs(reply.outline) do
    local old = new.kind == "variable" and not new.parent and source.definition(file, new.name)
    local was, text =
      old and source.slice(file, old.first_line, old.last_line), source.slice(reply, new.first_line, new.last_line)
    if old and was and shown:find(was, 1, true) and text:gsub("%W", "") ~= was:gsub("%W", "") then
      return splice.lines(file, old.first_line, old.last_line, text)
    end
  end
end

---@param region guided.Region a function
---@param code string
---@param may_comment boolean
---@return string?
local function replace_function(region, code, may_comment)
  local file, old = region.file, assert(region.definition)
  local reply = splice.read(file, code)
  local new = source.definition(reply, old.name, old.parent)
  if not new then
    return nil
  end
  local text = splice.fitted(reply, new, file, old)
  -- Decorators stay unless the reply has its own.
  local first = new.first_line == new.line and old.line or old.first_line
  local comment = source.top({ file = reply, first = new.first_line, last = new.last_line, definition = new })
  if may_comment and comment < new.first_line and first == source.top(region) then
    text = source.indent(source.slice(reply, comment, new.first_line - 1), text:match("^%s*")) .. text
  end
  return splice.lines(file, first, old.last_line, (old.parent and "" or splice.helpers(reply, file, text)) .. text)
end

---@param line string
---@return string
local function bare(line)
  return (line:gsub("%s+", ""))
end

---Code without its comments and spacing, roughly.
---@param text string
---@return string
local function essence(text)
  return bare(
    (text:gsub('""".-"""', ""):gsub("%s# [^\n]*", ""):gsub("[\n;{]%s*// [^\n]*", ""):gsub("'", '"'):gsub("[;{]", ""))
  )
end

---How alike two lines are, from 0 to 1, by their words.
---@param a string
---@param b string
---@return number
local function likeness(a, b)
  local ours, theirs, shared = words.stems(a), words.stems(b), 0
  for _, stem in ipairs(ours) do
    shared = shared + (words.index(theirs, stem) and 1 or 0)
  end
  return bare(a) == bare(b) and 1.1 or shared / math.max(#ours, #theirs, 1)
end

---A reply may be only a part of the block, so it replaces the lines between those that are like its first and last.
---@param region guided.Region
---@param code string
---@param may_remove boolean
---@return string?
local function replace_block(region, code, may_remove)
  local file, new = region.file, source.parse("", code).lines
  local function nearest(line, from, to, step)
    local found, best = nil, 0.49
    for number = from, to, step do
      local score = likeness(line, file.lines[number])
      found, best = score > best and number or found, math.max(score, best)
    end
    return found
  end
  local first = not may_remove and nearest(new[1], region.first, region.last, 1) or region.first
  local last = not may_remove and nearest(new[#new], region.last, first, -1) or region.last
  local kept, lost = 0, 0
  for number = first, last do
    local line, stays = file.lines[number], false
    for _, other in ipairs(new) do
      stays = stays or likeness(line, other) >= 0.5
    end
    if line:find("%w") then
      kept, lost = kept + (stays and 1 or 0), lost + (stays and 0 or 1)
    end
  end
  if kept == 0 and lost > 1 or not may_remove and lost > 1 + kept / 8 then
    return nil
  end
  return splice.lines(file, first, last, source.indent(code, file.lines[first]:match("^%s*")))
end

---@param file guided.File
---@param text string
---@return string? # what is wrong with the file's new text
function splice.fault(file, text)
  if text:gsub("%s+\n", "\n") == file.text:gsub("%s+\n", "\n") then
    return "it changed nothing"
  elseif not source.parses(file.path, text) and source.parses(file.path, file.text) then
    return "it had a syntax error"
  elseif placeholder.find(file.text, text) then
    return "it left code out"
  end
  local after, unknown = source.parse(file.path, text), imports.undefined(file.path, text)
  if unknown and not imports.undefined(file.path, file.text) then
    return "it used " .. unknown .. ", which nothing defines"
  end
  for name in (file.grammar and text or ""):gmatch("%f[%w_]%u+_[%u_]+%f[^%w_\"' ]") do
    local is_known = file.text:find(name, 1, true)
      or text:find(name .. " = ")
      or text:find("env%." .. name)
      or text:find("Number%." .. name)
    if not is_known and not space.fs.search(name, { literal = true, limit = 1 }).matches[1] then
      return "it used " .. name .. ", which nothing defines"
    end
  end
  for _, definition in ipairs(file.outline) do
    if definition.kind ~= "variable" and not definition.parent and not source.definition(after, definition.name) then
      return "it dropped " .. definition.name
    end
  end
end

---@param region guided.Region
---@param code? string
---@param wish string what was asked for, which says whether lines may go and whether comments count
---@return string? text the file's
---@return string? fault
function splice.region(region, code, wish)
  local file, text = region.file, nil
  local is_about_comments = words.find(wish, "comments?|doc%a*|jsdoc|typos?|spell%a*|todo") ~= nil
  if code and region.definition then
    text = replace_function(region, code, is_about_comments)
    text = (not text or essence(text) == essence(file.text)) and replace_constant(region, code) or text
  elseif code then
    text = replace_block(region, code, words.find(wish, REMOVING) ~= nil)
  end
  if not text then
    return nil, "it left code out"
  elseif file.grammar and not is_about_comments and essence(text) == essence(file.text) then
    return nil, "it changed nothing"
  end
  text = imports.complete(file.path, text, code)
  local fault = splice.fault(file, text)
  return not fault and text or nil, fault
end

return splice
