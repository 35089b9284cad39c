-- What the host checks before it believes "done": that the changes break nothing, and that they were really made.

local lists = require("space.lists")
local output = require("space.output")
local window = require("space.agent.window")

local MAX_REPAIRS = 2
local NOT_WRITTEN = "Nothing was written%s. Make the change with a tool now, or say that it isn't done."
local WAS_A_CHANGE_WANTED = "No file has changed. Did the user ask you to change files? If so, do it now with a tool, "
  .. "or reply YES if you can't. If not, reply NO."
local GAVE_UP =
  { kind = "unfinished", message = "Unfinished: the change that was asked for was not made.", stalled = true }
-- A call with one of these was meant to change a file, and nothing else.
local NEW_TEXT = { "content", "new_text", "patch" }

---@class agent.Objection
---@field message? string sends the model back to work
---@field retry? string why, for the user
---@field reply? agent.Reply the model has gone back to work with this
---@field stop? space.Stop the turn ends unfinished

---@class agent.Review
---@field job space.Job
---@field start string the state of the project when the work began
---@field state string
---@field states table<string, boolean> those that it has been in
---@field verdicts table<string, space.Verdict> by state
---@field repairs integer
---@field inherited table<string, boolean> what a sub-agent's caller had broken already
---@field is_denied? boolean
---@field has_other_effect? boolean a call may have changed what is no file of the project, such as git's history
---@field has_failed_write? boolean
---@field is_last_failed? boolean
---@field is_reminded? boolean
---@field was_asked? boolean
local Review = {}
Review.__index = Review

---@return string # the same whenever the turn's changes are
local function project_state()
  return space.json.encode(space.checkpoint.pending())
end

---@param call space.ToolCall
---@param outcome space.tools.Outcome
---@return boolean is_progress the project is as it never was before
function Review:observe(call, outcome)
  local before = self.state
  self.state = project_state()
  self.is_denied = self.is_denied or outcome.denied
  -- A command that fails, such as a test, has given its answer.
  self.is_last_failed = not outcome.ok and call.name ~= "run_command" and call.name ~= "run_tests"
  self.has_other_effect = self.has_other_effect or outcome.ok and outcome.acted and self.state == before
  for _, name in ipairs(NEW_TEXT) do
    self.has_failed_write = self.has_failed_write or not outcome.ok and call.arguments[name] ~= nil
  end
  local is_new = not self.states[self.state]
  self.states[self.state] = true
  return is_new
end

---Runs the project's checks, once for each state of the project.
---@return agent.Objection?
function Review:check_changes()
  local verdict = self.verdicts[self.state]
  if not verdict then
    verdict = require("space.code.verify").turn()
    self.verdicts[self.state] = verdict
    if verdict.unchecked then
      space.notice(verdict.unchecked)
    end
  end
  local is_own = false
  for _, name in ipairs(verdict.names) do
    is_own = is_own or not self.inherited[name]
  end
  if not is_own then
    return nil
  end
  local names = output.list(lists.map(verdict.names, output.clip), 5)
  if self.repairs == MAX_REPAIRS then
    local message = "Unfinished: the changes break %s. `space undo` takes them back."
    return { stop = { kind = "unfinished", message = message:format(names) } }
  end
  self.repairs = self.repairs + 1
  return {
    retry = "The changes break " .. names,
    message = ("Your changes broke this:\n%s\nFix it with a tool. Don't weaken a test."):format(verdict.broken),
  }
end

---@param answer string
---@return agent.Claim? # the first that nothing bears out
function Review:empty_claim(answer)
  if self.has_other_effect then
    return nil
  end
  local changed = space.session.changed_paths()
  for _, change in ipairs(space.checkpoint.pending()) do
    table.insert(changed, change.path)
  end
  return require("space.agent.claims").first_empty(answer, self.job, changed, self.state ~= self.start)
end

---@param answer string
---@return boolean
function Review:shows_unwritten_code(answer)
  if not answer:find("```", 1, true) then
    return false
  end
  local seen = {}
  for _, message in ipairs(space.session.messages()) do
    if message.role ~= "assistant" then
      table.insert(seen, message.content)
    end
  end
  return require("space.agent.claims").shows_unwritten_code(answer, self.job.prompt, table.concat(seen, "\n"))
end

---The host can't tell a question from an order, so the model is asked. If it was a question, the answer stands.
---@return agent.Objection?
function Review:ask_if_wanted()
  if self.was_asked then
    return { stop = GAVE_UP }
  end
  self.was_asked = true
  -- The user has an answer, which a server that fails now must not take away.
  local is_answered, reply = pcall(window.ask, self.job, WAS_A_CHANGE_WANTED)
  if not is_answered then
    space.notice("The answer was not checked: " .. tostring(reply))
    return nil
  end
  local text = reply.message.content
  if reply.problem or text:lower():find("^%W*no%f[%W]") then
    return nil
  elseif reply.message.calls[1] then
    space.session.add({ role = "user", content = WAS_A_CHANGE_WANTED })
    return { reply = reply }
  elseif text:lower():find("^%W*yes%f[%W]") or text:find("```", 1, true) or self:empty_claim(text) then
    return { stop = GAVE_UP }
  end
end

---@param answer string
---@return agent.Objection? # nil where the answer stands
function Review:judge(answer)
  self.state = project_state()
  local has_changed = self.state ~= self.start
  local broken = has_changed and self:check_changes()
  if broken then
    return broken
  elseif self.is_denied or space.session.state().planning then
    return nil
  end
  local claim, is_idle = self:empty_claim(answer), not has_changed and not self.has_other_effect
  local missing = claim and claim.is_sure and claim.paths[1]
  if not missing and not (is_idle and self.has_failed_write) then
    local seems_undone = is_idle and (claim or self.is_last_failed or self:shows_unwritten_code(answer))
    return seems_undone and self:ask_if_wanted() or nil
  elseif not self.is_reminded then
    self.is_reminded = true
    local retry = missing and "The model claimed a change that it didn't make" or "The change is not made yet"
    return { retry = retry, message = NOT_WRITTEN:format(missing and " to " .. missing or "") }
  elseif missing then
    local message = ("Unfinished: the answer claims a change, but nothing was written to %s."):format(missing)
    return { stop = { kind = "unfinished", message = message, stalled = is_idle } }
  end
  return { stop = GAVE_UP }
end

local review = {}

---@param job space.Job
---@return agent.Review
function review.new(job)
  local state = project_state()
  local self = { job = job, start = state, state = state, states = { [state] = true }, verdicts = {}, repairs = 0 }
  self.inherited = {}
  if job.is_sub_agent and space.checkpoint.pending()[1] then
    for _, name in ipairs(require("space.code.verify").turn().names) do
      self.inherited[name] = true
    end
  end
  return setmetatable(self, Review)
end

return review
