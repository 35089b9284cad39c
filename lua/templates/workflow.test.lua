---@type table<string, fun(t: space.Test)>
return {
  ["does the job and reports on the tests"] = function(t)
    t.model({ { tool = "write_file", arguments = { path = "a.txt", content = "x" } }, "Done." })
    t.contains(t.ok(t.turn("Make a.txt", { workflow = "NAME" })), "Done.\n\nTests: ")
    t.equal(t.read("a.txt"), "x")
  end,
}
