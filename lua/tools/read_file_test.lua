---@type table<string, fun(t: space.Test)>
return {
  ["says where to read on"] = function(t)
    t.write("a.txt", "one\ntwo\nthree\n")
    local part = t.ok(t.tool("read_file", { path = "a.txt", offset = 2, limit = 1 }))
    t.equal(part, "two\n[Lines 2-2 of 3. Read on with offset=3]")
  end,
  ["asks about a secret file"] = function(t)
    t.write(".env", "A=1")
    t.approve(false)
    t.fails(t.tool("read_file", { path = ".env" }))
    t.equal(t.approvals(), { ".env" })
  end,
}
