-- The summary that stands in for the earlier messages.

local protocols = require("space.agent.protocols")
local results = require("space.agent.results")

local summary = {}

local MIN_TOKENS = 64
local MAX_TOKENS = 1024
local MAX_FOCUS_BYTES = 2000
local MAX_CALLS_LISTED = 30

---The conversation as one text, for where it doesn't fit as it stood.
---@param head agent.Head
---@param messages space.Message[]
---@param bytes integer
---@return space.model.Request
local function as_transcript(head, messages, bytes)
  local plain = { protocol = "fence", system = "", tools = {}, open = false, model = head.model }
  local lines = {}
  for index, message in ipairs(protocols.write(plain, messages).messages) do
    lines[index] = ("%s: %s"):format(message.role, results.cut(message.content, math.floor(bytes / 4)))
  end
  return { messages = { { role = "user", content = results.cut(table.concat(lines, "\n", 2), bytes) } } }
end

---@param head agent.Head
---@param request space.model.Request
---@param tokens integer
---@param focus? string
---@return string? # nil for a summary that is empty or cut, or a request that doesn't fit
local function ask(head, request, tokens, focus)
  -- About three tokens a word leaves a model that overshoots room to finish.
  local instruction = space.session.render("summary", { words = math.floor(tokens / 3) })
  if focus and focus ~= "" then
    instruction = ("%s\nAbove all, follow this: %s"):format(instruction, results.cut(focus, MAX_FOCUS_BYTES))
  end
  table.insert(request.messages, { role = "user", content = instruction })
  request.schema, request.max_tokens, request.think = nil, tokens, false
  if space.model.tokens(request) + tokens > head.model.window then
    return nil
  end
  local reply, failure = space.model.chat(request)
  if failure and failure.kind ~= "overflow" and failure.kind ~= "bad_call" then
    error(failure.message, 0)
  elseif not reply or reply.cut or reply.endless or reply.calls[1] then
    return nil
  end
  -- A model that is shown tools may write a call, which is no summary.
  local reader = require("space.agent.reply").reader(head.protocol)
  reader:push(reply.text)
  local read = reader:finish()
  return not read.problem and not read.calls[1] and read.text ~= "" and read.text or nil
end

---Has the model write it. The first request starts like the one before, so the server need not read it again.
---@param head agent.Head
---@param messages space.Message[]
---@param tokens integer
---@param focus? string what it should dwell on
---@return string?
function summary.by_model(head, messages, tokens, focus)
  space.status("summarising the conversation")
  tokens = math.max(MIN_TOKENS, math.min(tokens, MAX_TOKENS))
  return ask(head, protocols.write(head, messages), tokens, focus)
    or ask(head, as_transcript(head, messages, math.floor(space.model.info().room_bytes * 2 / 3)), tokens, focus)
end

---What can be said without a model: an earlier summary, all that the user asked, and the latest calls.
---@param messages space.Message[]
---@return string
function summary.by_host(messages)
  local lines, calls = {}, {}
  for index, message in ipairs(messages) do
    if message.prompt then
      table.insert(lines, "The user asked: " .. message.prompt)
    elseif index == 1 then
      table.insert(lines, message.content)
    end
    for _, call in ipairs(message.calls or {}) do
      table.insert(calls, call.name .. (type(call.arguments.path) == "string" and " " .. call.arguments.path or ""))
    end
  end
  if calls[1] then
    table.insert(lines, "You called: " .. table.concat(calls, "; ", math.max(#calls - MAX_CALLS_LISTED, 0) + 1))
  end
  return table.concat(lines, "\n")
end

return summary
