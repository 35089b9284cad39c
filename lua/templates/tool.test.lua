---@type table<string, fun(t: space.Test)>
return {
  ["counts words"] = function(t)
    t.write("notes.txt", "one two three")
    t.equal(t.ok(t.tool("NAME", { path = "notes.txt" })), "3 words")
  end,
}
