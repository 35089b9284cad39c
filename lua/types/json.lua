---@meta

space.json = {}

---JSON's null. It is truthy, so compare with it.
---@type lightuserdata
space.json.null = nil

---Keys keep the order that they were decoded in; any others are sorted.
---@param value any
---@param options? { pretty?: boolean }
---@return string
function space.json.encode(value, options) end

---Raises an error for text that isn't JSON.
---@param text string
---@return any
function space.json.decode(text) end

---Marks a table as a list, so that it is encoded as `[]` when empty.
---@generic T
---@param items? T[]
---@return T[]
function space.json.array(items) end
