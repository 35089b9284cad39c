---@type table<string, fun(t: space.Test)>
return {
  ["keeps the model from writing"] = function(t)
    t.model({ { tool = "write_file", arguments = { path = "a.txt", content = "x" } }, "I can't." })
    t.ok(t.turn("Hi", { preset = "NAME" }))
    t.equal(#t.model_requests()[1].tools, 3)
    t.equal(t.read("a.txt"), nil)
  end,
}
