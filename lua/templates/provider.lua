-- Choose it with --provider NAME. This one posts the conversation and gets `{"reply": "..."}` back.
---@type space.Provider
return {
  description = "A server that answers in one piece.",
  address = "http://localhost:8080",
  default_model = "default",
  -- Without native tool calls, the model is taught to write them as text.
  describe = function()
    return { tools = false }
  end,
  chat = function(request, emit)
    local body = { model = request.model, messages = request.messages }
    local response = space.http.request({ url = "/chat", json = body, timeout = 600 })
    if response.status ~= 200 then
      return nil, { message = ("the server answered %d: %s"):format(response.status, response.body) }
    end
    emit({ type = "text", text = space.json.decode(response.body).reply })
    emit({ type = "done" })
    return true
  end,
}
