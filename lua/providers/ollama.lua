-- Ollama's native API.

local memory = require("space.provider.memory")
local schema = require("space.provider.schema")
local wire = require("space.provider.wire")

-- For a list or a description, neither of which waits for a model to run.
local FETCH_SECONDS = 30
-- What Ollama's errors mean to the loop, by a part of their text.
local KINDS = {
  { "does not support tools", "no_tools" },
  { "exceeds the context length", "overflow" },
  { "longer than the context length", "overflow" },
  { "exceeds the available context", "overflow" },
  { "error parsing tool call", "bad_call" },
  { "failed to parse JSON", "bad_call" },
  { "failed to parse XML", "bad_call" },
  { "XML syntax error", "bad_call" },
  { "^tool '.*' not found", "bad_call" },
  -- Go's own words, where a parser passes them on. With more before them, they are about the connection to the runner.
  { "^EOF$", "bad_call" },
  { "^expected element type", "bad_call" },
  { "^invalid character", "bad_call" },
  { "^unexpected end of JSON input", "bad_call" },
  { "invalid tool call", "bad_call" },
  { "empty function name", "bad_call" },
  { "mismatched arg_key", "bad_call" },
  { "incomplete GLM tool call", "bad_call" },
  { "^model .* not found", "missing_model" },
  { "server busy", "busy" },
  { "unexpectedly stopped", "busy" },
}
local OUT_OF_MEMORY = {
  "requires more system memory",
  "out.?of.?memory",
  "out.?of.?device.?memory",
  "malloc failed",
  "failed to allocate",
  "allocation failed",
  "not enough memory",
  "insufficient memory",
}
local LEVELS = { "low", "medium", "high", "max" }

---What `describe` found out, for `chat`.
---@class ollama.Notes
---@field way_to_open? "message"|"chatml"
---@field hides_calls? boolean the template prints a message's text or its calls, never both
---@field think_values? any[]

---@param message string
---@param model? string
---@param status? integer
---@return space.provider.Failure
local function failure(message, model, status)
  local kind = (status == 429 or (status or 0) >= 502) and "busy" or (status == 401 and "unauthorized" or "other")
  for _, entry in ipairs(KINDS) do
    if message:find(entry[1]) then
      kind = entry[2]
      break
    end
  end
  for _, words in ipairs(kind ~= "bad_call" and OUT_OF_MEMORY or {}) do
    if message:lower():find(words) then
      return { kind = "other", message = message .. ". Use a smaller model, or a smaller --window" }
    end
  end
  if kind == "missing_model" then
    message = ("Ollama has no model %s. Get it with `space models pull %s`"):format(model, model)
  elseif kind ~= "bad_call" then
    message = "Ollama says: " .. message
  end
  return { kind = kind, message = message }
end

---@param path string
---@param body? table
---@param options? { timeout?: number, method?: string }
---@return space.http.Stream?, space.provider.Failure?
local function open(path, body, options)
  options = options or {}
  local request = { url = path, json = body, timeout = options.timeout, method = options.method }
  local response, problem = space.http.stream(request)
  if problem and problem.kind == "unreachable" then
    problem.message = problem.message .. ". Start Ollama with `ollama serve` or `space setup`, or check OLLAMA_HOST"
  end
  if not response or response.status == 200 then
    return response, problem
  end
  local reason = (wire.decode(response.body or "") or {}).error
  if type(reason) ~= "string" then
    local hint = response.status == 401 and "" or "; is that an Ollama server?"
    reason = ("status %d from %s%s"):format(response.status, response.url, hint)
  end
  local refusal = failure(reason, body and body.model, response.status)
  refusal.retry_after = tonumber(response.headers["retry-after"] or "")
  return nil, refusal
end

---@param path string
---@param body? table
---@return table?, space.provider.Failure?
local function fetch(path, body)
  local response, problem = open(path, body, { timeout = FETCH_SECONDS })
  if not response then
    return nil, problem
  end
  local value = wire.decode_all(response)
  if not value then
    return nil, { message = response.url .. " sent no JSON; check that OLLAMA_HOST names an Ollama server" }
  end
  return value
end

