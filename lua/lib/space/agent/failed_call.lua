-- What the loop does after a failed call: how the failure is worded, which advice goes with it, and when to give up.

local failed_call = {}

local MAX_FAILED_STEPS = 8

---The result that the model reads. Every workflow words a failure this way.
---@param reason string cut to fit the window
---@param is_stopped? boolean the user interrupted the call
---@return string
function failed_call.describe(reason, is_stopped)
  if is_stopped then
    return "The user stopped this call. It may have partly run. Don't run it again unless they ask."
  end
  return "Error: " .. reason
end

---@class agent.FailedCall
---@field call space.ToolCall
---@field outcome space.tools.Outcome
---@field failed_steps integer in a row, with this one. A call that works or changes the project resets it to 0

---@class agent.Reaction
---@field advice? string the model reads it below the result
---@field give_up? string ends the turn with this message, unless a later call of the same reply works

---Decides how the turn goes on. By default the model reads the failure and tries again.
---@param failure agent.FailedCall
---@return agent.Reaction
function failed_call.react(failure)
  if failure.failed_steps >= MAX_FAILED_STEPS then
    return { give_up = ("Stopped: the model's calls failed %d times in a row."):format(failure.failed_steps) }
  end
  return {}
end

return failed_call
