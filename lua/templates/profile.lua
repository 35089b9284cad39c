-- Applies to the models whose name or family starts with NAME.
---@type space.Profile
return {
  window = 8192,
  options = { temperature = 0.3 },
}
