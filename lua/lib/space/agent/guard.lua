-- Keeps a turn from going nowhere: it counts steps, repeated calls and unusable replies, and asks `failed_call` about
-- each call that fails.

local failed_call = require("space.agent.failed_call")

local WARN_AT_REPEAT = 3
local STOP_AT_REPEAT = 5
local MAX_UNUSABLE_REPLIES = 3
-- Of a result, so much from each end tells it from another.
local COMPARED_BYTES = 4000
local REPEATED = "You made this call before, with the same result. Do something else, or answer."

---@class agent.Guard
---@field max_steps integer
---@field steps integer
---@field unusable_replies integer in a row
---@field failed_steps integer in a row
---@field last_failed_step? integer
---@field give_up? string what `failed_call` has decided since the last call that worked
---@field repeats table<string, integer> how often each call has given each result since the last progress
---@field is_stuck? boolean
local Guard = {}
Guard.__index = Guard

---@param message string
---@return space.Stop
local function stalled(message)
  return { kind = "limit", message = message, stalled = true }
end

---Why the turn has to stop, if it has.
---@return space.Stop?
function Guard:next_step()
  self.steps = self.steps + 1
  if self.is_stuck then
    return stalled("Stopped: the model keeps making the same call.")
  elseif self.unusable_replies > MAX_UNUSABLE_REPLIES then
    return stalled(("Stopped: the model gave no usable reply in %d tries."):format(self.unusable_replies))
  elseif self.give_up then
    return stalled(self.give_up)
  elseif self.steps > self.max_steps then
    local message = ("Stopped after %d steps. Ask it to go on, or raise --max-steps."):format(self.max_steps)
    return { kind = "limit", message = message }
  end
end

function Guard:count_unusable_reply()
  self.unusable_replies = self.unusable_replies + 1
end

---@param call space.ToolCall
---@param result string
---@return integer # how often the call has given this result
function Guard:count_repeat(call, result)
  local ends = result:sub(1, COMPARED_BYTES) .. result:sub(-COMPARED_BYTES)
  local key = table.concat({ call.name, space.json.encode(call.arguments), #result, ends }, " ")
  self.repeats[key] = (self.repeats[key] or 0) + 1
  return self.repeats[key]
end

---@param call space.ToolCall
---@param outcome space.tools.Outcome
---@param is_progress boolean the project is as it never was before, so running the tests again is no repeat
---@return string? note for the model
function Guard:observe(call, outcome, is_progress)
  self.unusable_replies = 0
  if is_progress then
    self.repeats = {}
  end
  if outcome.ok or is_progress then
    self.failed_steps = 0
    self.last_failed_step = nil
    self.give_up = nil
  elseif self.last_failed_step ~= self.steps then
    self.failed_steps = self.failed_steps + 1
    self.last_failed_step = self.steps
  end
  local reaction = {}
  if not outcome.ok then
    reaction = failed_call.react({ call = call, outcome = outcome, failed_steps = self.failed_steps })
  end
  self.give_up = self.give_up or reaction.give_up
  local repeats = self:count_repeat(call, outcome.output)
  self.is_stuck = self.is_stuck or repeats >= STOP_AT_REPEAT
  return repeats >= WARN_AT_REPEAT and REPEATED or reaction.advice
end

local guard = {}

---@param max_steps integer
---@return agent.Guard
function guard.new(max_steps)
  return setmetatable({ max_steps = max_steps, steps = 0, unusable_replies = 0, failed_steps = 0, repeats = {} }, Guard)
end

return guard
