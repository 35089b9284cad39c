---@type table<string, fun(t: space.Test)>
return {
  ["names the shell"] = function(t)
    t.contains(t.module()({ shell = "PowerShell" }), "in PowerShell")
    t.contains(t.module()({ shell = "Git Bash" }), "in Git Bash")
  end,
}
