-- Works out an expression of numbers and named constants, as most languages write it.

local units = require("space.guided.units")

local MAX_DEPTH = 8
-- Wrappers that leave a number as it is, and the ways to give a variable of the environment a default.
local REWRITES = {
  { "os%.[%w.]+%(%s*[\"'][%w_]+[\"']%s*,%s*[\"']?([%d.]+)[\"']?%s*%)", "%1" },
  { "[%w.]*env%.[%w_]+%s*[|?][|?]%s*[\"']?([%w_.]+)[\"']?", "%1" },
  { "%${[%w_]+:%-(%d+)}", "%1" },
  { "%f[%w_]int%(", "(" },
  { "%f[%w_]float%(", "(" },
  { "%f[%w_]Number%(", "(" },
  { "parseInt%(([^,]*),?[^)]*%)", "(%1)" },
  { "time%.Duration%(", "(" },
  { "timedelta%((%a+)=([%w_.]+)%)", "%2 * time.%1" },
  { "^(%d+) << (%d+)$", "%1 * 2 ** %2" },
  { '[$"]', "" },
  { "{", "(" },
  { "}", ")" },
}

---@param expression string
---@param definitions table<string, string> expressions by name
---@param depth? integer
---@return number? # nil where any part is unknown
local function evaluate(expression, definitions, depth)
  for _, rewrite in ipairs(REWRITES) do
    expression = expression:gsub(rewrite[1], rewrite[2])
  end
  local is_known = (depth or 0) < MAX_DEPTH
  local text = expression:gsub("(%d)_(%d)", "%1%2"):gsub("%f[%w_][%a_][%w_.]*", function(name)
    local unit, own = name:find("^time%.") and units.of(name:sub(6)), definitions[name:match("[^.]*$")]
    local number = unit and unit.size or is_known and own and evaluate(own, definitions, (depth or 0) + 1)
    is_known = is_known and type(number) == "number"
    return number and ("(%.17g)"):format(number)
  end)
  local at = 1
  ---@type fun(): number
  local sum
  local function take(pattern)
    local token, after = text:match("^%s*(" .. pattern .. ")()", at)
    at = after or at
    return token
  end
  local function factor()
    local is_group = take("%(")
    local number = is_group and sum() or tonumber(take("%-?[%d.]+") or "")
    is_known = is_known and number ~= nil and (not is_group or take("%)") ~= nil)
    return (number or 0) ^ (take("%*%*") and factor() or 1)
  end
  local function product()
    local number, operator = factor(), take("[*/]/?")
    while operator do
      local other = factor()
      number = operator == "*" and number * other or operator == "/" and number / other or math.floor(number / other)
      operator = take("[*/]/?")
    end
    return number
  end
  function sum()
    local number, operator = product(), take("[+-]")
    while operator do
      number, operator = number + product() * (operator == "-" and -1 or 1), take("[+-]")
    end
    return number
  end
  local number = is_known and sum()
  return is_known and not text:find("%S", at) and number or nil
end

return evaluate
