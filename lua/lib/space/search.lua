-- Listings and matches, a page at a time.

local endings = require("space.endings")
local files = require("space.files")
local lists = require("space.lists")
local lookalike = require("space.lookalike")
local notebook = require("space.notebook")
local output = require("space.output")

local search = {}

-- A page has at least so many results where they fit, and more in a larger window.
local PATHS_A_PAGE = 100
local MATCHES_A_PAGE = 50
local USUAL_PAGE_BYTES = 8000
-- While no model is known.
local PAGE_BYTES = 16000
local MAX_OFFSET = 100000
local MAX_CONTEXT = 20
local MAX_NOTEBOOKS = 500
-- A plain text up to this long is sought by its looks, where it isn't found as it is.
local MAX_ALIKE_BYTES = 300

---@param usual integer
---@return integer
local function page_size(usual)
  return math.max(usual, math.floor(usual * output.room(0) / USUAL_PAGE_BYTES))
end

---@return integer
function search.paths_a_page()
  return page_size(PATHS_A_PAGE)
end

---@param offset? integer
---@return integer # how many results to pass over
local function skipped(offset)
  return math.max(0, math.min(offset or 0, MAX_OFFSET))
end

---@param count integer how many results there are up to the end of this page
---@param total integer
---@param skip integer
---@param show fun(index: integer): string
---@return string
local function page(count, total, skip, show)
  if skip >= count then
    return ("There are only %d. Use a smaller offset."):format(total)
  end
  local shown, room = {}, output.room(PAGE_BYTES)
  for index = skip + 1, count do
    local text = show(index)
    room = room - #text - 1
    if room < 0 and shown[1] then
      break
    end
    table.insert(shown, text)
  end
  local reached = skip + #shown
  if reached < total then
    table.insert(shown, ("[%d more. Narrow it down, or go on with offset=%d]"):format(total - reached, reached))
  end
  return table.concat(shown, "\n")
end

---A match as `path:line: text`, between the lines around it as `line- text`. No line is shown twice.
---@param matches { path: string, line: integer, text: string, cell?: integer, lines?: string[] }[]
---@param index integer
---@param context integer
---@param starts_page boolean
---@return string
local function with_context(matches, index, context, starts_page)
  local match, previous, following = matches[index], matches[index - 1], matches[index + 1]
  local cell = match.cell and (" (cell %d)"):format(match.cell) or ""
  local own = ("%s:%d%s: %s"):format(match.path, match.line, cell, match.text)
  if context == 0 then
    return own
  end
  local shown, first, last = {}, math.max(1, match.line - context), match.line + context
  if not starts_page and previous.path == match.path and previous.line + context + 1 >= first then
    first = math.min(previous.line + context + 1, match.line)
  elseif not starts_page then
    shown[1] = "--"
  end
  if following and following.path == match.path then
    last = math.min(last, following.line - 1)
  end
  local lines = match.lines and lists.slice(match.lines, first, last)
  if not lines then
    local readable, part = pcall(space.fs.read_lines, match.path, { offset = first, limit = last - first + 1 })
    if not readable then
      return own .. "\n[The lines around it could not be read]"
    end
    lines = endings.split(part.text)
  end
  for offset, line in ipairs(lines) do
    local number = first + offset - 1
    table.insert(shown, number == match.line and own or ("%d- %s"):format(number, output.clip(line)))
  end
  return table.concat(shown, "\n")
end

---@param path? string
---@param options space.ListOptions
---@param offset? integer
---@return string? # nil where nothing is found
---@return integer total
function search.paths(path, options, offset)
  path = path and files.spelling(path)
  files.existing(path or "")
  options.limit = skipped(offset) + search.paths_a_page()
  local listing = space.fs.list(path, options)
  local partial = listing.partial and "\n[Too many files to look at them all. Name a folder.]" or ""
  local text = ""
  if listing.total > 0 then
    text = page(#listing.paths, listing.total, skipped(offset), function(index)
      return listing.paths[index]
    end)
  end
  return text .. partial ~= "" and text .. partial or nil, listing.total
