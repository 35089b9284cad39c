local ATTEMPTS = 3

---@type space.Workflow
return {
  description = "Run the tests, and have the failures fixed until they pass. The input is a hint.",
  risk = { "filesystem-write", "shell" },
  run = function(job)
    local step = space.workflow.step
    for attempt = 0, ATTEMPTS do
      local passed, failures = step("test", function()
        return space.tools.call("run_tests")
      end, { repeatable = true })
      if passed then
        return attempt == 0 and "The tests pass already." or "The tests pass now."
      elseif failures:find("^Found no tests") then
        return nil, failures
      elseif attempt == ATTEMPTS then
        return nil,
          ("The tests still fail after %d attempts; `space undo` takes those back.\n%s"):format(attempt, failures)
      end
      step("fix", function()
        local task = "Make the failing tests pass. Fix the code, and leave the tests alone. "
        return space.agent.run({ prompt = task .. job.prompt .. "\n```\n" .. failures .. "\n```" })
      end)
    end
  end,
}
