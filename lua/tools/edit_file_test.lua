---@type table<string, fun(t: space.Test)>
return {
  ["replaces the text and keeps CRLF"] = function(t)
    t.write("a.txt", "one\r\ntwo\r\n")
    t.contains(t.ok(t.tool("edit_file", { path = "a.txt", old_text = "two", new_text = "2\n3" })), "a.txt:2")
    t.equal(t.read("a.txt"), "one\r\n2\r\n3\r\n")
  end,
  ["new lines get the file's indentation, whichever way the model indents"] = function(t)
    for _, margin in ipairs({ "\t", "    " }) do
      t.write("a.txt", "a:\n  b:\n    c\n")
      t.ok(t.tool("edit_file", { path = "a.txt", old_text = "\t\tc", new_text = "\t\tc\n" .. margin .. "d" }))
      t.equal(t.read("a.txt"), "a:\n  b:\n    c\n  d\n")
    end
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
  ["refuses to add a syntax error, until the same edit comes again"] = function(t)
    t.write("a.py", "x = 1\ny = 2\n")
    for _, new in ipairs({ "(2", "[2" }) do
      t.contains(
        t.fails(t.tool("edit_file", { path = "a.py", old_text = "2", new_text = new })),
        "a.py:2: syntax error"
      )
    end
    t.equal(t.read("a.py"), "x = 1\ny = 2\n")
    t.contains(t.ok(t.tool("edit_file", { path = "a.py", old_text = "2", new_text = "[2" })), "a.py:2: syntax error")
    t.ok(t.tool("edit_file", { path = "a.py", old_text = "1", new_text = "3" }))
    t.equal(t.read("a.py"), "x = 3\ny = [2\n")
  end,
  ["forgives line numbers that were copied along"] = function(t)
    for _, edit in ipairs({
      { "a\n[line 2]\n  b", "a\n[line 2]\n  c" },
      { "a.txt:2:   b", "a.txt:2:   c" },
      { "1- a\na.txt:2:   b", "a\n  c" },
      { "     2\t  b", "     2\t  c" },
    }) do
      t.write("a.txt", "a\n  b\n")
      t.ok(t.tool("edit_file", { path = "a.txt", old_text = edit[1], new_text = edit[2] }))
      t.equal(t.read("a.txt"), "a\n  c\n")
    end
    t.write("a.txt", "1: b\n")
    t.fails(t.tool("edit_file", { path = "a.txt", old_text = "2: b", new_text = "2: c" }))
  end,
}
