-- Spots a comment such as "... rest of the code unchanged ..." that stands where code used to be.

local placeholder = {}

local MAX_LINE_BYTES = 160
local MAX_WORDS = 12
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

---@param before string
---@param after string
---@return string? # the line that stands in for removed code
function placeholder.find(before, after)
  local left, old_count = {}, 0
  for line in before:gmatch("%S[^\r\n]*") do
    left[line], old_count = (left[line] or 0) + 1, old_count + 1
  end
  local removed, added, suspects = old_count, 0, {}
  for line in after:gmatch("%S[^\r\n]*") do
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
  -- The less a line looks like a placeholder, the more code must have gone. Bare dots are also a Python stub.
  return removed > 1 and suspects.sure
    or removed > 1 and removed > added and suspects.likely
    or removed > 5 + added and removed * 2 > old_count and suspects.dots
    or nil
end

return placeholder
