-- The loop: the model picks each call, until it answers. The host first finds the code, and last checks the work.

local guard = require("space.agent.guard")
local instructions = require("space.instructions")
local lists = require("space.lists")
local plan = require("space.agent.plan")
local review = require("space.agent.review")
local shell = require("space.shell")
local window = require("space.agent.window")

---@class agent.Turn
---@field job space.Job
---@field guard agent.Guard
---@field review agent.Review
---@field plan agent.Plan
---@field steering string[] what the user has typed during the turn

---@param turn agent.Turn
---@return boolean # whether the user has typed something since the last time
local function take_steering(turn)
  local texts = space.session.take_steering()
  lists.extend(turn.steering, texts)
  return texts[1] ~= nil
end

---Tells the model what to send instead of an unusable reply.
---@param reply agent.Reply
---@param problem space.reply.Problem
local function correct(reply, problem)
  local correction = require("space.agent.corrections").of(problem, reply.head)
  if problem.kind == "cut_answer" then
    -- The text so far is good, and the rest follows it.
    space.notice(correction.summary)
  else
    space.session.retry(correction.summary)
  end
  if reply.message.content ~= "" then
    space.session.add({ role = "assistant", content = reply.message.content })
  end
  space.session.add({ role = "user", content = correction.advice })
end

---What follows a call that fails is decided in `lib/space/agent/failed_call.lua`.
---@param turn agent.Turn
---@param reply agent.Reply
local function run_calls(turn, reply)
  for _, call in ipairs(space.session.add(reply.message)) do
    local refusal = window.refusal(reply.head, call.name)
    call.problem = refusal or call.problem
    space.tools.run(call, function(outcome)
      -- The tool exists, and the preset leaves it out.
      outcome.denied = outcome.denied or refusal ~= nil and space.tools.find(call.name) ~= nil
      local is_progress = turn.review:observe(call, outcome)
      return instructions.note(call, turn.guard:observe(call, outcome, is_progress))
    end)
  end
end

---Asks the model and runs its calls, until it answers in words.
---@param turn agent.Turn
---@param reply? agent.Reply one that is in hand already
---@return string? answer
---@return space.Stop?
local function work(turn, reply)
  while true do
    local stop = turn.guard:next_step()
    if stop then
      return nil, stop
    end
    if not reply then
      take_steering(turn)
      reply = window.ask(turn.job)
    end
    if reply.problem then
      turn.guard:count_unusable_reply()
      correct(reply, reply.problem)
    elseif reply.message.calls[1] then
      run_calls(turn, reply)
    else
      space.session.add(reply.message)
      if not take_steering(turn) then
        return reply.message.content
      end
    end
    reply = nil
  end
end

---Works until an answer stands: the plan has no step left, and the review has nothing to send back.
---@param turn agent.Turn
---@param answer? string one that is in hand already
---@return space.Stop?
local function finish(turn, answer)
  local stop
  if not answer then
    answer, stop = work(turn)
  end
  while answer do
    local order = turn.plan:next_order()
    local objection = not order and turn.review:judge(answer) or {}
    local message = order or objection.message
    if message then
      if objection.retry then
        space.session.retry(objection.retry)
      end
      space.session.add({ role = "user", content = message })
    elseif not objection.reply then
      return objection.stop
    end
    answer, stop = work(turn, objection.reply)
  end
  return stop
end

---Lets the model explore without changing anything, and puts its plan to the user.
---@param turn agent.Turn
---@return space.Stop?
local function plan_then_finish(turn)
  local answer, stop = space.workflow.read_only(function()
    return work(turn)
  end)
  if not answer then
    return stop
  elseif turn.plan:is_active() then
    -- The model used the plan tool, and has been at work since that was approved.
    return finish(turn, answer)
  end
  return turn.plan:propose(answer) and finish(turn) or nil
end

---Under `auto`, the host takes over from a model that gets nowhere. Not after a no, nor past a closed preset
---or a module's ceiling.
---@param turn agent.Turn
---@param stop space.Stop
---@return string? answer
---@return space.Stop?
local function hand_over(turn, stop)
  local job, _, is_open = turn.job, space.tools.shown()
  if not (stop.stalled and job.fallback and is_open) or turn.review.is_denied or space.session.state().held then
    return nil, stop
  end
  space.session.retry(("%s The %s workflow takes over"):format(stop.message, job.fallback))
  job.stalled, job.max_steps = stop, math.max(job.max_steps - turn.guard.steps, 1)
  job.prompt = table.concat({ job.prompt, table.unpack(turn.steering) }, "\n")
  return space.workflow.call(job.fallback, job)
end

local function report_ended_servers()
  -- A caller's ceiling may rule commands out, and then the list of them too.
  local may_look, report = pcall(shell.ended_servers)
  if may_look and report ~= "" then
    window.attach(report)
  end
end

---@param job space.Job
---@return string? # nil where the answer was shown as it came
---@return space.Stop?
local function run(job)
  ---@type agent.Turn
  local turn =
    { job = job, guard = guard.new(job.max_steps), review = review.new(job), plan = plan.new(job), steering = {} }
  window.attach_code(job)
  if not job.is_sub_agent then
    report_ended_servers()
  end
  if job.schema then
    window.attach(space.session.render("answer", { schema = job.schema }))
  end
  if turn.plan.instruction then
    window.attach(turn.plan.instruction)
  end
  local stop = (turn.plan.instruction and plan_then_finish or finish)(turn)
  if stop then
    return hand_over(turn, stop)
  end
end

---@type space.Workflow
return {
  description = "The model picks each step.",
  risk = { "destructive", "shell", "network", "external" },
  timeout = 30 * 24 * 3600,
  images = true,
  warm_up = function(job)
    return window.write(window.head(), space.session.messages(), job)
  end,
  run = run,
}
