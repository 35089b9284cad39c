local lists = require("space.lists")
local staged = require("space.staged")

local DIFF_BYTES = 5000
local MAX_PARTS = 40

---Every file gets its share of the room, so that a large one doesn't hide the rest.
---@param parts space.StagedPart[]
---@param hint string
---@return string
local function write_message(parts, hint)
  local diffs = {}
  for index, part in ipairs(lists.slice(parts, 1, MAX_PARTS)) do
    diffs[index] = part.diff:sub(1, math.floor(DIFF_BYTES / math.min(#parts, MAX_PARTS)))
  end
  local question = "```diff\n%s\n```\nWrite the git commit message for this change: one short imperative line. %s"
  local reply = space.model.ask({
    prompt = question:format(table.concat(diffs, "\n"), hint),
    schema = { { name = "message", type = "string" } },
    max_tokens = 100,
  })
  return assert(reply and reply.message:match("%S[^\n]*"), "the model wrote no commit message")
end

---@type space.Workflow
return {
  description = "Write a message for the staged changes, and commit them once you agree. The input is a hint.",
  risk = "destructive",
  run = function(job)
    local step, again = space.workflow.step, { repeatable = true }
    local parts = step("read the diff", staged.parts, again)
    if #parts == 0 then
      return nil, staged.NOTHING
    end
    local message = step("write the message", function()
      return write_message(parts, job.prompt)
    end, again)
    if not space.workflow.approve("approve", "Commit with this message?\n" .. message) then
      message = space.workflow.input("your message", "Type your own message, or nothing to stop.")
    end
    if not message:find("%S") then
      return "Nothing was committed."
    end
    return step("commit", function()
      -- The answer may have come days later.
      if space.json.encode(staged.parts()) ~= space.json.encode(parts) then
        return nil, "What is staged has changed since the message was written. Run the workflow again."
      end
      return space.tools.call("git_commit", { message = message })
    end, again)
  end,
}
