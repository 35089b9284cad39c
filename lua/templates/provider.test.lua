---@type table<string, fun(t: space.Test)>
return {
  ["gives the server's reply"] = function(t)
    t.http("http://localhost:8080/chat", { json = { reply = "Hello." } })
    t.equal(t.ok(t.turn("Hi", { provider = "NAME" })), "Hello.")
  end,
  ["reports a failure"] = function(t)
    t.http("http://localhost:8080/chat", { status = 400, body = "no such model" })
    t.contains(t.fails(t.turn("Hi", { provider = "NAME" })), "no such model")
  end,
}
