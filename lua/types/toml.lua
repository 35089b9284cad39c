---@meta

space.toml = {}

---Raises an error, with the line, for text that is not TOML. Dates and times become strings.
---@param text string
---@return table
function space.toml.decode(text) end
