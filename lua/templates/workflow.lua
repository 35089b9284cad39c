-- Start it with `space workflow run NAME INPUT`. Keep every effect in a step, so that a run can be resumed.
---@type space.Workflow
return {
  description = "Does the job, then runs the tests.",
  risk = { "filesystem-write", "shell" },
  run = function(job)
    local answer, reason = space.workflow.step("work", function()
      return space.agent.run({ prompt = job.prompt })
    end)
    if not answer then
      return nil, reason
    end
    local report, failure = space.workflow.step("test", function()
      return space.tools.call("run_tests")
    end, { repeatable = true })
    return ("%s\n\nTests: %s"):format(answer, report or failure)
  end,
}
