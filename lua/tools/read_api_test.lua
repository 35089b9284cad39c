---@type table<string, fun(t: space.Test)>
return {
  ["gives an example, or a part of the reference"] = function(t)
    t.contains(t.ok(t.tool("read_api", { topic = "hook" })), "before_tool = function")
    t.contains(t.ok(t.tool("read_api", { topic = "space.http" })), "space.http.get(url, options)")
  end,
  ["lists the topics after a wrong one"] = function(t)
    t.contains(t.fails(t.tool("read_api", { topic = "sockets" })), "process")
  end,
}
