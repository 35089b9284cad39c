-- What the model sees: the next request, made to fit, and the reply to it.

local prompt = require("space.agent.prompt")
local protocols = require("space.agent.protocols")
local reply_reader = require("space.agent.reply")

local window = {}

local MAX_OVERFLOWS = 4
-- The bytes of code that come with a request: an eighth of the window's tokens, within these.
local MIN_CODE_BYTES = 1200
local MAX_CODE_BYTES = 12000

---@class agent.Reply
---@field message space.Message as the conversation would hold it
---@field problem? space.reply.Problem why it is unusable
---@field head agent.Head of the request

---Reads the prompts, the tools and the settings as they are saved now.
---@return agent.Head
function window.head()
  local model = space.model.info()
  local tools, open = space.tools.shown()
  return { protocol = model.protocol, system = prompt.system(model, tools), tools = tools, open = open, model = model }
end

---@param head agent.Head
---@param messages space.Message[]
---@param job space.Job
---@return space.model.Request
function window.write(head, messages, job)
  local request = protocols.write(head, messages)
  -- The answer's schema goes along only where it leaves the model free to call tools and to write a plan.
  if job.schema and head.protocol == "native" and head.model.schema_with_tools then
    request.schema = not space.session.state().planning and job.schema or nil
  end
  return request
end

---The messages, after making room for them if need be.
---@param head agent.Head
---@return space.Message[]
function window.fitting_messages(head)
  local messages = space.session.messages()
  if space.model.tokens(protocols.write(head, messages)) <= head.model.room then
    return messages
  end
  local _, failure = space.workflow.call("compact", { head = head })
  if failure then
    error(failure, 0)
  end
  return space.session.messages()
end

---Adds a text to the prompt that began the turn.
---@param text string
function window.attach(text)
  space.session.add({ role = "user", content = text, attached = true })
end

---Adds the code that the request most likely concerns, unless the model has it in view already.
---@param job space.Job
function window.attach_code(job)
  local excerpts = require("space.excerpts")
  local locate = require("space.code.locate")
  local messages, regions = space.session.messages(), {}
  for _, region in ipairs(locate.rank(job.prompt)) do
    local is_in_view = false
    for _, message in ipairs(messages) do
      is_in_view = is_in_view or message.content:find(region.text, 1, true) ~= nil
    end
    if not is_in_view then
      table.insert(regions, region)
    end
  end
  local bytes = math.max(MIN_CODE_BYTES, math.min(math.floor(space.session.state().window / 8), MAX_CODE_BYTES))
  regions = excerpts.pick(regions, bytes)
  if regions[1] then
    window.attach("Code in the project that may matter here:\n" .. excerpts.describe(regions))
  end
end

---Why the model may not call a tool, if it may not.
---@param head agent.Head
---@param name string
---@return string?
function window.refusal(head, name)
  local is_allowed = head.open
  for _, tool in ipairs(head.tools) do
    is_allowed = is_allowed or tool.name == name
  end
  if is_allowed and space.tools.find(name) then
    return nil
  end
  return ("There is no tool named %q. Use one of: %s."):format(name, protocols.tool_names(head))
end

---What the user typed is theirs to have run. What came from a file or a tool is not.
---@param messages space.Message[]
---@param call string as the model wrote it
---@return boolean
local function is_quoted(messages, call)
  for index, message in ipairs(messages) do
    local is_typed = (message.prompt or ""):find(call, 1, true)
    -- The first message may be a summary.
    local holds_data = message.call or message.prompt or message.attached or index == 1
    if holds_data and not is_typed and message.content:find(call, 1, true) then
      return true
    end
  end
  return false
end

---Some models end their thought with the call, and then reply with nothing. A call that they think past is no call.
---@param reader space.reply.Reader a new one
---@param thought string
---@return space.reply.Read?
local function call_that_ends(reader, thought)
  reader:push(thought)
  local read = reader:finish()
  local start = thought:find("%S") or 1
  return read.calls[1] and thought:sub(start, start + #read.text - 1) == read.text and read or nil
end

---@param head agent.Head
---@param job space.Job
---@param aside? string
---@return agent.Reply?
---@return space.provider.Failure?
local function stream(head, job, aside)
  local messages = window.fitting_messages(head)
  local function new_reader()
    return reply_reader.reader(head.protocol, function(call)
      return is_quoted(messages, call)
    end)
  end
  local reader = new_reader()
  local show = aside and function(_) end or space.session.show
  if aside then
    table.insert(messages, { role = "user", content = aside })
  end
  local streamed, failure = space.model.chat(window.write(head, messages, job), {
    in_conversation = not aside,
    on_text = function(chunk)
      show(reader:push(chunk))
    end,
    on_restart = function()
      reader = new_reader()
    end,
  })
  if not streamed then
    return nil, failure
  elseif streamed.endless then
    return { message = { role = "assistant", content = "" }, problem = { kind = "endless" }, head = head }
  end
  local thought = streamed.thinking
  -- With nothing to go on from, a cut reply is an empty one.
  local is_cut = streamed.cut and (streamed.text:find("%S") or streamed.calls[1]) ~= nil
  local read = reader:finish({ calls = streamed.calls, cut = is_cut })
  show(read.rest)
  local is_empty = read.problem and read.problem.kind == "empty" and not streamed.cut
  local in_thought = is_empty and call_that_ends(new_reader(), thought)
  if in_thought then
    thought, read.calls, read.problem = in_thought.text, in_thought.calls, nil
  end
  local message = { role = "assistant", content = read.text, calls = read.calls, replay = streamed.replay }
  message.thinking = thought:find("%S") and thought or nil
  return { message = message, problem = read.problem, head = head }
end

---Streams the next reply. It asks again where the request was too long, or had tools that the server refuses.
---@param job space.Job
---@param aside? string a question to end the request with. Neither it nor the reply is shown or recorded
---@return agent.Reply
function window.ask(job, aside)
  local overflows = 0
  while true do
    local head = window.head()
    local reply, failure = stream(head, job, aside)
    if reply then
      return reply
    end
    ---@cast failure -nil
    if failure.kind == "bad_call" then
      local problem = { kind = "malformed", reason = failure.message }
      return { message = { role = "assistant", content = "" }, problem = problem, head = head }
    elseif failure.kind == "no_tools" and space.model.info().protocol ~= head.protocol then
      space.notice(head.model.name .. " takes no native tool calls, so it gets the fence protocol.")
    elseif failure.kind == "no_tools" then
      error(failure.message .. "; use --tool-protocol fence", 0)
    elseif failure.kind == "overflow" and overflows < MAX_OVERFLOWS then
      overflows = overflows + 1
    else
      error(failure.message, 0)
    end
  end
end

return window
