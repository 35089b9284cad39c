-- Any server that speaks Chat Completions: vLLM, llama.cpp, LM Studio, OpenRouter and others.

local completions = require("space.provider.completions")
local server = require("space.provider.server")
local wire = require("space.provider.wire")

-- Until the server says otherwise, in its list of models or in a refusal.
local ASSUMED_WINDOW = 32768
local OPTIONS = { "temperature", "top_p", "seed", "stop", "presence_penalty", "frequency_penalty" }
-- These pass a switch for thinking on to the model's template. Others refuse a field that they don't know.
local TAKES_THINK = { vllm = true, llamacpp = true }

---What the server says about a model. Not every server has a list.
---@param model string
---@return table
local function entry_for(model)
  local models = server.catalog({ url = "/models" }) or {}
  for _, listed in ipairs(models) do
    -- llama.cpp serves its one model under any name.
    if listed.name == model or (#models == 1 and listed.entry.owned_by == "llamacpp") then
      return listed.entry
    end
  end
  return {}
end

---@param entry table
---@return boolean # true where the server doesn't say, since it can still refuse
local function sees_images(entry)
  local listed = entry.owned_by == "llamacpp" and entry.capabilities or wire.table(entry.architecture).input_modalities
  for _, ability in ipairs(wire.table(listed)) do
    if ability == "image" or ability == "multimodal" then
      return true
    end
  end
  return type(listed) ~= "table"
end

---@type space.Provider
return {
  description = "A server that speaks OpenAI's Chat Completions, such as vLLM or llama.cpp.",
  address_variable = "OPENAI_BASE_URL",
  key_variable = "OPENAI_API_KEY",
  key_optional = true,

  describe = function(model)
    local entry = entry_for(model)
    local meta = wire.table(entry.meta)
    local window = wire.count(entry.max_model_len) or wire.count(entry.context_length) or wire.count(meta.n_ctx)
    return {
      context = window ~= 0 and window or math.min(ASSUMED_WINDOW, wire.count(meta.n_ctx_train) or ASSUMED_WINDOW),
      parameters = wire.count(meta.n_params),
      thinking = TAKES_THINK[entry.owned_by],
      images = sees_images(entry),
      remote = wire.is_cloud_name(model),
    }
  end,

  models = function()
    return server.models({ url = "/models" })
  end,

  chat = function(request, emit)
    local body = completions.write(request)
    body.stream_options = { include_usage = true }
    if request.schema then
      body.response_format = { type = "json_schema", json_schema = { name = "reply", schema = request.schema } }
    end
    if type(request.think) == "boolean" then
      body.chat_template_kwargs = { enable_thinking = request.think }
    else
      body.reasoning_effort = request.think
    end
    return completions.stream(wire.with_options(body, request.options, OPTIONS), emit)
  end,
}
