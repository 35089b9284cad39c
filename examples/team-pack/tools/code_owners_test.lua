local RULES = [[
*          @everyone
*.sql      @data # and migrations
/docs/*    @writers
billing/   @payments @audit
/api/**/v1 @legacy
/vendor
]]

return {
  ["the last rule that matches decides"] = function(t)
    t.write(".github/CODEOWNERS", RULES)
    for path, expected in pairs({
      ["main.go"] = "@everyone",
      ["db/001.sql"] = "@data",
      ["./docs/intro.md"] = "@writers",
      ["docs/deep/intro.md"] = "@everyone",
      ["src/billing/tax.sql"] = "@payments @audit",
      ["billing"] = "@everyone",
      ["api/a/b/v1/users.go"] = "@legacy",
      ["vendor/x.go"] = "Nobody owns vendor/x.go.",
    }) do
      local owners = t.tool("code_owners", { path = path })
      assert(owners == expected, ("%s: %s"):format(path, owners))
    end
  end,

  ["a missing file is named"] = function(t)
    local _, reason = t.tool("code_owners", { path = "main.go" })
    assert(reason:find("no CODEOWNERS"), reason)
  end,
}
