-- What is added to a request that gets a plan first. An empty text means that it is done directly.

local complexity = require("space.complexity")

---@param context { prompt: string, forced: boolean }
return function(context)
  if not context.forced and not complexity.needs_plan(context.prompt) then
    return ""
  end
  return "Change nothing yet. Read what you need, then reply with a short numbered plan, one line a step."
end
