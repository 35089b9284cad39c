-- What a function has at hand and never reads, though a report or a test speaks of it.

local source = require("space.guided.source")
local words = require("space.guided.words")

local FIELDS = { "%.([%l_][%w_]*)%f[^%w_(]", "%[[\"']([%w_]+)[\"']%]", "[{,\n] *[\"']?([%l_][%w_]*)[\"']?: " }
local OWN = words.set("length exports")

---@param text string
---@return string[]
local function fields_in(text)
  local found = {}
  for _, pattern in ipairs(FIELDS) do
    for name in text:gmatch(pattern) do
      words.include(found, not OWN[name] and name or nil)
    end
  end
  return found
end

---@param terms string[] of the report
---@param region guided.Region
---@param texts string[] code that may show what its records hold
---@return string? # a parameter, or a field that stands beside one that it reads
return function(terms, region, texts)
  local text = region.definition and source.slice(region.file, region.definition.line, region.last) or ""
  local parameters, body = text:match("(%b())(.*)")
  if not (region.definition and body) then
    return nil
  end
  body = body:gsub('""".-"""', "")
  local function is_overlooked(name)
    return words.terms(name)[1] and words.coverage(words.terms(name), terms) == 1 and not body:find(words.whole(name))
  end
  for name in parameters:gsub("[:=][^,]*", ""):gmatch("[%a_][%w_]*") do
    if is_overlooked(name) then
      return name
    end
  end
  local records = {}
  for index, code in ipairs(texts) do
    records[index] = fields_in(code)
  end
  for owner, read in body:gsub("%[[\"']", "."):gmatch("%f[%w_.]([%l_][%w_]*)%.([%l_][%w_]*)%f[^%w_(]") do
    for _, fields in ipairs(records) do
      for _, name in ipairs(words.index(fields, read) and fields or {}) do
        if is_overlooked(name) and not region.definition.name:lower():find(name:lower(), 1, true) then
          return (body:find(owner .. "." .. read, 1, true) and "%s.%s" or '%s["%s"]'):format(owner, name)
        end
      end
    end
  end
end
