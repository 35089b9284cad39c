-- The small sizes are reported to drift on native calls, and to manage with fences.
---@type space.Profile
return {
  options = { temperature = 0.2, top_p = 0.8, top_k = 20 },
  sizes = {
    { below = 5, protocol = "fence" },
  },
}
