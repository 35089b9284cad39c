-- Makes room in the window: old results go first, then a summary replaces all but the latest step.
-- This alone rewrites what was sent before, which costs the server's cache, so it frees a lot at once.

local failed_call = require("space.agent.failed_call")
local lists = require("space.lists")
local plan = require("space.agent.plan")
local protocols = require("space.agent.protocols")
local results = require("space.agent.results")
local summary = require("space.agent.summary")

-- A shorter result costs about as much as the note that would replace it.
local WORTH_DROPPING = 200
local MIN_RESULT_BYTES = 100
-- Of those that began and steered the latest turn.
local MAX_PROMPTS_KEPT = 5
local TOO_LONG = "the prompt and the tools take about %d tokens, and %s has room for %d. Send less, use a smaller "
  .. "--preset, or raise the window with --window or /window"

---@param first space.Message[]
---@param second space.Message[]
---@return space.Message[]
local function join(first, second)
  return lists.extend(lists.slice(first, 1, #first), second)
end

---Splits off what the model has yet to see: the latest calls with their results, or else the latest prompt.
---@param messages space.Message[]
---@return space.Message[] older
---@return space.Message[] latest
local function split(messages)
  local start, prompt = #messages, nil
  while start > 0 and messages[start].role ~= "assistant" do
    prompt = prompt or messages[start].prompt and start
    start = start - 1
  end
  if start == 0 or not messages[start].calls then
    start = prompt or #messages
  end
  return lists.slice(messages, 1, start - 1), lists.slice(messages, start, #messages)
end

---@param messages space.Message[]
---@return space.Message[]
local function without_results(messages)
  local kept = {}
  for _, message in ipairs(messages) do
    local lighter = { role = message.role, content = message.content, calls = message.calls, call = message.call }
    lighter.prompt, lighter.images, lighter.attached = message.prompt, message.images, message.attached
    if message.call and #message.content > WORTH_DROPPING then
      lighter.content = ("[dropped; read_result(id=%q) has it]"):format(message.call.id)
    end
    table.insert(kept, lighter)
  end
  return kept
end

---Cuts each result of a step, and each long argument of its calls, to at most `bytes`.
---@param step space.Message[]
---@param wholes table<string, string> by the call's id
---@param bytes integer
local function shorten(step, wholes, bytes)
  for _, message in ipairs(step) do
    if message.call and #message.content > bytes then
      local id = message.call.id
      wholes[id] = wholes[id] or space.session.result(id) or message.content
      local text = results.fit(id, wholes[id], bytes)
      message.content = message.call.ok and text or failed_call.describe(text)
    elseif message.attached then
      message.content = results.cut(message.content, bytes)
    end
    for _, call in ipairs(message.calls or {}) do
      for name, value in pairs(call.arguments) do
        call.arguments[name] = type(value) == "string" and results.cut(value, bytes) or value
      end
    end
  end
end

---The summary, with the goal, the plan and the request, which no summary is trusted to keep.
---@param text string
---@param latest space.Message[]
---@return space.Message
local function opening(text, latest)
  local parts = { "A summary of our conversation so far:\n" .. text }
  local goal, steps = space.session.state().goal, space.session.plan()
  if goal then
    table.insert(parts, "The goal: " .. goal)
  end
  if steps[1] and not steps[#steps].done then
    table.insert(parts, "The approved plan:\n" .. plan.checklist(steps))
  end
  local prompts = space.session.request()
  if not (latest[1] and latest[1].prompt) then
    local request = table.concat(prompts, "\n", math.max(#prompts - MAX_PROMPTS_KEPT, 0) + 1)
    table.insert(parts, "My latest request, word for word:\n" .. request)
  end
  return { role = "user", content = table.concat(parts, "\n\n") }
end

---@param head agent.Head
---@return string? failure
local function make_room(head)
  ---@param messages space.Message[]
  local function size(messages)
    return space.model.tokens(protocols.write(head, messages))
  end
  local room, older, latest = head.model.room, split(space.session.messages())
  local written, refusal = space.session.before_compaction({ messages = older, words = "", is_full = true })
  if refusal then
    return "the window is full. " .. refusal
  end
  local base = { opening(written or "", latest) }
  local free = room - size(base)
  local target = room - math.floor(free / 3)
  local wholes, bytes = {}, head.model.room_bytes
  while size(join(base, latest)) > target and bytes > MIN_RESULT_BYTES do
    bytes = math.floor(bytes * 3 / 4)
    shorten(latest, wholes, bytes)
  end
  local messages, done = join(older, latest), "its latest results were cut"
  if written then
    messages, done = join({ opening(written, latest) }, latest), "a hook summarised the earlier conversation"
  elseif size(messages) > target and older[1] then
    messages, done = join(without_results(older), latest), "old tool results were dropped from it"
  end
  if not written and size(messages) > target and older[1] and size(join(base, latest)) <= room then
    local text = summary.by_model(head, older, math.floor(free / 4))
    done = text and "the earlier conversation was summarised"
      or "only your requests were kept, as far as they fit: the model wrote no summary"
    local most = math.floor(head.model.room_bytes * (room - size(join(base, latest))) / room / 2)
    messages = join({ opening(text or results.cut(summary.by_host(older), most), latest) }, latest)
  end
  if size(messages) > room then
    return TOO_LONG:format(size(messages), head.model.name, room)
  end
  space.session.replace(messages)
  space.notice(("The window was full, so %s."):format(done))
end

---@param words string what the summary should dwell on
---@param keeps_latest? boolean a turn is running
---@return string? failure
local function summarise_all(words, keeps_latest)
  local head, older, latest = require("space.agent.window").head(), space.session.messages(), {}
  if keeps_latest then
    older, latest = split(older)
  end
  if not older[1] or #older + #latest < 2 then
    return "there is nothing to compact yet"
  end
  local text, refusal = space.session.before_compaction({ messages = older, words = words, is_full = false })
  if refusal then
    return refusal
  end
  text = text or summary.by_model(head, older, math.floor(head.model.window / 8), words)
  if not text then
    return "the model wrote no whole summary, so the conversation stays as it is; try again, or use /clear"
  end
  local rest = latest[1] and latest or { { role = "assistant", content = "Understood." } }
  space.session.replace(join({ opening(text, latest) }, rest))
end

---@type space.Workflow
return {
  description = "Summarise the conversation to make room.",
  risk = "filesystem-read",
  internal = true,
  ---@param job { head?: agent.Head, prompt?: string, keeps_latest?: boolean } a head limits it to what that needs
  run = function(job)
    if job.head then
      return nil, make_room(job.head)
    end
    return nil, summarise_all(job.prompt or "", job.keeps_latest)
  end,
}
