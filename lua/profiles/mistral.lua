---@type space.Profile
return { window = 16384, options = { temperature = 0.15 }, sizes = { { below = 10, window = 8192 } } }
