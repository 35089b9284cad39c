-- The server holds the reply to a schema, but the model never sees that schema.

local FORM = [[
Reply with JSON: {"name": TOOL, "arguments": {...}} to use a tool, or {"answer": TEXT} when you are done. The tools:
]]

---@param context space.PromptContext
return function(context)
  return FORM .. require("space.catalog").lines(context.tools)
end
