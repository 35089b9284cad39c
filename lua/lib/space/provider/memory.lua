-- The window that a local model can have without crowding the machine's memory.

local memory = {}

local MIN_WINDOW = 8192
-- Past this, small models gain little, and each step is slower.
local MAX_WINDOW = 32768
-- Where the server doesn't describe the model's layers: the cache of a usual 8B model.
local USUAL_BYTES_A_TOKEN = 128 * 1024
-- At four to five bits a weight.
local BYTES_A_PARAMETER = 0.6

---The bytes that one token takes in the server's cache: a key and a value, of 16-bit numbers, in each layer.
---@param info table<string, any> the model's GGUF metadata
---@return number
function memory.bytes_a_token(info)
  ---@param key string
  ---@return number?
  local function number(key)
    local value = info[tostring(info["general.architecture"]) .. "." .. key]
    return type(value) == "number" and value > 0 and value or nil
  end
  local layers, heads = number("block_count"), number("attention.head_count")
  local width = number("attention.key_length") or heads and (number("embedding_length") or 0) / heads
  if not layers or not heads or width == 0 then
    return USUAL_BYTES_A_TOKEN
  end
  return 2 * 2 * layers * (number("attention.head_count_kv") or heads) * width
end

---The largest power of two whose cache takes at most an eighth of the memory, and three quarters with the weights.
---@param info table<string, any> the model's GGUF metadata
---@param parameters? number
---@param total? integer the machine's bytes of memory; unknown for a server on another machine
---@return integer
function memory.window(info, parameters, total)
  local budget = total and math.min(total / 8, total * 3 / 4 - (parameters or 0) * BYTES_A_PARAMETER) or 0
  local window = MIN_WINDOW
  while window < MAX_WINDOW and 2 * window * memory.bytes_a_token(info) <= budget do
    window = 2 * window
  end
  return window
end

return memory
