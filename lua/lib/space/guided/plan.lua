-- Splits a large request into steps, gets them approved, and works through them.

local ask = require("space.guided.ask")
local create = require("space.guided.jobs.create")
local layout = require("space.guided.layout")
local locate = require("space.guided.locate")
local request = require("space.guided.request")

local MAX_MODEL_STEPS = 4
local MAX_NAMES_SHOWN = 8

---@alias guided.Work fun(asked: guided.Request, kind?: string): string?, string?

---@param asked guided.Request
---@return string[]
local function model_steps(asked)
  local lines = {}
  for _, file in ipairs(locate.files(asked)) do
    local names = {}
    for index = 1, math.min(#file.outline, MAX_NAMES_SHOWN) do
      names[index] = file.outline[index].name
    end
    lines[#lines + 1] = #lines < MAX_NAMES_SHOWN and ("%s: %s"):format(file.path, table.concat(names, ", ")) or nil
  end
  local steps = { type = "array", items = { type = "string" }, minItems = 2, maxItems = MAX_MODEL_STEPS }
  local prompt =
    "Files:\n%s\n\n%s\n\nList the fewest code changes that do this. Each is one sentence that names its file."
  space.status("Planning")
  return ask.fields(
    prompt:format(table.concat(lines, "\n"), asked.text),
    { type = "object", properties = { steps = steps }, required = { "steps" } }
  ).steps or {}
end

---@param asked guided.Request
---@param kind string
---@param work guided.Work
---@return string[] steps
---@return table<string, guided.Work> prepared how to do those that are more than their text
local function draft(asked, kind, work)
  local steps, prepared = {}, {}
  local function add(text, run)
    text = text:gsub("%s+", " "):gsub("^ ?%d+[.)] ", ""):gsub(" $", "")
    steps[#steps + 1], prepared[text] = text, run
  end
  for item in ("\n" .. asked.text):gmatch("\n%s*%d+[.)] ([^\n]+)") do
    add(item)
  end
  if steps[1] then
    return steps, prepared
  elseif kind == "create" then
    local paths = layout.paths(asked)
    for _, path in ipairs(paths) do
      add("Create " .. path, function()
        return create.file(asked, path, paths)
      end)
    end
  elseif kind == "change" and asked.files[2] and not asked.missing[1] then
    for _, path in ipairs(asked.files) do
      add("Make the change in " .. path, function()
        return work(setmetatable({ files = { path } }, { __index = asked }), kind)
      end)
    end
  elseif kind == "change" then
    for _, text in ipairs(model_steps(asked)) do
      add(text)
    end
  end
  if not steps[1] then
    add(asked.text, function()
      return work(asked, kind)
    end)
  end
  return steps, prepared
end

---@param asked guided.Request
---@param kind string
---@param work guided.Work
---@return string?, string?
return function(asked, kind, work)
  local steps, prepared = draft(asked, kind, work)
  local lines = {}
  for number, step in ipairs(steps) do
    lines[number] = ("%d. %s"):format(number, step)
  end
  local approved, answers = space.session.propose(table.concat(lines, "\n") .. "\n"), {}
  for number, step in ipairs(approved or {}) do
    local answer, reason = (prepared[step] or work)(request.read(step, asked.job, asked.files))
    if not answer then
      local kept = number > 1 and " The changes of the steps before it remain." or ""
      return nil, ("Stopped at step %d.%s %s"):format(number, kept, reason)
    end
    answers[number] = answer
    space.session.finish_step(number)
  end
  return table.concat(answers, "\n")
end
