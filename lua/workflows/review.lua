local staged = require("space.staged")

local QUESTION = "```diff\n%s```\nReview this change to %s. %s\nList only real bugs and risks in the added lines, one "
  .. "short line each. If there are none, reply: No problems found."

---@type space.Workflow
return {
  description = "Review the staged changes, a file at a time. The input says what to look for.",
  risk = "filesystem-read",
  run = function(job)
    local step, again = space.workflow.step, { repeatable = true }
    local parts, findings = step("read the diff", staged.parts, again), {}
    for index, part in ipairs(parts) do
      findings[index] = step("review " .. part.path, function()
        local prompt = QUESTION:format(part.diff, part.path, job.prompt)
        local system = job.instructions ~= "" and job.instructions or nil
        return ("## %s\n\n%s"):format(
          part.path,
          (space.model.ask({ system = system, prompt = prompt, max_tokens = 400 }))
        )
      end, again)
    end
    if #parts == 0 then
      return nil, staged.NOTHING
    end
    return table.concat(findings, "\n\n")
  end,
}
