-- What a request asks of new code, where the code's text shows whether it does that. The model skips such clauses.

local request = require("space.guided.request")
local source = require("space.guided.source")
local words = require("space.guided.words")

local demands = {}

-- The words of a clause, and what code that meets it has, in lower case.
-- stylua: ignore
local EVIDENCE = {
  { "round%a*|decimals?|decimal places", "round|tofixed|%.%df|ceil|floor|quantize|scale" },
  { "never less than|never more than|never below|never above|capped at", "max|min|[<>]| or " },
  { "round%a* up", "ceil|%- 1%)|%-%(%-|%% " },
  { "sorted|alphabetical%a*|%a+st %a* ?%a* ?first|[ad]e?scending", "sort|range|revers|most_common|while" },
  { "raises?|throws?", "raise|throw|self%.[%w_]+%(|this%.[%w_]+%(|_[%w_]+%(" },
  { "lower.?cas%a+", "lower|tostring%(16|x}|x[\"']" }, { "upper.?cas%a+|in capitals", "upper" },
  { "ignor%a+ case|case.insensitiv%a+", "lower|upper|casefold|ignorecase|/g?i|%-i" },
  { "stderr", "stderr|>&2|console%.error|sys%.exit%([\"'f]" },
  { "title%a*|page", "<title", only = "html" },
}
-- What code has only if it was asked for.
local UNASKED = {
  { "interactive%a*|asks?|prompts?|menu|guess%a*|game|quiz|types?", "%f[%w_.]input%(|%.question%(" },
  { "sleeps?|waits?|delay|pause|seconds?|timer|retr%a+|every", "%f[%w_]sleep" },
}

---@param asked guided.Request
---@param path string
---@param code string
---@return string[] # the clauses that the code doesn't meet, and "" for each thing that nobody asked for
function demands.unmet(asked, path, code)
  local found = {}
  code = code:lower():gsub('""".-"""', ""):gsub("%s# [^\n]*", ""):gsub("%s// [%a ]+\n", "\n")
  for _, clause in ipairs(request.clauses(asked.text:gsub(" and ", ", "), "[.,;:]")) do
    for _, entry in ipairs(EVIDENCE) do
      local applies = (entry.only or false) == (path:find("%.html?$") and "html" or false)
      if applies and words.find(clause, entry[1]) and not words.shows(code, entry[2]) then
        words.include(found, clause)
      end
    end
  end
  for _, entry in ipairs(UNASKED) do
    found[#found + 1] = words.shows(code, entry[2]) and not words.find(request.wanted(asked), entry[1]) and "" or nil
  end
  return found
end

---What a function leaves unused: its own parameters, and the functions that the request says to use. Comparing a value
---with itself gives "".
---@param asked guided.Request
---@param file guided.File that holds it
---@param own space.Definition
---@return string[]
function demands.unused(asked, file, own)
  local found, text = {}, source.slice(file, own.line, own.last_line):gsub('""".-"""', "")
  local parameters, body = text:match("(%b())(.*)")
  for name in (parameters or ""):gsub("[:=][^,]*", ""):gmatch("[%a_][%w_]*") do
    local is_used = name == "self" or not asked.text:find(words.whole(name)) or body:find(words.whole(name))
    found[#found + 1] = not is_used and "use " .. name or nil
  end
  for left, right in text:gmatch("([^%s(]+) [=!]==? ([^%s):]+)") do
    found[#found + 1] = left == right and left:find("^[%a_]") and "" or nil
  end
  for _, other in ipairs(file.outline) do
    local is_asked = other ~= own
      and words.find(asked.prose, "%a*us[ei]n?g? [%a ]-" .. words.escape(other.name:lower()))
    found[#found + 1] = is_asked and not text:find(words.whole(other.name)) and "use " .. other.name or nil
  end
  return found
end

---@param unmet string[]
---@return string # to end a prompt with
function demands.reminder(unmet)
  local clauses = table.concat(unmet, " "):find("%S") and table.concat(unmet, "; ")
  return clauses and (" Don't forget: %s."):format(clauses) or ""
end

---@param unmet string[]
---@return string # for the user
function demands.warning(unmet)
  return table.concat(unmet):find("%S") and (" It seems to leave out: %s."):format(table.concat(unmet, "; ")) or ""
end

return demands
