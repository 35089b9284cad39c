---@type table<string, fun(t: space.Test)>
return {
  ["follows a redirect, and makes links whole"] = function(t)
    t.http("https://example.com/", { status = 302, headers = { location = "/docs/" } })
    t.http("https://example.com/docs/", { body = '<html><nav>Menu</nav><a href="next">Next</a></html>' })
    t.contains(t.ok(t.tool("fetch_url", { url = "example.com" })), "[Next](https://example.com/docs/next)")
    t.equal(t.approvals(), { "https://example.com/", "https://example.com/docs/" })
  end,
  ["reports a bad status"] = function(t)
    t.http("https://example.com/", { status = 404, body = "Gone" })
    t.contains(t.fails(t.tool("fetch_url", { url = "https://example.com/" })), "status 404")
  end,
}
