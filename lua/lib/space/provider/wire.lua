-- What every provider needs to read a server's JSON, in which any field may be missing, null or of the wrong type.

local wire = {}

local MAX_NAME = 64

---@param text string?
---@return table?
function wire.decode(text)
  local ok, value = pcall(space.json.decode, text)
  return ok and type(value) == "table" and value or nil
end

---@param value any
---@return table
function wire.table(value)
  return type(value) == "table" and value or {}
end

---@param value any
---@return string? # nil for an empty one too
function wire.text(value)
  return type(value) == "string" and value ~= "" and value or nil
end

---@param value any
---@return integer?
function wire.count(value)
  return type(value) == "number" and value >= 0 and math.tointeger(value) or nil
end

---Emits a piece of text or of thinking, if there is one.
---@param emit space.provider.Emit
---@param kind "text"|"thinking"
---@param text any
function wire.show(emit, kind, text)
  if wire.text(text) then
    emit({ type = kind, text = text })
  end
end

---Emits the calls of a whole reply, and its end.
---@param emit space.provider.Emit
---@param calls { id?: string, name?: string, arguments: string }[]
---@param done space.provider.Piece
---@return true?, space.provider.Failure?
function wire.finish(emit, calls, done)
  for _, call in ipairs(calls) do
    -- Some servers report a cut as an ordinary end.
    if not done.cut and call.arguments:find("^%s*{") and not call.arguments:find("}%s*$") then
      return nil, { kind = "bad_call", message = "the call's arguments break off" }
    end
    emit({ type = "call", id = call.id, name = call.name or "", arguments = call.arguments })
  end
  emit(done)
  return true
end

---A call's id or name as the strictest server takes it. Another model may have made it, by other rules.
---@param name string
---@return string
function wire.plain(name)
  if #name <= MAX_NAME and name:find("^[%w_-]+$") then
    return name
  end
  local hash = 0
  for index = 1, #name do
    hash = (hash * 31 + name:byte(index)) % 0x100000000
  end
  return ("%s_%08x"):format(name:sub(1, 30):gsub("[^%w_-]", "_"), hash)
end

---An assistant's message as a list of parts: as the model sent them where `replay` has those, or else its text.
---A part `{ call = true }` keeps a call's place, since the host repairs calls before it stores them.
---@param message space.provider.Message
---@param text table # the part for the message's text
---@param write_call fun(call: space.ToolCall, place: table): table
---@return table[]
function wire.parts(message, text, write_call)
  local parts, calls, written = {}, message.calls or {}, 0
  for _, part in ipairs(message.replay or { message.content:find("%S") and text or nil }) do
    if not part.call then
      parts[#parts + 1] = part
    elseif calls[written + 1] then
      written = written + 1
      parts[#parts + 1] = write_call(calls[written], part)
    end
  end
  for index = written + 1, #calls do
    parts[#parts + 1] = write_call(calls[index], {})
  end
  return parts
end

---@param request space.provider.Request
---@param write fun(tool: table): table
---@return table[]? # nil for none, since some servers refuse an empty list
function wire.tools(request, write)
  local tools = {}
  for index, tool in ipairs(request.tools or {}) do
    tools[index] = write(tool)
  end
  return tools[1] and tools
end

---@param tool table
---@return table
function wire.nested_tool(tool)
  return { type = "function", ["function"] = tool }
end

---Adds the options that this server is known to take, and whatever the user put in `extra`.
---@param body table
---@param options table<string, any>
---@param known string[]
---@return table body
function wire.with_options(body, options, known)
  for _, name in ipairs(known) do
    body[name] = options[name]
  end
  for name, value in pairs(wire.table(options.extra)) do
    body[name] = value
  end
  return body
end

---@param image space.Image
---@return string
function wire.data_url(image)
  return "data:" .. image.media_type .. ";base64," .. image.data
end

---Whether a local Ollama would pass this model's requests on to its cloud.
---@param name string
---@return boolean
function wire.is_cloud_name(name)
  name = name:lower():gsub("%s", "")
  return name:find(":cloud$") ~= nil or name:find(":[^/]*%-cloud$") ~= nil
end

return wire
