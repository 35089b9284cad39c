-- Asks the dialect modules about one reply, and checks what they return.

local syntax = require("space.dialect.syntax")

local dialects = {}

-- Each question starts a VM and copies the rest of the reply, so both are limited.
local MAX_OPENERS = 2 * syntax.MAX_CALLS
local MAX_BYTES = 128 * 1024 * 1024
local PROBLEM_KINDS = { cut = true, malformed = true, unfenced = true }

---@class space.reply.Dialects
---@field protocol string
---@field tagged space.reply.Opener[]
---@field bare space.reply.Opener[]
---@field openers_read integer
---@field bytes_read integer
---@field failed table<string, boolean>
---@field is_quoted fun(call: string): boolean # whether a call's text came from a tool or a file
local Dialects = {}
Dialects.__index = Dialects

---Raises an error for anything that a dialect may not return.
---@param name string
---@param text string
---@param protocol string
---@return space.dialect.Found?
---@return space.dialect.Problem?
local function read_checked(name, text, protocol)
  local found, problem = space.dialects.read(name, text, { protocol = protocol })
  if not found then
    if problem and not (type(problem) == "table" and PROBLEM_KINDS[problem.kind]) then
      error('a problem must be { kind = "cut" } or { kind = "malformed", reason = "..." }', 0)
    end
    return nil, problem
  elseif type(found) ~= "table" or type(found.calls) ~= "table" or #found.calls == 0 then
    error("read must return { calls = { ... }, length = ... } with at least one call, or nil", 0)
  elseif math.type(found.length) ~= "integer" or found.length < 1 or found.length > #text then
    error("length must be the number of bytes that the calls take up in the text", 0)
  end
  for _, call in ipairs(found.calls) do
    if type(call) ~= "table" or type(call.name) ~= "string" then
      error("each call must have a name", 0)
    end
    call.name, call.arguments = syntax.tool_name(call.name), call.arguments or {}
  end
  return found
end

---Gives the calls of the first dialect that finds any at `at`, or else the first problem.
---@param names string[]
---@param text string
---@param at integer
---@return space.dialect.Found?
---@return space.dialect.Problem?
---@return string? # the dialect that found the calls
function Dialects:read(names, text, at)
  self.openers_read = self.openers_read + 1
  self.bytes_read = self.bytes_read + #text - at + 1
  if self.openers_read > MAX_OPENERS or self.bytes_read > MAX_BYTES then
    return syntax.malformed("the reply has too many calls or tags to read; send a few calls at a time")
  end
  local rest, first_problem = text:sub(at), nil
  for _, name in ipairs(names) do
    if not self.failed[name] then
      local ok, found, problem = pcall(read_checked, name, rest, self.protocol)
      if not ok then
        self.failed[name] = true
        space.notice(("The dialect %s was left out for this reply: %s"):format(name, found))
      elseif found then
        return found, nil, name
      end
      first_problem = first_problem or problem
    end
  end
  return nil, first_problem
end

---@param calls space.dialect.Call[]
---@return boolean
function dialects.name_real_tools(calls)
  for _, call in ipairs(calls) do
    if not space.tools.find(call.name) then
      return false
    end
  end
  return true
end

---@param protocol string
---@param is_quoted fun(call: string): boolean
---@return space.reply.Dialects
function dialects.new(protocol, is_quoted)
  local self = { protocol = protocol, tagged = {}, bare = {}, openers_read = 0, bytes_read = 0, failed = {} }
  self.is_quoted = is_quoted
  for _, dialect in ipairs(space.dialects.list()) do
    if dialect.bare and #dialect.openers == 0 then
      -- Any reply may be such a call, so none is shown before its end.
      table.insert(self.bare, { text = "", dialect = dialect.name, starts_line = true })
    end
    for _, text in ipairs(dialect.openers) do
      if text ~= "" then
        local starts_line = dialect.bare or text:find("^[%w`]") ~= nil
        local opener = { text = text, dialect = dialect.name, starts_line = starts_line }
        table.insert(dialect.bare and self.bare or self.tagged, opener)
      end
    end
  end
  return setmetatable(self, Dialects)
end

return dialects
