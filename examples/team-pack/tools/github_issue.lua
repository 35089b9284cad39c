---@type space.Tool
return {
  description = "Read an issue or a pull request on GitHub.",
  risk = "network",
  hosts = { "api.github.com" },
  secrets = { "GITHUB_TOKEN" },
  parameters = { { name = "number", type = "integer" } },
  run = function(args)
    local repository = tostring(space.settings().repository)
    if not repository:find("^[%w-]+/[%w_.-]+$") then
      return nil, 'The user has to set repository = "owner/name" under [modules.github_issue] in config.toml.'
    end
    local token = space.env("GITHUB_TOKEN")
    local response = space.http.get(("https://api.github.com/repos/%s/issues/%d"):format(repository, args.number), {
      headers = { Accept = "application/vnd.github+json", Authorization = token and "Bearer " .. token },
    })
    if response.status ~= 200 then
      local hint = token and "" or " A private repository needs GITHUB_TOKEN."
      return nil, ("GitHub answered %d for %s#%d.%s"):format(response.status, repository, args.number, hint)
    end
    local issue = space.json.decode(response.body)
    local body = type(issue.body) == "string" and issue.body or "It has no description."
    return ("%s (%s)\n\n%s"):format(issue.title, issue.state, body)
  end,
}
