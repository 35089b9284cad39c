return {
  ["prompts with the last commits"] = function(t)
    for _, subject in ipairs({ "Add the cart", "Fix the total" }) do
      t.write("log.txt", subject)
      assert(t.tool("git_add", { paths = { "log.txt" } }))
      assert(t.tool("git_commit", { message = subject }))
    end
    local prompt = assert(t.command("release_notes", "1"))
    assert(prompt:find("Fix the total") and not prompt:find("Add the cart"), prompt)
  end,

  ["refuses what is no count"] = function(t)
    local _, reason = t.command("release_notes", "many")
    assert(reason:find("number of commits"), reason)
  end,
}
