-- The host steers. The model names the kind of job, and then answers one small question at a time.

local dialogue = require("space.guided.dialogue")
local lists = require("space.lists")
local output = require("space.output")
local plan = require("space.agent.plan")

local MAX_STEPS, MAX_TRUSTED_LINES = 6, 2

---@param talk guided.Dialogue
---@param kind string a job's or a tool's name
---@return string? answer nil where it was shown as it came
local function work(talk, kind)
  for _, tool in ipairs(talk.tools) do
    if tool.name == kind then
      return require("space.guided.jobs.tool")(talk, tool)
    end
  end
  if kind == "chat" then
    return talk:say("Now reply to my message in plain words, briefly.")
  end
  return require("space.guided.jobs." .. kind)(talk)
end

---Has the model split the request into steps, and after the user's yes, does each as a request of its own.
---@param talk guided.Dialogue
---@return string?
local function work_by_plan(talk)
  local question = "List the separate changes that I asked for, and no others. Write each as a whole order that names "
    .. "its file and repeats all its details."
  local field = { name = "steps", type = "array", minItems = 1, maxItems = MAX_STEPS }
  local reply = talk:fields(talk:restated() .. question, { field })
  local lines = {}
  for _, step in ipairs(reply and reply.steps or {}) do
    -- A small model may take the question for a part of the request.
    if not question:find(step, 1, true) then
      table.insert(lines, ("%d. %s"):format(#lines + 1, step:gsub("^%s*%d+[.)]%s", ""):gsub("%s+", " ")))
    end
  end
  if not lines[1] then
    dialogue.give_up("the model wrote no plan")
  end
  local steps, reports = space.session.propose(table.concat(lines, "\n")), {}
  for number, step in ipairs(steps or {}) do
    local part = talk:for_step(step)
    local kind = part:kind() or dialogue.give_up("the model did not say what kind of job step " .. number .. " is")
    table.insert(reports, work(part, kind --[[@as string]]) or "")
    space.session.finish_step(number)
  end
  return table.concat(reports, "\n")
end

---@param talk guided.Dialogue
---@return string?
local function steer(talk)
  local job, kind = talk.job, talk:kind()
  -- The loop has found that a change is wanted, so words won't do.
  local is_evasive = (kind == "question" or kind == "chat") and job.stalled and job.stalled.kind == "unfinished"
  if not kind or is_evasive then
    dialogue.give_up(job.stalled or "the model did not say what kind of job this is; try --workflow agent")
  elseif kind == "steps" or kind ~= "question" and kind ~= "chat" and plan.instruction(job) then
    return work_by_plan(talk)
  end
  return work(talk, kind --[[@as string]])
end

---@param job space.Job
---@return string?
---@return space.Stop?
local function run(job)
  local talk, before = dialogue.new(job), space.json.encode(space.checkpoint.pending())
  local finished, answer = pcall(steer, talk)
  if not finished and type(answer) ~= "table" then
    error(answer, 0)
  elseif not finished then
    return nil, answer --[[@as space.Stop]]
  elseif not job.stalled and space.json.encode(space.checkpoint.pending()) == before then
    return answer
  end
  local verdict = require("space.code.verify").turn()
  if verdict.broken or talk.count.logic > MAX_TRUSTED_LINES and not verdict.fixed[1] then
    local why = verdict.broken and "the changes break " .. output.first(verdict.names, 5):gsub("\n", ", ")
      or "no test shows that the changes do what you asked, so check them"
    local message = ("%s\nUnfinished: %s. `space undo` takes them back."):format(answer or "", why)
    return nil, { kind = "unfinished", message = output.trim(message) }
  elseif verdict.unchecked then
    space.notice(verdict.unchecked)
  end
  return answer and verdict.passed[1] and ("%s\nChecked by %s."):format(answer, table.concat(verdict.passed, ", "))
    or answer
end

---@type space.Workflow
return {
  description = "The host steers, in small questions that a check judges. For small models.",
  risk = { "destructive", "shell", "network", "external" },
  timeout = 4 * 3600,
  warm_up = function(job)
    local talk = dialogue.new(job)
    return lists.extend(talk.preamble, lists.slice(talk.messages, 1, #talk.messages - 1))
  end,
  run = run,
}
