-- Choose it with --workflow NAME.
---@type space.Workflow
return {
  description = "Does the job, then runs the tests.",
  risk = { "filesystem-write", "shell" },
  run = function(job)
    local answer, reason = space.agent.run({ prompt = job.prompt })
    if not answer then
      return nil, reason
    end
    local report, failure = space.tools.call("run_tests")
    return ("%s\n\nTests: %s"):format(answer, report or failure)
  end,
}
