-- Qwen3 is prone to endless repeats when sampled greedily. Thinking needs room in the window.
---@type space.Profile
return {
  think = true,
  window = 12288,
  options = { temperature = 0.6, top_p = 0.95, top_k = 20 },
  sizes = {
    { below = 5, window = 8192 },
  },
}
