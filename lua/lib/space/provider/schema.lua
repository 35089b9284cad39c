-- Hosted models enforce only some schemas, and refuse the rest. Those are put into words instead.

local wire = require("space.provider.wire")

local schema = {}

local ENFORCED = {}
for word in
  ("type properties required additionalProperties items enum const anyOf description title $schema"):gmatch("%S+")
do
  ENFORCED[word] = true
end

---@param node any
---@return boolean
local function is_closed(node)
  if type(node) ~= "table" or not (type(node.type) == "string" or node.anyOf) then
    return false
  end
  for word in pairs(node) do
    if not ENFORCED[word] then
      return false
    end
  end
  local required = {}
  for _, name in ipairs(wire.table(node.required)) do
    required[name] = true
  end
  for name, property in pairs(wire.table(node.properties)) do
    if not (required[name] and is_closed(property)) then
      return false
    end
  end
  for _, choice in ipairs(wire.table(node.anyOf)) do
    if not is_closed(choice) then
      return false
    end
  end
  if node.type == "object" then
    return node.additionalProperties == false and type(node.properties) == "table"
  end
  return node.type ~= "array" or is_closed(node.items)
end

---An object whose fields are all required, with no others allowed and no rules but their types, all the way down.
---@param root table
---@return boolean
function schema.is_strict(root)
  return root.type == "object" and is_closed(root)
end

---Adds the request's schema to its system prompt.
---@param request space.provider.Request
function schema.tell(request)
  local words = "Your final answer is JSON alone, and fits this schema:\n" .. space.json.encode(request.schema)
  local first = request.messages[1]
  if first and first.role == "system" then
    first.content = first.content .. "\n\n" .. words
  else
    table.insert(request.messages, 1, { role = "system", content = words })
  end
end

return schema
