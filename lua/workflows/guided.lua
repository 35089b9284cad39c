-- The workflow for small models: the host steers, and the model answers one small question at a time.

---@param asked guided.Request
---@return string kind
---@return space.ToolSummary? tool
local function sorted(asked)
  local sort = require("space.guided.sort")
  local kind = sort.by_words(asked)
  local is_open = not kind
    or kind == "chat"
    or kind == "command"
    or not asked.files[1] and (kind == "answer" or kind == "compute")
  local tool = require("space.guided.jobs.tool").pick(asked, is_open)
  return tool and "tool" or kind or sort.by_subject(asked), tool
end

---@param asked guided.Request
---@param kind? string
---@param tool? space.ToolSummary
---@return string?, string?
local function work(asked, kind, tool)
  if not kind or kind == "tool" and not tool then
    kind, tool = sorted(asked)
  end
  if tool then
    return require("space.guided.jobs.tool").run(asked, tool)
  elseif kind == "chat" then
    return require("space.guided.jobs.answer")(asked, true)
  end
  local job = require("space.guided.jobs." .. kind)
  return (type(job) == "table" and job.run or job)(asked)
end

---@param job space.Job
---@return string?, string?
local function steer(job)
  local note = require("space.guided.jobs.note")
  local noted = note.read(job.prompt)
  if noted then
    return note.save(noted)
  end
  local history = require("space.guided.history")
  local asked = history.resolve(require("space.guided.request").read(job.prompt, job, history.recent(job)))
  local kind, tool = sorted(asked)
  local is_talk = kind == "answer" or kind == "chat"
  local is_large = require("space.complexity").needs_plan(asked.text)
  if job.prompt == space.session.state().goal or not is_talk and (job.planning or is_large) then
    return require("space.guided.plan")(asked, kind, work)
  end
  return work(asked, kind, tool)
end

---@type space.Workflow
return {
  description = "The host steers, in small separate requests. For models under 3B.",
  risk = { "destructive", "shell", "network", "external" },
  timeout = 4 * 3600,
  warm_up = function(job)
    return require("space.guided.ask").first_messages(job)
  end,
  run = function(job)
    local ran, answer, reason = pcall(steer, job)
    if ran then
      return answer, reason
    end
    local change = require("space.guided.change")
    reason = tostring(answer):gsub("^lib/[%w/]+%.lua:%d+: ", "")
    if not change.is_refusal(reason) then
      pcall(change.restore)
    end
    local left = table.concat(change.on_trial(), ", ")
    return nil,
      reason .. (left ~= "" and ("\nAn unchecked draft is still in %s; undo takes it back."):format(left) or "")
  end,
}
