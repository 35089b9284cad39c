-- Applies to every model, before its family's profile and the user's settings.
---@type space.Profile
return {
  -- With the weights of a 4B model, this much fits on a 4 GB card.
  window = 8192,
  -- The usual penalty on repeats makes a model avoid copying code exactly.
  options = { temperature = 0.2, repeat_penalty = 1 },
  sizes = {
    { below = 3, workflow = "guided" },
  },
}
