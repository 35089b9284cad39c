---@type table<string, fun(t: space.Test)>
return {
  ["joins a streamed reply, and never lets the server cut the prompt"] = function(t)
    t.http("http://127.0.0.1:11434/api/show", { json = { capabilities = { "tools" }, details = {}, model_info = {} } })
    t.http("http://127.0.0.1:11434/api/ps", { json = { models = {} } })
    local frames = '{"message":{"content":"Hel"}}\n{"message":{"content":"lo."},"done":true}\n'
    t.http("http://127.0.0.1:11434/api/chat", { body = frames })
    t.equal(t.ok(t.turn("Hi", { provider = "ollama", model = "any", workflow = "agent" })), "Hello.")
    local requests = t.requests()
    local body = space.json.decode(requests[#requests].body)
    t.equal({ body.truncate, body.options.num_ctx >= 4096 }, { false, true })
  end,
}
