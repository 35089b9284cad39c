-- Asks for the answer in the form that `--output-schema` names.
---@param context { schema: table, problem?: string } # `problem` is why the last answer won't do
return function(context)
  local lead = context.problem and ("That is not the answer I need: %s. Now answer"):format(context.problem)
    or "When the work is done, answer"
  return ("%s with JSON alone, which fits this schema:\n%s"):format(lead, space.json.encode(context.schema))
end