---Hands each frame of a streamed answer to `read`.
---@param response space.http.Stream
---@param model string
---@param read fun(frame: table)
---@return true?, space.provider.Failure?
local function follow(response, model, read)
  for line in response.messages do
    local frame = wire.decode(line)
    if not frame then
      return nil, { kind = "busy", message = "Ollama sent a line that is not JSON" }
    end
    local complaint = wire.text(frame.error) or wire.text(wire.table(frame.error).message)
    if complaint then
      return nil, failure(complaint, model)
    end
    read(frame)
  end
  return true
end

---@param shown table
---@return table<string, true>
local function capabilities(shown)
  local can = {}
  for _, capability in ipairs(wire.table(shown.capabilities)) do
    can[capability] = true
  end
  return can
end

---@param model table # from the list of models, or from `show`
---@return boolean
local function is_forwarded(model)
  return (wire.text(model.remote_host) or wire.text(model.remote_model)) ~= nil
end

---@param message space.provider.Message
---@param notes ollama.Notes
---@return table
local function write_message(message, notes)
  local content = message.calls and notes.hides_calls and "" or message.content
  local written = { role = message.role, content = content, thinking = message.thinking }
  if message.call then
    written.tool_name, written.tool_call_id = message.call.name, message.call.id
  end
  for index, image in ipairs(message.images or {}) do
    written.images = written.images or {}
    written.images[index] = image.data
  end
  for index, call in ipairs(message.calls or {}) do
    written.tool_calls = written.tool_calls or {}
    written.tool_calls[index] = { id = call.id, ["function"] = { name = call.name, arguments = call.arguments } }
  end
  return written
end

---@param tool table
---@return table
local function write_tool(tool)
  tool.parameters = schema.flatten(tool.parameters)
  return wire.nested_tool(tool)
end

---@param request space.provider.Request
---@param notes ollama.Notes
---@return table
local function write_request(request, notes)
  local options, think = request.options, request.think
  if type(think) == "string" then
    -- A level that the model doesn't list would silently mean its default.
    think = wire.nearest_level(think, notes.think_values or LEVELS) or true
  elseif request.thought and think then
    -- Otherwise the server waits for a thought before it applies a schema.
    think = false
  end
  if request.thought and think and request.schema then
    schema.tell(request)
  end
  options.num_ctx, options.num_predict = request.window, request.max_tokens
  local body = {
    model = request.model,
    messages = space.json.array(),
    tools = wire.tools(request, write_tool),
    format = request.schema,
    think = think,
    options = options,
    keep_alive = space.settings().keep_alive or "30m",
    -- Otherwise a prompt that is too long loses its start, without a word.
    truncate = false,
    shift = false,
  }
  for index, message in ipairs(request.messages) do
    body.messages[index] = write_message(message, notes)
  end
  if request.thought then
    -- The model goes on from here. Only a message with some content counts as past its thought.
    table.insert(body.messages, { role = "assistant", thinking = request.thought .. "\n", content = "\n\n" })
  end
  return body
end

---How a reply can be started for the model. Some templates leave a last message of the assistant's open. Of the others,
---ChatML is plain enough to write here.
---@param shown table
---@return "message"|"chatml"|nil
local function way_to_open(shown)
  local template = not is_forwarded(shown) and wire.text(shown.template) or ""
  if template:find("if not $last", 1, true) then
    return "message"
  elseif template:find("<|im_start|>assistant", 1, true) then
    return "chatml"
  end
end

---@param request space.provider.Request
---@param body table for a chat; it may become one for a completion
---@param notes ollama.Notes
---@return boolean
local function leave_open(request, body, notes)
  local is_plain = request.opening and not (request.tools or request.schema or request.think or request.thought)
  local way = is_plain and notes.way_to_open
  if way == "message" then
    table.insert(body.messages, { role = "assistant", content = request.opening })
    return true
  elseif not way then
    return false
  end
  local turns = {}
  for index, message in ipairs(request.messages) do
    turns[index] = ("<|im_start|>%s\n%s<|im_end|>\n"):format(message.role, message.content)
  end
  body.messages, body.raw = nil, true
  body.prompt = table.concat(turns) .. "<|im_start|>assistant\n" .. request.opening
  return true
