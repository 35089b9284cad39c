---@type table<string, fun(t: space.Test)>
return {
  ["adds what it finds to the next request"] = function(t)
    t.model({ { tool = "find_tools", arguments = { need = "write a new module" } }, "Done." })
    t.ok(t.turn("Hi"))
    local offers = {}
    for index, request in ipairs(t.model_requests()) do
      offers[index] = space.json.encode(request.tools):find("write_module") ~= nil
    end
    t.equal(offers, { false, true })
  end,
}
