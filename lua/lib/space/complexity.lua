-- Whether a request is large enough to get a plan first. It goes by the wording, since asking a slow model
-- would delay every simple request.

local complexity = {}

local QUESTIONS = { "what", "why", "how", "where", "which", "who", "when", "is", "are", "does", "explain", "describe" }
local RESHAPING = { "refactor", "restructur", "reorgani[sz]", "redesign", "migrate", "overhaul", "split .* into" }
local BUILDING = { "build", "create", "make", "write", "start", "scaffold", "set up", "implement" }
local WHOLES = { "app", "application", "project", "website", "service", "server", "game", "package", "library", "api" }
local CHANGES = { "add", "change", "update", "fix", "move", "rename", "replace", "remove", "create", "write", "edit" }
local MANY = 3

---@param text string
---@param patterns string[]
---@param before string
---@param after string
---@return boolean
local function has_any(text, patterns, before, after)
  for _, pattern in ipairs(patterns) do
    if text:find(before .. pattern .. after) then
      return true
    end
  end
  return false
end

---@param text string
---@param pattern string
---@return integer
local function count_distinct(text, pattern)
  local seen, count = {}, 0
  for match in text:gmatch(pattern) do
    count = count + (seen[match] and 0 or 1)
    seen[match] = true
  end
  return count
end

---@param prompt string
---@return boolean
function complexity.needs_plan(prompt)
  -- Pasted code and logs say nothing of the size of the job.
  local text = prompt:sub(1, 4000):lower():gsub("```.-```", " ")
  if has_any(text, QUESTIONS, "^%s*", "%f[%W]") then
    return false
  elseif has_any(text, RESHAPING, "%f[%w]", "") then
    return true
  end
  for _, verb in ipairs(BUILDING) do
    for object in text:gmatch("%f[%w]" .. verb .. " m?e? ?an? ([%w%s-]+)") do
      -- In "a function for the app", the app is not what gets built.
      object =
        object:gsub("%s+%f[%w]" .. "[ti][on]%s.*", ""):gsub(" for .*", ""):gsub(" that .*", ""):gsub(" of .*", "")
      if has_any(object, WHOLES, "%f[%w]", "%s*$") or has_any(object, WHOLES, "%f[%w]", " with ") then
        return true
      end
    end
  end
  local is_pasted_trace = text:find("traceback") or text:find("%.%a+:%d+")
  local files = is_pasted_trace and 0 or count_distinct(text, "[%w_/-][%w_/-]+%.%a%a?%a?%a?%f[^%w(]")
  local items = count_distinct("\n" .. text, "\n%s*(%d+)[.)] ")
  return has_any(text, CHANGES, "%f[%w]", "%f[%W]") and (files >= MANY or items >= MANY)
end

return complexity