end

---@param frame table
---@param emit space.provider.Emit
local function read_frame(frame, emit)
  local message = wire.table(frame.message)
  wire.show(emit, "thinking", message.thinking)
  wire.show(emit, "text", message.content or frame.response)
  for _, call in ipairs(wire.table(message.tool_calls)) do
    local called, id = wire.table(wire.table(call)["function"]), wire.text(wire.table(call).id)
    emit({ type = "call", id = id, name = wire.text(called.name) or "", arguments = called.arguments })
  end
  if frame.done == true then
    emit({
      type = "done",
      cut = frame.done_reason == "length",
      input_tokens = wire.count(frame.prompt_eval_count),
      output_tokens = wire.count(frame.eval_count),
      seconds = (tonumber(frame.eval_duration) or 0) / 1e9,
    })
  end
end

---@param model string
---@return table? # nil where it is not in memory
local function loaded_model(model)
  for _, loaded in ipairs(wire.table((fetch("/api/ps") or {}).models)) do
    local name = tostring(wire.table(loaded).name):lower()
    if name == model:lower() or name == model:lower() .. ":latest" then
      return loaded
    end
  end
end

---The window that the user set in Ollama. A setting of the server's own process shows in none of its answers.
---@param shown table
---@return integer
local function configured_window(shown)
  local in_modelfile = tonumber(tostring(shown.parameters):match("num_ctx%s+(%d+)"))
  local in_environment = tonumber(space.env("OLLAMA_CONTEXT_LENGTH") or "")
  return math.tointeger(math.max(in_modelfile or 0, in_environment or 0)) or 0
end

---The least that a model takes, if it must think. Where the server lists no values, its other words have to tell.
---@param values? any[]
---@param shown table
---@param model string
---@return true|string|nil
local function least_thinking(values, shown, model)
  local info, template = wire.table(shown.model_info), tostring(shown.template)
  for _, value in ipairs(values or {}) do
    if value == false or value == "none" then
      return nil
    end
  end
  if values then
    return wire.nearest_level("minimal", values) or true
  elseif (tostring(info["general.architecture"]) .. model):find("gpt%-?oss") then
    return "low"
  elseif template:find("<think>%s*{{%-?%s*end") and not template:find("%.Think%f[%W]") then
    -- The template opens a thought, and has no switch.
    return true
  end
  return (tostring(info["general.finetune"]) .. model):lower():find("thinking") and true
end

---@param request space.provider.Request
---@param emit space.provider.Emit
---@return true?, space.provider.Failure?
local function stream(request, emit)
  local notes = request.notes or {} --[[@as ollama.Notes]]
  local body = write_request(request, notes)
  local is_open = leave_open(request, body, notes)
  local response, problem = open(body.raw and "/api/generate" or "/api/chat", body)
  if not response then
    return nil, problem
  end
  wire.show(emit, "text", is_open and request.opening)
  return follow(response, request.model, function(frame)
    read_frame(frame, emit)
  end)
end

---What `space setup`, `models`, `doctor` and `bench` ask of the server.
---@type table<string, fun(argument: any, emit: function): any, space.provider.Failure?>
local actions = { is_cloud = wire.is_cloud_name }

function actions.version()
  local answer, problem = fetch("/api/version")
  return answer and (wire.text(answer.version) or "of an unknown version"), problem
end

---@param model string
function actions.loaded(model)
  local loaded = loaded_model(model)
  return loaded
    and {
      bytes = wire.count(loaded.size),
      vram_bytes = wire.count(loaded.size_vram),
      window = wire.count(loaded.context_length),
    }
end

---@param model string
function actions.inspect(model)
  local shown, problem = fetch("/api/show", { model = model })
  if not shown then
    return nil, problem
  end
  local info, can = wire.table(shown.model_info), capabilities(shown)
  local pre_tokenizer = wire.text(info["tokenizer.ggml.pre"]) or "default"
  return {
    can_chat = can.completion,
    takes_tools = can.tools,
    has_template = not tostring(shown.template):find("^%s*{{ %.Prompt }}%s*$"),
    lacks_pre_tokenizer = info["tokenizer.ggml.model"] == "gpt2" and pre_tokenizer == "default",
    parameters = wire.count(info["general.parameter_count"]),
    bytes_a_token = memory.bytes_a_token(info),
    file = ("\n" .. tostring(shown.modelfile)):match("\nFROM ([^\r\n]+)"),
  }
