-- Which rows a question is about. It names values, columns and bounds, and those can be matched without a model.

local units = require("space.guided.units")
local words = require("space.guided.words")

local filters = {}

local MAX_VALUES = 2000
local MONTHS = "january february march april may june july august september october november december"
local NOT = "not|non|never|except|excluding|exclude|other than|apart from|ignor%a+|without|skip%a*|%a+n't|leav%a+ out"
-- What stands before a number, or after it.
-- stylua: ignore
local BOUNDS = {
  { ">=", "at least|>=|since|from|between|no less than",
    "or more|or higher|or above|or over|or later|or longer|and up|and above" },
  { "<=", "at most|<=|up to|until|through|no more than", "or less|or fewer|or lower|or below|or under|or earlier" },
  { "<", "less than|fewer than|lower than|shorter than|smaller than|cheaper than|younger than|earlier than"
    .. "|under|below|before|<" },
  { ">", "%a+er than|more than|over|above|after|exceed%a*|>" },
}
local ALIASES = {
  path = "url page endpoint route",
  ip = "address client",
  status = "code",
  date = "day",
  level = "severity",
  qty = "quantity unit item",
  quantity = "qty",
}
local ABOUT_THE_FILE = "lines?|logs?|entry|entries|messages?|times|count|many|number|files?|requests?|total"
  .. "|list|save|write|order|copy"

---@class guided.Reading a question, less the parts that have been understood
---@field text string in lower case; those parts are blanked, so that places stay
---@field original string
---@field data guided.Table
---@field where string[] SQL conditions
---@field used table<guided.Column, boolean> the columns that a condition fixes

---@param value string
---@return string
local function literal(value)
  return "'" .. value:gsub("'", "''") .. "'"
end

---@param reading guided.Reading
---@param first integer
---@param last integer
function filters.consume(reading, first, last)
  reading.text = reading.text:sub(1, first - 1) .. (" "):rep(last - first + 1) .. reading.text:sub(last + 1)
end

---@param reading guided.Reading
---@param at integer
---@return boolean
local function is_negated(reading, at)
  return words.find(reading.text:sub(1, at - 1):match("[%a']* ?[%a']* ?[%a']*[ -]?$"), NOT) ~= nil
end

---@class guided.Mention
---@field column guided.Column
---@field at integer
---@field last integer

