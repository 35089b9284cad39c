-- Given native tools, the small sizes tend to call one whatever was asked.
---@type space.Profile
return {
  options = { temperature = 0.3, top_p = 0.9 },
  sizes = {
    { below = 5, protocol = "fence" },
  },
}
