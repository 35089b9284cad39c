-- Reads the calls that a tag or a fence marks, and tells calls that are meant from examples by the prose around them.

local dialects = require("space.agent.reply.dialects")
local lists = require("space.lists")
local scanner = require("space.agent.reply.scanner")
local syntax = require("space.dialect.syntax")

local tagged = {}

---After a call, what follows one of these is the model's own invention of a result.
local INVENTED = { "<tool_response>", "<|tool_response", "<start_function_response>", "```tool_output", "\nResult of " }

---@class space.reply.Written
---@field calls space.dialect.Call[]
---@field before string # the prose since the call before
---@field dialect string
---@field ends_line boolean

---@param prose string
---@return integer? # where an invented result starts
local function find_invented(prose)
  local first
  for _, mark in ipairs(INVENTED) do
    local at = prose:find(mark, 1, true)
    if at and at < (first or math.huge) then
      first = at
    end
  end
  return first
end

---@param text string
---@param known space.reply.Dialects
---@return space.reply.Written[] # empty if one of them was quoted, since the reply then tells of a text
---@return string after # the prose after the last of them
---@return space.dialect.Problem?
local function collect(text, known)
  local written, count = {}, 0
  local scan, at, prose_start = scanner.new(known.tagged, true), 1, 1
  while true do
    local start, names = scan:next(text, at)
    local invented = #written > 0 and find_invented(text:sub(at, start - 1))
    if invented then
      return written, text:sub(prose_start, at + invented - 2)
    elseif not names then
      return written, text:sub(prose_start)
    end
    local found, problem, dialect = known:read(names, text, start)
    if found then
      at = start + found.length
      if known.is_quoted(syntax.trim(text:sub(start, at - 1))) then
        return {}, text
      end
      table.insert(written, {
        calls = found.calls,
        before = text:sub(prose_start, start - 1),
        dialect = dialect,
        ends_line = scanner.ends_line(text, at),
      })
      count = count + #found.calls
      if count > syntax.MAX_CALLS then
        return written, "", select(2, syntax.too_many())
      end
      scan, prose_start = scanner.new(known.tagged, true), at
    elseif problem and not (problem.kind == "unfenced" and known.is_quoted(problem.reason or "")) then
      return written, text:sub(prose_start, start - 1), problem
    else
      at = scan:pass(text, start)
    end
  end
end

---@param written space.reply.Written[]
---@return boolean # whether a call to a real tool has its lines to itself
local function any_stands_alone(written)
  local starts_line = false
  for _, item in ipairs(written) do
    -- Calls that follow each other on a line stand or fall together.
    if item.before:find("[^ \t]") then
      starts_line = item.before:find("\n[ \t]*$") ~= nil
    end
    if starts_line and item.ends_line and dialects.name_real_tools(item.calls) then
      return true
    end
  end
  return false
end

---@param text string # the whole reply
---@param known space.reply.Dialects
---@return space.reply.Outcome? # nil if it is all just text
function tagged.read(text, known)
  local written, after, problem = collect(text, known)
  local calls, parts, is_taught = {}, {}, true
  for _, item in ipairs(written) do
    lists.extend(calls, item.calls)
    table.insert(parts, item.before)
    is_taught = is_taught and item.dialect == known.protocol
  end
  local prose = table.concat(parts) .. after
  if problem then
    return { prose = prose, problem = problem }
  elseif #written == 0 then
    return nil
  end
  local is_inside_prose = written[1].before:find("%S") and after:find("%S")
  if is_taught or not is_inside_prose then
    return { prose = prose, calls = calls }
  elseif any_stands_alone(written) then
    return { prose = text, problem = { kind = "unsent" } }
  end
end

return tagged