---The columns that the rest of a question names, in its order.
---@param reading guided.Reading
---@param kind? string
---@return guided.Mention[]
function filters.mentions(reading, kind)
  local found, shared = {}, words.stems(reading.text)
  for at, word, after in reading.text:gmatch("()([%a][%w_]*)()") do
    local best, most = nil, 0
    for _, column in ipairs(words.terms(word)[1] and reading.data.columns or {}) do
      local own, covered = words.stems(column.name), 0
      for _, stem in ipairs(own) do
        covered = covered + words.match(stem, shared) / #own
      end
      local strength = word == column.sql:lower() and 2
        or words.match(
          words.stems((word:gsub("^(id)s$", "%1")))[1],
          words.stems(column.name .. " " .. (ALIASES[column.name] or ""))
        )
      if strength >= 0.7 and strength + covered > most and column.name ~= "line" then
        best, most = column, strength + covered
      end
    end
    found[#found + 1] = best and (not kind or best.kind == kind) and { column = best, at = at, last = after - 1 } or nil
  end
  return found
end

---@param reading guided.Reading
---@param column guided.Column
---@param value string
---@return integer? first
---@return integer? last
local function find_value(reading, column, value)
  local pattern = words.escape(value:lower():gsub("[_-]", " ")):gsub(" ", "[ _-]")
  if #value == 1 or tonumber(value) then
    pattern = words.escape(column.name:lower()) .. " " .. pattern
  elseif
    not words.terms(value)[1] and not reading.original:find(words.whole(value))
    or value:lower() == column.name:lower()
  then
    return nil
  end
  local verb, particle = pattern:match("^(%a%a%a+)(in)$")
  verb, particle = verb or pattern:match("^(%a%a%a+)out$") or pattern:match("^(%a%a%a+)up$"), particle or "[ou][up]t?"
  -- People say "refund" of `refunded`, and "logged in" of `login`.
  local forms = { pattern, pattern .. "e?s", pattern .. "ings?", pattern .. "e?d" }
  forms[#forms + 1] = pattern:find("^%a%a%a%a+ed$") and pattern:sub(1, -3) .. "e?s?" or nil
  forms[#forms + 1] = verb and verb .. "%a* " .. particle or nil
  for _, form in ipairs(forms) do
    local first, last = reading.text:find("%f[%w_/]" .. form .. "%f[^%w_/]")
    if first then
      return first, last
    end
  end
end

---@param reading guided.Reading
local function by_values(reading)
  local named = {}
  for _, column in ipairs(reading.data.columns) do
    local is_listed = column.kind == "text"
      and column.name ~= "line"
      and column.name ~= "time"
      and #column.values <= MAX_VALUES
    for _, value in ipairs(is_listed and column.values[2] and column.values or {}) do
      named[#named + 1] = find_value(reading, column, value) and { column = column, value = value, place = #named }
        or nil
    end
  end
  table.sort(named, function(a, b)
    return #a.value > #b.value or #a.value == #b.value and a.place < b.place
  end)
  local lists, order = {}, {}
  for _, entry in ipairs(named) do
    local first, last = find_value(reading, entry.column, entry.value)
    if first and last then
      local test = entry.column.sql .. (is_negated(reading, first) and " NOT IN" or " IN")
      lists[test] = (lists[test] and lists[test] .. ", " or "") .. literal(entry.value)
      reading.used[entry.column] = not test:find(" NOT ") and not lists[test]:find("', '")
      words.include(order, test)
      filters.consume(reading, first, last)
    end
  end
  for _, test in ipairs(order) do
    table.insert(reading.where, ("%s (%s)"):format(test, lists[test]))
  end
end

---@param reading guided.Reading
local function by_flags(reading)
  for _, column in ipairs(reading.data.columns) do
    local name = words.escape(column.name:lower():gsub("^.*%.", ""):gsub("^is_", ""):gsub("_", " ")):gsub(" ", "[ _]")
    local first, last = reading.text:find("%f[%w]u?n?" .. name .. "%f[%W]")
    local rest = last and reading.text:sub(last + 1, last + 14) or ""
    local before = reading.text:sub(1, (first or 1) - 1):match("%a* ?%a* ?$")
    local is_empty = words.find(before, "missing|empty|blank|no|without") and not rest:find("^ column")
      or words.find(rest, "^ is missing|^ is empty|^ is blank")
    if first and last and column.kind == "flag" then
      local is_off = is_negated(reading, first)
        or not reading.text:find("^" .. name, first)
        or words.find(rest, "no|false")
      table.insert(reading.where, column.sql .. (is_off and " IN ('no', 'false', 0)" or " IN ('yes', 'true', 1)"))
      filters.consume(reading, first, last)
    elseif first and last and is_empty then
      table.insert(reading.where, column.sql .. " IS NULL")
      filters.consume(reading, first, last)
    end
  end
end

---@param reading guided.Reading
---@param first integer
---@param last integer
---@return string operator
local function bound(reading, first, last)
  local before =
    reading.text:sub(1, first - 1):gsub("[$%s]+$", ""):gsub(" the$", ""):gsub(" their$", ""):gsub(" its$", "")
  for _, entry in ipairs(BOUNDS) do
    for choice in entry[2]:gmatch("[^|]+") do
      if before:find("%f[%S]" .. choice .. "$") and (choice ~= "from" or reading.text:find("^ to ", last + 1)) then
        return entry[1]
      end
    end
    if entry[3] and (words.find(reading.text:sub(last + 1), entry[3]) or math.huge) < 12 then
      return entry[1]
    end
  end
  local is_range_end = before:find("between%s+and$") or before:find("from%s+to$")
  return is_range_end and "<=" or is_negated(reading, first) and "!=" or "="
end

---@param reading guided.Reading
local function by_dates(reading)
  local dated
  for _, column in ipairs(reading.data.columns) do
    dated = dated or column.kind == "date" and column
  end
  local function add(first, last, from, value)
    local part = ("substr(%s, %d, %d)"):format(dated.sql, from, #value)
    table.insert(reading.where, ("%s %s '%s'"):format(part, bound(reading, first, last), value))
    filters.consume(reading, first, last)
  end
  for first, date in (dated and reading.text or ""):gmatch("()(%d%d%d%d%-[%d-]*%d)") do
    add(first, first + #date - 1, 1, date)
  end
  for number, month in ipairs(dated and words.stems(MONTHS) or {}) do
    local first, last = words.find(reading.text, month .. "%a?|" .. month:sub(1, 3))
    local year = last and reading.text:match("^ (%d%d%d%d)", last + 1)
    if first then
      add(first, last + (year and 5 or 0), year and 1 or 6, ("%s%02d"):format(year and year .. "-" or "", number))
    end
  end
  for first, year in (dated and reading.text or ""):gmatch("()%f[%w.]([12][09]%d%d)%f[%W]") do
    if math.abs(tonumber(year) - tonumber(dated.values[1]:sub(1, 4))) < 30 then
      add(first, first + 3, 1, year)
    end
  end
end

---The column that a number is compared with: the nearest that is named, or else the only one that could be meant.
---@param reading guided.Reading
---@param at integer
---@param number string
---@param operator string
---@return guided.Mention?
local function compared(reading, at, number, operator)
  local nearest, possible = nil, {}
  for _, mention in ipairs(filters.mentions(reading, "number")) do
    nearest = math.abs(mention.at - at) < (nearest and math.abs(nearest.at - at) or 30) and mention or nearest
  end
  for _, column in ipairs(reading.data.columns) do
    local fits = operator:find("[<>]") and column.name ~= "status" and not column.name:find("id$")
      or not operator:find("[<>]") and words.index(column.values, number)
    possible[#possible + 1] = column.kind == "number" and fits and { column = column, at = at, last = at } or nil
    if fits and column.name == "status" then
      return possible[#possible]
    end
  end
  return nearest or not possible[2] and possible[1] or nil
end

---@param reading guided.Reading
local function by_numbers(reading)
  for place, digits in reading.text:gmatch("()%f[%w.-](%-?%d+%.?%d*)") do
    local first, number = math.tointeger(place) or 1, digits:gsub("%.$", "")
    local after = first + #number
    local is_class = reading.text:find("^xx", after)
    local operator = bound(reading, first, after - 1)
    local mention = compared(reading, first, is_class and number .. "00" or number, operator)
    if mention then
      local said, own = units.of(reading.text:match("^ ?(%a*)", after)), units.named(mention.column.name)
      number = said and own and units.show(tonumber(number) * said.size / own.size) or number
      table.insert(
        reading.where,
        ("%s%s %s %s"):format(mention.column.sql, is_class and " / 100" or "", operator, number)
      )
      reading.used[mention.column] = operator == "="
      filters.consume(reading, first, said and select(2, reading.text:find("^ ?%a*", after)) or after - 1)
    end
  end
  local mentions = filters.mentions(reading, "number")
  for index = 2, #mentions do
    local left, right = mentions[index - 1], mentions[index]
    local operator = bound(reading, right.at, #reading.text)
    if operator:find("[<>]") and left.column ~= right.column then
      table.insert(reading.where, ("%s %s %s"):format(left.column.sql, operator, right.column.sql))
      filters.consume(reading, left.at, right.last)
    end
  end
end

---In a log, any other word of the question that only some of the lines have.
---@param reading guided.Reading
local function by_words(reading)
  local named, lines = {}, {}
  for _, mention in ipairs(filters.mentions(reading)) do
    named[mention.at] = true
  end
  for index, row in ipairs(reading.data.rows) do
    lines[index] = tostring(row.line):lower()
  end
  for place, word in reading.text:gmatch("()([%w][%w_./:-]*%w)") do
    local at = math.tointeger(place) or 1
    local stem, kept = word:find("%A") and word or words.terms(word)[1], {}
    for _, line in ipairs(stem and not named[at] and not words.find(word, ABOUT_THE_FILE) and lines or {}) do
      kept[#kept + 1] = line:find("%f[%w]" .. words.escape(stem)) and line or nil
    end
    if kept[1] and #kept < #lines then
      local is_out = is_negated(reading, at)
      table.insert(reading.where, ("line %s %s"):format(is_out and "NOT LIKE" or "LIKE", literal("%" .. stem .. "%")))
      filters.consume(reading, at, at + #word - 1)
      lines = is_out and lines or kept
    end
  end
end

---@param reading guided.Reading gains the conditions
function filters.read(reading)
  by_values(reading)
  by_flags(reading)
  by_dates(reading)
  by_numbers(reading)
  if reading.data.is_log then
    by_words(reading)
  end
end

return filters
