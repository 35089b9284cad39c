-- A tool's result as the model reads it.

local failed_call = require("space.agent.failed_call")
local results = require("space.agent.results")

---@param context { id: string, ok: boolean, output: string, stopped: boolean, room: integer, note: string }
return function(context)
  local text = context.output == "" and "(empty)" or results.fit(context.id, context.output, context.room)
  if not context.ok then
    text = failed_call.describe(text, context.stopped)
  end
  if context.note ~= "" and (context.ok or not context.stopped) then
    text = ("%s\n[%s]"):format(text, context.note)
  end
  return text
end
