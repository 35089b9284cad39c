-- Reads a streamed reply: what to show at once, and at its end, which calls it makes.
--
-- Text is held back from where a call may begin. It is parsed once the reply is whole, so the outcome never depends
-- on where the chunks ended, and a cut call is never mistaken for a complete one.

local bare = require("space.agent.reply.bare")
local dialects = require("space.agent.reply.dialects")
local lists = require("space.lists")
local scanner = require("space.agent.reply.scanner")
local syntax = require("space.dialect.syntax")
local tagged = require("space.agent.reply.tagged")
local unread = require("space.agent.reply.unread")

local reply = {}

---@class space.reply.Outcome
---@field prose string # starts with all that was shown
---@field calls? space.dialect.Call[]
---@field problem? { kind: string, reason?: string }

---@class space.reply.Ending
---@field calls? table[] # the provider's own; with any, the text is only prose
---@field cut? boolean # the reply hit a limit on its length

---@class space.reply.Problem
---@field kind "empty"|"cut_call"|"cut_answer"|"endless"|"malformed"|"unfenced"|"unsent"
---@field reason? string # with `malformed`, what is wrong; with `unfenced`, the block's first line

---@class space.reply.Read
---@field text string # all the prose, trimmed; with `unsent`, the call that didn't run is part of it
---@field rest string # the prose that `push` has not given
---@field calls table[] # empty if there is a problem
---@field problem? space.reply.Problem

---@class space.reply.Reader
---@field dialects space.reply.Dialects
---@field scanner space.reply.Scanner
---@field stage "start"|"prose"|"held"
---@field chunks string[]
---@field pending string # not yet known to be prose
---@field shown integer # how many bytes `push` has given
local Reader = {}
Reader.__index = Reader

---@param chunk string
---@return string # the text that is surely prose, and can be shown now
function Reader:push(chunk)
  if #self.chunks == 0 then
    chunk = chunk:sub(syntax.skip_space(chunk, 1))
  end
  if chunk == "" then
    return ""
  end
  table.insert(self.chunks, chunk)
  if self.stage == "held" then
    return ""
  end
  self.pending = self.pending .. chunk
  if self.stage == "start" then
    local is_wrapped = self.dialects.protocol == "constrained" and self.pending:sub(1, 1) == "{"
    local holds = is_wrapped or bare.may_open(self.pending, self.dialects)
    if holds ~= nil then
      self.stage = holds and "held" or "prose"
    end
  end
  if self.stage ~= "prose" then
    return ""
  end
  local stop, opening = self.scanner:next(self.pending, 1)
  local prose = self.pending:sub(1, stop - 1)
  self.pending = self.pending:sub(stop)
  self.shown = self.shown + #prose
  if opening then
    self.stage = "held"
  end
  return prose
end

---@param text string
---@return string? # the text in `{"answer": TEXT}`, if that is the whole reply
local function unwrap_answer(text)
  local value, after = space.json.parse_lenient(text)
  if type(value) == "table" and type(value.answer) == "string" and not text:find("%S", after) then
    return value.answer
  end
end

---@param text string
---@param known space.reply.Dialects
---@param ending space.reply.Ending
---@return space.reply.Outcome
local function interpret(text, known, ending)
  local answer = known.protocol == "constrained" and unwrap_answer(text)
  for _, call in ipairs(ending.calls or {}) do
    call.name = syntax.tool_name(call.name)
  end
  if answer or (ending.calls and #ending.calls > 0) then
    return { prose = answer or text, calls = ending.calls }
  end
  local opening = bare.read(text, known)
  if opening and not (opening.problem and opening.problem.kind == "unsent") then
    return opening
  end
  -- A model that follows untagged JSON with a tagged call has sent its call.
  return tagged.read(text, known)
    or opening
    or bare.find_unsent(text, known)
    or unread.find(text, known)
    or { prose = text }
end

---@param outcome space.reply.Outcome
---@param is_cut? boolean
---@return space.reply.Problem?
local function find_problem(outcome, is_cut)
  local problem, count = outcome.problem, #(outcome.calls or {})
  if (problem and problem.kind == "cut") or (is_cut and (problem or count > 0)) then
    return { kind = "cut_call" }
  elseif is_cut then
    return { kind = "cut_answer" }
  elseif count > syntax.MAX_CALLS then
    return (select(2, syntax.too_many()))
  elseif not problem and count == 0 and not outcome.prose:find("%S") then
    return { kind = "empty" }
  end
  return problem
end

---@param ending? space.reply.Ending
---@return space.reply.Read
function Reader:finish(ending)
  ending = ending or {}
  local outcome = interpret(table.concat(self.chunks), self.dialects, ending)
  local problem = find_problem(outcome, ending.cut)
  return {
    text = syntax.trim(outcome.prose),
    rest = syntax.trim_end(outcome.prose:sub(self.shown + 1)),
    calls = not problem and outcome.calls or {},
    problem = problem,
  }
end

---@param protocol "native"|"fence"|"constrained"
---@param is_quoted? fun(call: string): boolean # whether a call's text came from a tool or a file
---@return space.reply.Reader
function reply.reader(protocol, is_quoted)
  local known = dialects.new(protocol, is_quoted or function()
    return false
  end)
  local openers = lists.extend({ table.unpack(unread.OPENERS) }, known.tagged)
  local self = {
    dialects = known,
    scanner = scanner.new(openers, false),
    stage = "start",
    chunks = {},
    pending = "",
    shown = 0,
  }
  return setmetatable(self, Reader)
end

return reply
