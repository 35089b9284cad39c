-- Finds the call that a report describes, by trying its values on the likely functions until one gives what it saw.

local checks = require("space.guided.checks")
local source = require("space.guided.source")
local words = require("space.guided.words")

local MAX_VALUES = 6
local MAX_ARGUMENTS = 3
local MAX_CALLS = 400
local MAX_FILES = 8
local WISHED = "should%a*|expect%a*|needs?|ought|want%a*|supposed|meant|instead of|not|rather than|correct%a*|must"

---@class guided.Value
---@field code string as an argument
---@field text string as a result would print
---@field is_wished boolean the report wants it, and didn't see it

---@param text string
---@return guided.Value[] # the numbers, the quotations and such as 22:00, in order
local function values_in(text)
  local found, at = {}, 1
  while at <= #text and #found <= MAX_VALUES do
    local is_start = not text:sub(at - 1, at - 1):find("[%w_.]")
    local quoted = is_start and (text:match('^"([^"\n\\]*)"', at) or text:match("^'([^'\"\n\\]*)'%f[%W]", at))
    local bare = is_start and (text:match("^%-?%d[%d:.-]*%d", at) or text:match("^%-?%d", at))
    if quoted or bare then
      local lead = text:sub(1, at - 1):match("[^.,;]*$"):gsub(".* but ", ""):gsub(".*%d", "")
      local number = bare and not bare:find("^0%d") and tonumber(bare)
      found[#found + 1] = {
        code = number and bare or '"' .. (quoted or bare) .. '"',
        text = quoted or bare,
        is_wished = words.find(lead, WISHED) ~= nil,
      }
    end
    at = at + (quoted and #quoted + 2 or bare and #bare or 1)
  end
  return found
end

---@param result string
---@param value guided.Value
---@return boolean # whether they agree, as far as the report gives digits
local function agrees(result, value)
  local got, said = tonumber(result), tonumber(value.text)
  return result == value.text
    or got ~= nil and said ~= nil and math.abs(got - said) < 0.5 / 10 ^ #(value.text:match("%.(%d+)") or "")
end

---Each way to pick some of the values, in any order.
---@param values guided.Value[]
---@param count integer
---@return guided.Value[][]
local function picks(values, count)
  local found = count == 0 and { {} } or {}
  for _, shorter in ipairs(count > 0 and picks(values, count - 1) or {}) do
    for _, value in ipairs(values) do
      local longer = { table.unpack(shorter) }
      longer[count] = value
      found[#found + 1] = not (words.index(shorter, value) or value.is_wished) and longer or nil
    end
  end
  return found
end

---@param region guided.Region
---@param values guided.Value[]
---@param calls { code: string, region: guided.Region, used: guided.Value[] }[]
local function add_calls(region, values, calls)
  local own = region.definition
  local parameters = own and not own.parent and region.file.lines[own.line]:match("%((.-)%)") or ""
  local all, optional = select(2, parameters:gsub("[^,]+", "")), select(2, parameters:gsub("=", ""))
  for count = math.max(all - optional, 1), math.min(all, MAX_ARGUMENTS) do
    for _, used in ipairs(own and picks(values, count) or {}) do
      local arguments = {}
      for index, value in ipairs(used) do
        arguments[index] = value.code
      end
      local code = ("%s(%s)"):format(assert(own).name, table.concat(arguments, ", "))
      calls[#calls + 1] = #calls < MAX_CALLS and { code = code, region = region, used = used } or nil
    end
  end
end

---@class guided.Reproduction
---@field region guided.Region
---@field call string
---@field check? guided.Check where the report also says what the call should give

---@param path string
---@param call string
---@param wished guided.Value
---@return guided.Check?
local function check_for(path, call, wished)
  local decimals, is_python = #(wished.text:match("%.(%d+)") or ""), path:find("%.py$")
  local form = not tonumber(wished.code) and (is_python and "str(%s)" or "String(%s)")
    or decimals > 0 and (is_python and "round(%s, " .. decimals .. ")" or "+%s.toFixed(" .. decimals .. ")")
    or "%s"
  return checks.assertion(
    path,
    (is_python and "assert %s == %s" or "assert.equal(%s, %s)"):format(form:format(call), wished.code)
  )
end

---@param asked guided.Request
---@param ranked guided.Region[] best first
---@return guided.Reproduction?
return function(asked, ranked)
  local values, files = values_in(asked.text), {}
  for _, region in ipairs(values[2] and #values <= MAX_VALUES and ranked or {}) do
    words.include(
      files,
      #files < MAX_FILES and region.definition and not source.is_test(region.file.path) and region.file or nil
    )
  end
  for _, file in ipairs(files) do
    local calls, codes = {}, {}
    for _, region in ipairs(ranked) do
      add_calls(region, region.file == file and values or {}, calls)
    end
    for index, call in ipairs(calls) do
      codes[index] = call.code
    end
    for index, result in ipairs(checks.results(file, codes)) do
      local call, seen, wished = calls[index], nil, {}
      for _, value in ipairs(call and values or {}) do
        local is_left = not words.index(call.used, value)
        seen = seen or is_left and not value.is_wished and agrees(result, value) and value
        wished[#wished + 1] = is_left and value ~= seen and value or nil
      end
      -- A small number comes up by chance, unless the call accounts for the whole report.
      if
        seen
        and not words.find(call.code, words.escape(seen.text))
        and (#seen.text > 2 or not wished[2] and call.region.score > 0)
      then
        local wish = not wished[2] and wished[1]
        return {
          region = call.region,
          call = call.code,
          check = wish and wish.is_wished and check_for(file.path, call.code, wish) or nil,
        }
      end
    end
  end
end
