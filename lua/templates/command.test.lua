---@type table<string, fun(t: space.Test)>
return {
  ["sends a prompt about the file"] = function(t)
    t.contains(t.ok(t.command("NAME", "main.py")), "@main.py")
  end,
  ["needs a file"] = function(t)
    t.contains(t.fails(t.command("NAME")), "Name a file")
  end,
}