end

---Adds the matches in a notebook, as read_file shows it.
---@param found space.Matches
---@param path string
---@param pattern string
---@param options space.SearchOptions
local function search_notebook(found, path, pattern, options)
  local book = files.notebook(path)
  local text = book and notebook.show(book, true) or notebook.without_base64(space.fs.read(path))
  local own = space.fs.search(
    pattern,
    { path = path, text = text, literal = options.literal, ignore_case = options.ignore_case, limit = options.limit }
  )
  local cells, lines = book and notebook.cells_by_line(text) or {}, output.lines(text)
  for _, match in ipairs(own.matches) do
    local in_cell = { path = path, line = match.line, text = match.text, cell = cells[match.line], lines = lines }
    table.insert(found.matches, in_cell)
  end
  found.total = found.total + own.total
end

---@param pattern string
---@param options space.SearchOptions
---@return space.Matches
local function find(pattern, options)
  options.set_aside = notebook.GLOB
  local found = space.fs.search(pattern, options)
  for index, path in ipairs(found.set_aside) do
    if index > MAX_NOTEBOOKS then
      table.insert(found.failures, ("%d more notebooks; name a folder"):format(#found.set_aside - MAX_NOTEBOOKS))
      break
    end
    local is_searched, failure = pcall(search_notebook, found, path, pattern, options)
    if not is_searched then
      found.failures[#found.failures + 1] = tostring(failure)
    end
  end
  if found.set_aside[1] then
    table.sort(found.matches, function(a, b)
      return a.path < b.path or a.path == b.path and a.line < b.line
    end)
    found.matches = lists.slice(found.matches, 1, options.limit)
  end
  return found
end

---A pattern that is no valid regular expression, such as `print(`, is taken as plain text.
---@param pattern string
---@param options space.SearchOptions
---@param offset? integer
---@param context? integer the lines to show before and after each match
---@return string
function search.matches(pattern, options, offset, context)
  if context and (context < 0 or context > MAX_CONTEXT) then
    error(("context must be from 0 to %d lines. read_file shows more."):format(MAX_CONTEXT), 0)
  end
  options.path = options.path and files.spelling(options.path)
  local info = files.existing(options.path or "")
  options.limit = skipped(offset) + page_size(MATCHES_A_PAGE)
  local valid, found = pcall(find, pattern, options)
  if not valid and not tostring(found):find("not a valid regular expression", 1, true) then
    error(found, 0)
  elseif not valid then
    options.literal = true
    found = find(pattern, options)
  end
  local is_plain = found.total == 0 and #pattern <= MAX_ALIKE_BYTES and not (valid and pattern:find("[][\\^$*+?(){}|]"))
  local alike = is_plain and lookalike.pattern(pattern)
  if alike then
    options.literal = false
    found = find(alike, options)
  end
  local none = info.kind == "folder" and "No matches. Ignored, binary and secret files are not searched."
    or "No matches."
  local parts = { none }
  if found.total > 0 then
    parts[1] = page(#found.matches, found.total, skipped(offset), function(index)
      return with_context(found.matches, index, context or 0, index == skipped(offset) + 1)
    end)
  end
  if alike and found.total > 0 then
    parts[#parts + 1] = ("[These only look the same: they have %s.]"):format(
      lookalike.name(parts[1]) or "plain characters"
    )
  elseif not valid then
    parts[#parts + 1] = "[The pattern is no valid regular expression, so it was taken as plain text.]"
  elseif found.total == 0 and pattern:find("%f[\\(%[][(%[]") then
    parts[#parts + 1] = "[To match a ( or a [ itself, put \\ before it.]"
  end
  for _, failure in ipairs(found.failures) do
    parts[#parts + 1] = ("[Not searched: %s]"):format(failure)
  end
  return table.concat(parts, "\n")
end

return search
