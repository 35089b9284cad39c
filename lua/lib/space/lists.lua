-- What Lua's `table` library lacks for lists.

local lists = {}

---@generic T
---@param list T[]
---@param keep fun(item: T): any
---@return T[]
function lists.filter(list, keep)
  local kept = {}
  for _, item in ipairs(list) do
    if keep(item) then
      table.insert(kept, item)
    end
  end
  return kept
end

---@generic T, U
---@param list T[]
---@param change fun(item: T): U
---@return U[]
function lists.map(list, change)
  local changed = {}
  for index, item in ipairs(list) do
    changed[index] = change(item)
  end
  return changed
end

---The items in their order, each only the first time.
---@generic T
---@param list T[]
---@return T[]
function lists.distinct(list)
  local seen = {}
  return lists.filter(list, function(item)
    local is_new = not seen[item]
    seen[item] = true
    return is_new
  end)
end

---A copy of the items from `first` to `last`, as far as the list goes.
---@generic T
---@param list T[]
---@param first integer
---@param last integer
---@return T[]
function lists.slice(list, first, last)
  return table.move(list, first, math.min(last, #list), 1, {})
end

---Adds `more` to the end of `list`, and returns `list`.
---@generic T
---@param list T[]
---@param more T[]
---@return T[]
function lists.extend(list, more)
  return table.move(more, 1, #more, #list + 1, list)
end

return lists
