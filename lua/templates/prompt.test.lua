---@type table<string, fun(t: space.Test)>
return {
  ["names the system"] = function(t)
    t.contains(t.module()({ os = "linux" }), "on linux")
  end,
}
