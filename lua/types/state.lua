---@meta

---What a module keeps between calls, in each project: any values that JSON can hold, up to 1 MB in all.
space.state = {}

---@param key string
---@return any # nil where nothing is kept
function space.state.get(key) end

---@param key string
---@param value any # nil removes the key
function space.state.set(key, value) end
