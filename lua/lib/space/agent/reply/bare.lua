-- Reads calls that no tag marks, such as plain JSON. They could be an answer, so they run only as the whole reply.

local dialects = require("space.agent.reply.dialects")
local scanner = require("space.agent.reply.scanner")
local syntax = require("space.dialect.syntax")

local bare = {}

---An answer can have thousands of lines that start with a bracket.
local MAX_LINES_TRIED = 100

---@param text string
---@return integer # where the reply's content starts: inside its code block, if it opens with a plain or a JSON one
local function content_start(text)
  local info, after = text:match("^```([^\n]*)\n()")
  local language = info and syntax.trim(info)
  if language == "" or language == "json" then
    return syntax.skip_space(text, after)
  end
  return 1
end

---Whether a reply that starts like this may be such a call.
---@param start string
---@param known space.reply.Dialects
---@return boolean? # nil if it is too early to tell
function bare.may_open(start, known)
  if syntax.ends_within(start, 1, "```") or (start:find("^```") and not start:find("\n", 1, true)) then
    return nil
  end
  local names, undecided = scanner.match(known.bare, start, content_start(start))
  if names or not undecided then
    return names ~= nil
  end
end

---@param text string # the whole reply
---@param at integer
---@param known space.reply.Dialects
---@return space.dialect.Call[]? # only calls to real tools, in the model's own words
---@return integer after # the position after them
---@return space.dialect.Problem?
local function read_at(text, at, known)
  local names = scanner.match(known.bare, text, at)
  if not names then
    return nil, at
  end
  local found, problem = known:read(names, text, at)
  if not found then
    return nil, at, problem
  end
  local after = at + found.length
  if dialects.name_real_tools(found.calls) and not known.is_quoted(syntax.trim(text:sub(at, after - 1))) then
    return found.calls, after
  end
  return nil, after
end

---Reads what opens the reply.
---@param text string # the whole reply
---@param known space.reply.Dialects
---@return space.reply.Outcome? # nil unless it is a call that has its lines to itself, or a broken one
function bare.read(text, known)
  local start = content_start(text)
  local calls, after, problem = read_at(text, start, known)
  if problem then
    return { prose = "", problem = problem }
  elseif not calls then
    return nil
  end
  if start > 1 then
    after = syntax.after(text, after, "```") or after
  end
  if not text:find("%S", after) then
    return { prose = "", calls = calls }
  elseif scanner.ends_line(text, after) then
    return { prose = text, problem = { kind = "unsent" } }
  end
end

---Looks for a call, whole or broken, that has its lines to itself after some prose, outside Markdown code.
---@param text string # the whole reply
---@param known space.reply.Dialects
---@return space.reply.Outcome?
function bare.find_unsent(text, known)
  local scan, at = scanner.new(known.bare, true), 1
  for _ = 1, MAX_LINES_TRIED do
    local start, names = scan:next(text, at)
    if not names then
      return nil
    end
    local calls, after, problem = read_at(text, start, known)
    if calls and scanner.ends_line(text, after) then
      return { prose = text, problem = { kind = "unsent" } }
    elseif problem and not known.is_quoted(syntax.trim(text:match("^..?[^\n]*", start))) then
      return { prose = text, problem = problem }
    end
    -- A line inside a larger JSON value is part of that data.
    local _, value_end = space.json.parse_lenient(text, start)
    at = math.max(scan:pass(text, start), after, value_end or after)
  end
end

return bare
