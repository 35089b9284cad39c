-- A prompt is used when it has the name of a built-in one, such as `system`: see `space modules list prompt`.
---@param context space.PromptContext
return function(context)
  return ("You are a careful coding agent on %s. Read a file before you change it."):format(context.os)
end
