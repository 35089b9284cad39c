local URL = "https://api.github.com/repos/team/shop/issues/7"

return {
  ["reads an issue with the token"] = function(t)
    t.settings("github_issue", { repository = "team/shop" })
    t.env("GITHUB_TOKEN", "letmein")
    t.http(URL, { body = '{"title": "Wrong total", "state": "open", "body": null}' })
    local text = assert(t.tool("github_issue", { number = 7 }))
    assert(text == "Wrong total (open)\n\nIt has no description.", text)
    assert(t.requests()[1].headers.authorization == "Bearer letmein")
  end,

  ["a refusal names the token"] = function(t)
    t.settings("github_issue", { repository = "team/shop" })
    t.http(URL, { status = 404 })
    local _, reason = t.tool("github_issue", { number = 7 })
    assert(reason:find("404.*GITHUB_TOKEN"), reason)
  end,

  ["asks for the repository"] = function(t)
    local _, reason = t.tool("github_issue", { number = 7 })
    assert(reason:find("config.toml"), reason)
  end,
}
