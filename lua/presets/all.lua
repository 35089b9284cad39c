---@type space.Preset
return { description = "Every tool. It needs a large window.", tools = "*" }
