---@type space.Profile
return { options = { temperature = 0.1, repeat_penalty = 1 } }
