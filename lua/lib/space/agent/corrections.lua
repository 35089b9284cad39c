-- The ways a reply can be unusable, each with what the model should send instead.

local output = require("space.output")
local protocols = require("space.agent.protocols")

local corrections = {}

local MAX_REASON_BYTES = 300

-- For each kind: a summary for the user, and advice for the model.
local TEXTS = {
  -- An empty reply can be a call to an unlisted tool that the server swallowed.
  empty = { "The reply was empty", "Your reply was empty. Answer in words, or call one of: {tools}." },
  cut_call = {
    "A tool call was cut off, and didn't run",
    "Your call was cut off, so it didn't run. Send it whole; write a long file in smaller parts.",
  },
  cut_answer = {
    "The reply was cut off by the window",
    "Your reply was cut off. Go on from where it stopped, briefly.",
  },
  endless = {
    "The reply kept repeating itself",
    "You were repeating yourself. Give one short answer, or make one call.",
  },
  malformed = { "A tool call was malformed", "Your call didn't run: {reason}. Send it again as {form}." },
  -- It is given its own first line, since a small model copies a placeholder.
  unfenced = { "A tool call was malformed", "Send your call again in a code block. Start the block with ```{reason}" },
  unsent = {
    "A tool call stood in prose, and didn't run",
    "Your call didn't run, because text stood around it. Send the call alone, as {form}, and wait for its result.",
  },
}

---@param problem space.reply.Problem
---@param head agent.Head
---@return { summary: string, advice: string }
function corrections.of(problem, head)
  local texts = TEXTS[problem.kind] or TEXTS.malformed
  local advice = texts[2]:gsub("{(%l+)}", {
    tools = protocols.tool_names(head),
    reason = output.head(problem.reason or "", MAX_REASON_BYTES),
    form = head.protocol == "fence" and 'a ```tool type=NAME key="value" block, closed by ```'
      or 'valid JSON with "name" and "arguments"',
  })
  return { summary = texts[1], advice = advice }
end

return corrections
