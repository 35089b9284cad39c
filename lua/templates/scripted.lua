-- The model of a module's test. Its replies are pages that `t.model` has queued.
---@type space.Provider
return {
  description = "Gives the replies that a test has queued.",
  address = "http://localhost",
  chat = function(request, emit)
    local ok, response = pcall(space.http.request, { url = "/scripted-model", json = request })
    if not ok then
      return nil, { message = "the scripted model has no reply left; queue one with t.model" }
    end
    local reply = space.json.decode(response.body)
    if reply.text then
      emit({ type = "text", text = reply.text })
    end
    if reply.tool then
      emit({ type = "call", name = reply.tool, arguments = reply.arguments or {} })
    end
    emit({ type = "done" })
    return true
  end,
}
