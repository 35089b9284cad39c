---@type table<string, fun(t: space.Test)>
return {
  ["sets the temperature"] = function(t)
    t.model({ "Hello." })
    t.ok(t.turn("Hi", { model = "NAME:7b" }))
    t.equal(t.model_requests()[1].options.temperature, 0.3)
  end,
}
