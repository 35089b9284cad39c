-- Pitfalls that take more than one line to see. Each function mends a function's lines in place, and says if it did.

local words = require("space.guided.words")

---@param line string
---@return integer
local function depth(line)
  return #line:match("^%s*")
end

---@param lines string[]
---@param at integer
---@return integer # the line that opens the block which holds that one, or 0
local function opener(lines, at)
  local above = at - 1
  while above > 0 and (depth(lines[above]) >= depth(lines[at]) or not lines[above]:find("%S")) do
    above = above - 1
  end
  return above
end

---A default list or dictionary is made once, and shared by every call.
---@param lines string[]
local function shared_default(lines)
  local before, name, empty, after = lines[1]:match("^(.-([%w_]+) ?= ?)([[{][%]}])(.*:)$")
  local body = table.concat(lines, "\n", 2)
  if
    not (before and (body:find("= " .. name .. "%f[\n%z]") or body:find(words.whole(name) .. "[.[][%w_]*%]? ?[(=]")))
  then
    return false
  end
  local margin, docstring = body:match("^ *"), body:match('^%s*""".-"""\n') or ""
  local guard = ("%sif %s is None:\n%s    %s = %s"):format(margin, name, margin, name, empty)
  lines[1] = before .. "None" .. after
  table.insert(lines, 2 + select(2, docstring:gsub("\n", "")), guard)
  return true
end

---A list that is made in the class's body is shared by every object.
---@param lines string[]
---@param file guided.File
local function shared_attribute(lines, file)
  local text = lines[1]:find("def __init__") and file.text or ""
  for name, empty in text:gmatch("\n    (%l[%w_]*) = ([[{][%]}])%f[\n]") do
    if file.text:find("self%." .. name .. "[.[]") and not file.text:find("self%." .. name .. " = ") then
      lines[#lines + 1] = ("%s    self.%s = %s"):format(lines[1]:match("^ *"), name, empty)
      return true
    end
  end
end

---A loop that always returns on its first turn.
---@param lines string[]
local function early_return(lines)
  local last = #lines
  local is_else = (lines[last - 1] or ""):find("^%s*else:$") and (lines[opener(lines, last - 1)] or ""):find("^%s*for ")
  local loop = lines[opener(lines, is_else and last - 1 or last)] or ""
  if
    lines[last]:find("^%s*return")
    and (loop:find("^%s*for ") or loop:find("^%s*while "))
    and not (loop:find("True") or table.concat(lines):find("continue"))
  then
    lines[last] = loop:match("^%s*") .. lines[last]:match("%S.*")
    return not is_else or table.remove(lines, last - 1)
  end
end

---A result that is worked out and never returned.
---@param lines string[]
local function lost_result(lines)
  local margin, name = lines[#lines]:match("^(%s+)([%a_][%w_]*) = ")
  local body = table.concat(lines, "\n")
  if name and not words.find(body, "return|yield|global|nonlocal") and opener(lines, #lines) == 1 then
    local is_field = lines[1]:find("%(self") and name
    lines[#lines + (is_field and 0 or 1)] = is_field and lines[#lines]:gsub("%S", "self.%0", 1)
      or margin .. "return " .. name
    return true
  end
end

---An index that counts up for ever, past the end of its list.
---@param lines string[]
---@param file guided.File
local function endless_index(lines, file)
  for at, line in ipairs(lines) do
    local margin, index = line:match("^(%s+)([st][eh][li][fs]%.[%w_]+) %+= 1;?$")
    local whole = index and words.whole(index)
    local list = whole and file.text:match("([%w_.]+)%[" .. whole .. "%]")
    if list and not (file.text:find(whole .. " ?[<>%%]") or file.text:find(whole .. " ==")) then
      local form = file.grammar == "python" and "%s%s = (%s + 1) %% len(%s)" or "%s%s = (%s + 1) %% %s.length;"
      lines[at] = form:format(margin, index, index, list)
      return true
    end
  end
end

---A case that runs on into the next.
---@param lines string[]
local function fall_through(lines)
  for at = 2, table.concat(lines):find("break") and #lines or 0 do
    local above = lines[at - 1]
    local is_label = lines[at]:find("^%s*case ") or lines[at]:find("^%s*default:")
    if is_label and above:find(";$") and not words.find(above, "break|return|throw|continue") then
      table.insert(lines, at, above:match("^%s*") .. "break;")
      return true
    end
  end
end

---A callback with braces gives nothing unless it says `return`.
---@param lines string[]
local function silent_callback(lines)
  for at = 1, #lines - 2 do
    local is_asked = words.find(lines[at]:match("%.(%a+)%([^.]*=> {$") or "", "map|filter|find|some|every")
    if is_asked and lines[at + 2]:find("^%s*}%)") and not words.find(lines[at + 1], "return|if|throw") then
      lines[at + 1] = lines[at + 1]:gsub("%S", "return %0", 1)
      return true
    end
  end
end

---`forEach` doesn't wait for an async function.
---@param lines string[]
local function unawaited_loop(lines)
  for at, line in ipairs(lines[1]:find("async") and lines or {}) do
    local margin, list, item = line:match("^(%s*)([%w_.]+)%.forEach%(async %(?([%w_]+)%)? => {$")
    for last = at + 1, margin and #lines or 0 do
      if lines[last]:find("^" .. margin .. "}%)") then
        lines[at], lines[last] = ("%sfor (const %s of %s) {"):format(margin, item, list), margin .. "}"
        return true
      end
    end
  end
end

---A call that nothing waits for: of an async function, or in a `try` that could then catch nothing.
---@param lines string[]
---@param file guided.File
local function unawaited_call(lines, file)
  local body = table.concat(lines, "\n")
  for at = 2, lines[1]:find("async") and not words.find(body, "promise%.%a+|then|gather") and #lines or 0 do
    local before, call, name = lines[at]:match("^(%s+[%w_ {},]-=? ?)%f[%w_.]([%w_.]-([%w_]+)%(.*)$")
    local home = name and require("space.symbols").definitions(name).hits[1]
    local is_tried = file.grammar ~= "python" and lines[at - 1]:find("try {$") and not body:find("await")
    local is_async = home and home.text:find("async") and (before:find("[=%s] $") or not before:find("%S"))
    if name and not lines[at]:find("await") and (is_tried or is_async) then
      lines[at] = before .. "await " .. call
      return true
    end
  end
end

---@type table<string, (fun(lines: string[], file: guided.File): any)[]> by language
return {
  python = { shared_default, shared_attribute, early_return, lost_result, unawaited_call, endless_index },
  script = { fall_through, silent_callback, unawaited_loop, unawaited_call, endless_index },
}
