---@type table<string, fun(t: space.Test)>
return {
  ["replaces the text and keeps CRLF"] = function(t)
    t.write("a.txt", "one\r\ntwo\r\n")
    t.contains(t.ok(t.tool("edit_file", { path = "a.txt", old_text = "two", new_text = "2\n3" })), "a.txt:2")
    t.equal(t.read("a.txt"), "one\r\n2\r\n3\r\n")
  end,
  ["does not guess between two places"] = function(t)
    t.write("a.txt", "x\nx\n")
    t.fails(t.tool("edit_file", { path = "a.txt", old_text = "x", new_text = "y" }))
    t.equal(t.approvals(), {})
    t.ok(t.tool("edit_file", { path = "a.txt", old_text = "x", new_text = "y", replace_all = true }))
    t.equal(t.read("a.txt"), "y\ny\n")
  end,
  ["changes nothing after a no"] = function(t)
    t.write("a.txt", "old")
    t.approve(false)
    t.contains(t.fails(t.tool("edit_file", { path = "a.txt", old_text = "old", new_text = "new" })), "said no")
    t.equal(t.read("a.txt"), "old")
  end,
}