end

---@param model string
function actions.delete(model)
  local _, problem = open("/api/delete", { model = model }, { method = "DELETE", timeout = FETCH_SECONDS })
  return nil, problem
end

---@param request { path: string, body: table }
---@param emit fun(frame: table)
function actions.stream(request, emit)
  local response, problem = open(request.path, request.body)
  if not response then
    return nil, problem
  end
  return follow(response, request.body.model, emit)
end

---@type space.Provider
return {
  description = "Models that run on your own machine, in Ollama.",
  address_variable = "OLLAMA_HOST",
  key_variable = "OLLAMA_API_KEY",
  key_optional = true,
  default_model = "qwen3:4b-instruct-2507-q4_K_M",
  warm_up = true,
  sets_window = true,

  describe = function(model, context)
    local cloud = {
      message = model
        .. " runs in Ollama's cloud, so your code would leave this machine. "
        .. "Choose a local model, or set `allow_cloud = true` in config.toml",
    }
    -- By name first, because even asking about such a model goes out.
    if wire.is_cloud_name(model) and not context.allow_cloud then
      return nil, cloud
    end
    local shown, problem = fetch("/api/show", { model = model })
    if not shown then
      return nil, problem
    elseif is_forwarded(shown) and not context.allow_cloud then
      return nil, cloud
    end
    local info, can = wire.table(shown.model_info), capabilities(shown)
    local family = tostring(info["general.architecture"] or "")
    local billions = tostring(wire.table(shown.details).parameter_size):match("^([%d.]+)B")
    local parameters = tonumber(info["general.parameter_count"]) or (tonumber(billions or "") and billions * 1e9)
    local values = wire.table(shown.thinking).values
    values = wire.table(values)[1] ~= nil and values or nil
    local least = least_thinking(values, shown, model)
    return {
      family = family,
      parameters = parameters,
      window = math.max(memory.window(info, parameters, context.memory), configured_window(shown)),
      context = math.tointeger(info[family .. ".context_length"] or false),
      -- An older server lists no capabilities; it will say so if it takes no tools.
      tools = can.tools or next(can) == nil,
      opening = not least and way_to_open(shown) ~= nil,
      thinking = can.thinking and not (values and #values == 1 and values[1] == false),
      least_thinking = least,
      images = can.vision,
      remote = wire.is_cloud_name(model) or is_forwarded(shown),
      notes = {
        way_to_open = way_to_open(shown),
        hides_calls = tostring(shown.template):find("else if .ToolCalls", 1, true) ~= nil,
        think_values = values,
      },
    }
  end,

  models = function()
    local tags, problem = fetch("/api/tags")
    if not tags then
      return nil, problem
    end
    local models = space.json.array()
    for _, model in ipairs(wire.table(tags.models)) do
      local name = wire.text(wire.table(model).name)
      if name then
        local details = wire.table(model.details)
        local size, quantization = wire.text(details.parameter_size), wire.text(details.quantization_level)
        models[#models + 1] = {
          name = name,
          bytes = wire.count(model.size),
          remote = wire.is_cloud_name(name) or is_forwarded(model),
          details = size and quantization and size .. " " .. quantization,
        }
      end
    end
    return models
  end,

  manage = function(action, argument, emit)
    return actions[action](argument, emit)
  end,

  chat = function(request, emit)
    if request.watched then
      -- Ollama is silent during both waits, and the first is the one that users wonder about.
      space.status(loaded_model(request.model) and "reading the prompt" or "loading the model")
    end
    local finished, problem = stream(request, emit)
    local complaint = problem and problem.message or ""
    if complaint:find("token repeat limit") then
      emit({ type = "done", endless = true })
      return true
    elseif complaint:find("must alternate") or complaint:find("Unexpected role") then
      -- Only a few templates mind, and the others are better off with the messages as they were.
      request.messages = wire.alternating(request.messages)
      return stream(request, emit)
    end
    return finished, problem
  end,
}
