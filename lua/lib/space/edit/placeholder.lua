-- Spots a comment such as "... rest of the code unchanged ..." that stands where code used to be.

local placeholder = {}

local MAX_LINE_BYTES = 160
local MAX_WORDS = 12
local BLOCK_BYTES = 16384
local LINE = "%S[^\r\n]*"
-- stylua: ignore start
local COMMENT_MARKS = { "<!%-%-", "/%*", "//", "#", "%-%-", "^%s*;", "^%s*%%", "^%s*[%[(<]", "^%s*%f[.]" }
local SUBJECTS = {
  "rest", "remaining", "remainder", "other", "others", "existing", "previous", "original", "everything", "more",
}
local STATES = {
  "unchanged", "as before", "the same", "as is", "as above", "omitted", "elided", "not shown", "untouched", "go here",
  "goes here", "code here", "snip", "truncated", "no changes?",
}
local PHRASES = {
  "^ unchanged $", "^ same as %a+ $", "^ as before $", " for brevity ", "^ no changes? %a* ?$", "^ existing code $",
  "^ %a* ?rest of %a* ?code ", "^ %a* ?rest of %a* ?file $", "^ rest of %a* ?class $", "^ rest of %a* ?functions? $",
  "^ rest of %a* ?implementation $", "^ keep existing %a+ $", "^ %a+ %a* ?remains? unchanged $",
  "^ %a+ %a* ?remains? the same $", "^ %a+ unchanged $", "^ %a+ omitted $",
}
-- stylua: ignore end

---@param words string
---@param patterns string[]
---@param around string
---@return boolean
local function has_any(words, patterns, around)
  for _, pattern in ipairs(patterns) do
    if words:find(around .. pattern .. around) then
      return true
    end
  end
  return false
end

---@param line string
---@return "sure"|"likely"|"dots"|nil
local function judge(line)
  line = line:gsub("…", "...")
  if line:find("^%s*%.%.%.%s*$") then
    return "dots"
  end
  for _, mark in ipairs(COMMENT_MARKS) do
    local comment = line:match(mark .. "(.*)")
    -- Not inside a string, and no spread such as `...rest` or `(...others)`.
    if comment and not comment:find('["`=;]') and not line:find("^[%s%[(<]*%.%.%.%a[%w_.]*%p*%s*$") then
      local words = (" " .. comment:lower() .. " "):gsub("%A+", " ")
      local dots, subject, state = comment:find("%.%.%."), has_any(words, SUBJECTS, " "), has_any(words, STATES, " ")
      if select(2, words:gsub(" ", " ")) > MAX_WORDS + 1 then
        return nil
      elseif dots and (subject or state) then
        return "sure"
      elseif dots and words == " " and mark:sub(1, 1) ~= "^" or subject and state or has_any(words, PHRASES, "") then
        return "likely"
      end
    end
  end
end

---The texts without most of the lines that both begin and end with, which can be millions.
---@param before string
---@param after string
---@return string, string
local function differing(before, after)
  local function is_same(first, last)
    return before:sub(first, last) == after:sub(first, last)
  end
  local shortest, head, tail = math.min(#before, #after), 0, 0
  while true do
    local stop = before:find("\n", head + BLOCK_BYTES, true)
    if not (stop and is_same(head + 1, stop)) then
      break
    end
    head = stop
  end
  while head + tail + BLOCK_BYTES <= shortest and is_same(-tail - BLOCK_BYTES, -tail - 1) do
    tail = tail + BLOCK_BYTES
  end
  tail = #before - (before:find("\n", #before - tail + 1, true) or #before)
  return before:sub(head + 1, -tail - 1), after:sub(head + 1, -tail - 1)
end

---@param before string
---@param after string
---@return string? # the line that stands in for removed code
function placeholder.find(before, after)
  local old, new = differing(before, after)
  local left, removed, added, suspects = {}, 0, 0, {}
  for line in old:gmatch(LINE) do
    left[line], removed = (left[line] or 0) + 1, removed + 1
  end
  for line in new:gmatch(LINE) do
    if (left[line] or 0) > 0 then
      left[line], removed = left[line] - 1, removed - 1
    else
      local verdict = #line <= MAX_LINE_BYTES and judge(line)
      if verdict then
        suspects[verdict] = suspects[verdict] or line
      else
        added = added + 1
      end
    end
  end
  local is_mostly_gone = suspects.dots and removed * 2 > select(2, before:gsub(LINE, ""))
  -- The less a line looks like a placeholder, the more code must have gone. Bare dots are also a Python stub.
  return removed > 1 and suspects.sure
    or removed > 1 and removed > added and suspects.likely
    or removed > 5 + added and is_mostly_gone and suspects.dots
    or nil
end

return placeholder
