---@type table<string, fun(t: space.Test)>
return {
  ["refuses a lock file"] = function(t)
    t.contains(t.fails(t.tool("write_file", { path = "Cargo.lock", content = "x" })), "generated")
    t.equal(t.read("Cargo.lock"), nil)
  end,
  ["lets other files through"] = function(t)
    t.ok(t.tool("write_file", { path = "notes.txt", content = "x" }))
  end,
}
