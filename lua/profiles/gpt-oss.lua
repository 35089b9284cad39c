-- It heeds only levels of thinking, and is made to be sampled at full temperature.
---@type space.Profile
return { protocol = "native", think = "low", window = 16384, options = { temperature = 1, top_p = 1 } }
