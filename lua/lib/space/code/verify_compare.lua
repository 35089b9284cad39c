-- Tells a check's new failures from its old ones, given a run from before a change and one from after it.

local output = require("space.output")
local testing = require("space.testing")

local compare = {}

---A run that went wrong and names no failure counts as one failure, with the runner's name.
---@param result space.TestResult
---@return space.TestFailure[]
function compare.failures(result)
  if result.failures[1] or result.process.code == 0 or testing.is_empty(result) then
    return result.failures
  end
  return { { name = result.runner, id = result.runner, lines = output.lines(output.ending(result.process, 6)) } }
end

---Line numbers move, so a failure without an id goes by its file and its words.
---@param failure space.TestFailure
---@return string
local function key(failure)
  return failure.id or ((failure.place or "") .. (failure.lines[1] or "")):gsub("%d", "")
end

---@param result? space.TestResult
---@return table<string, space.TestFailure[]>
local function by_key(result)
  local groups = {}
  for _, failure in ipairs(result and compare.failures(result) or {}) do
    groups[key(failure)] = groups[key(failure)] or {}
    table.insert(groups[key(failure)], failure)
  end
  return groups
end

---@param a space.TestFailure
---@param b? space.TestFailure
---@return boolean
local function is_alike(a, b)
  return b ~= nil and table.concat(a.lines) == table.concat(b.lines)
end

---@param before? space.TestResult nil where it could not be had
---@param after space.TestResult
---@param in_copy? fun(): space.TestResult? where only `before` ran in a copy: gives `after` as it goes in one
---@return space.TestFailure[] new
---@return space.TestFailure[] uncertain those that `before` can say nothing about
---@return string[] fixed
function compare.runs(before, after, in_copy)
  local old, new, uncertain, fixed = by_key(before), {}, {}, {}
  local is_blind = not before or old[before.runner] or (before.failures[1] or {}).name == "to compile"
  local is_count_comparable = before and before.counted and not is_blind
  for _, failure in ipairs(compare.failures(after)) do
    local earlier = table.remove(old[key(failure)] or {}, 1)
    local file = key(failure):match("^(.-)::") or key(failure):match("^(.*)%.%w+%.[%w_]+$")
    if earlier and in_copy and not is_alike(failure, earlier) then
      -- Failing one way in every copy and another way in the project, it misses something that copies lack.
      if is_alike(earlier, (by_key(in_copy())[key(failure)] or {})[1]) then
        table.insert(uncertain, failure)
      end
    elseif not earlier and old[file] then
      -- Its file could not even be imported before.
      is_count_comparable = false
    elseif not earlier then
      table.insert(is_blind and uncertain or new, failure)
    end
  end
  -- Some runners give several tests one name.
  if not new[1] and before and is_count_comparable and after.failed > before.failed then
    new = compare.failures(after)
  end
  -- A test that was deleted or skipped has not been fixed.
  local still, has_gained = by_key(after), before and (after.passed > before.passed or after.ok and not after.counted)
  for _, failure in ipairs(before and has_gained and compare.failures(before) or {}) do
    if failure.id and not still[failure.id] then
      table.insert(fixed, failure.id)
    end
  end
  return new, uncertain, fixed
end

return compare
