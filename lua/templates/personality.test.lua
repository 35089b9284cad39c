---@type table<string, fun(t: space.Test)>
return {
  ["joins the system prompt"] = function(t)
    t.model({ "Hello." })
    t.ok(t.turn("Hi", { personality = "NAME" }))
    t.contains(t.model_requests()[1].messages[1].content, "plain words")
  end,
}
