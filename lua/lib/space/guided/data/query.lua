-- Turns an everyday question about a table into SQL: a count, a sum, the best of a group, a list, or some rows.

local filters = require("space.guided.data.filters")
local units = require("space.guided.units")
local words = require("space.guided.words")

local has = words.find

local BEYOND = "difference|ratio|grow%a+|increase[sd]?|week%a+s|weekends?|more than once|twice|consecutive|streak"
  .. "|words?|characters|second %a+est|which hour|per hour|busiest hour|duplicated|plus|minus|divided"
  .. "|merge|join|column called|between the first|first and|and the last"
local DISTINCT = "distinct|different|unique|duplicates|no repeats|once|dedup%a+"
local HIGH =
  "most|highest|largest|biggest|max%a*|top|best|longest|slowest|busiest|hottest|warmest|heaviest|priciest|tallest|peak"
local LOW = "least|lowest|smallest|min|minimum|fewest|worst|shortest|fastest|quickest|cheapest|coldest|lightest"
local SUM = "total|sum|add%a* up|added|altogether|combined|overall|how much|summed|did %a+ spend|did %a+ pay"
  .. "|did %a+ earn|revenue|worth"
local COUNT = "how many|how often|count%a*|number of|tally"
local MONEY = "revenue|value|worth|times|multipl%a+|spen[dt]|sales|earn%a*|cost|made|income|turnover"
local DIGITS = { one = 1, two = 2, three = 3, four = 4, five = 5, ten = 10 }

---@class guided.Query
---@field shape "figure"|"best"|"groups"|"list"|"rows"|"fields"
---@field sql string for `rows`, it gives their numbers
---@field names? string[] of the fields, or of the columns that are wanted
---@field decimals? integer

---@param reading guided.Reading
---@param pattern string captures a count
---@return integer?
local function take_count(reading, pattern)
  local first, last, count = reading.text:find(pattern)
  count = first and (math.tointeger(tonumber(count) or 0.5) or DIGITS[count])
  if first and last and count then
    filters.consume(reading, first, last)
  end
  return count
end

---What is added up: a column, or a quantity times a price.
---@param reading guided.Reading
---@return string? sql
---@return boolean? named
local function measure(reading)
  local free, quantity, price = {}, nil, nil
  for _, column in ipairs(reading.data.columns) do
    local name = column.name:gsub("(%l)(%u)", "%1 %2"):gsub("_", " ")
    if column.kind == "number" and not reading.used[column] and not has(name, "id|year|status|no") then
      free[#free + 1] = column
      price = price or has(name, "price|unit cost|rate|cost each") and column
      quantity = quantity or has(name, "quantity|qty|units|hours|count|stock|sold|nights") and column
    end
  end
  local named = {}
  for _, mention in ipairs(filters.mentions(reading, "number")) do
    if words.index(free, mention.column) then
      words.include(named, mention.column)
    end
  end
  if named[2] and (has(reading.text, "times|multipl%a+|x") or reading.text:find("[*×]")) then
    return named[1].sql .. " * " .. named[2].sql, true
  elseif
    quantity
    and price
    and quantity ~= price
    and (has(reading.text, MONEY) or not named[1] and has(reading.original, "totals?"))
    and (not named[1] or named[1] == quantity and has(reading.text, "value|worth|revenue"))
  then
    return quantity.sql .. " * " .. price.sql, true
  end
  local column = named[1] or not free[2] and free[1]
  if not column then
    return nil
  end
  local own, said =
    units.named(column.name), units.of(reading.text:match("many (%a+)") or reading.text:match(".*%f[%a]in (%a+)") or "")
  local factor = own and said and own.kind == said.kind and own.size ~= said.size and own.size / said.size
  return column.sql .. (factor and " * " .. units.show(factor) or ""), named[1] ~= nil or factor and true
end

---The column that follows one of some words.
---@param reading guided.Reading
---@param leads string
---@return string? sql
local function column_after(reading, leads)
  local function follows(at)
    local before = reading.text:sub(1, at - 1):gsub(" the ", " ")
    return has(before:match("%a+%s*$") or "", leads)
      or has(before:match("%a+ %a+%s*$") or "", leads) and not has(before:match("%a+%s*$"), "of|in|is|was|for")
  end
  for _, mention in ipairs(filters.mentions(reading)) do
    local column = mention.column
    if
      follows(mention.at)
      and not reading.used[column]
      and (column.kind ~= "number" or #column.values * 2 < #reading.data.rows or column.name:find("id$"))
    then
      return column.kind == "date" and ("substr(%s, 1, 10)"):format(column.sql) or column.sql
    end
  end
  local month = has(reading.text, "months?")
  for _, column in ipairs(month and follows(month) and reading.data.columns or {}) do
    if column.kind == "date" then
      return ("substr(%s, 1, 7)"):format(column.sql)
    end
  end
end

---The column that a question is about, where no word points at one: the first that it names, or the rows' name.
---@param reading guided.Reading
---@return string
local function subject(reading)
  for _, mention in ipairs(filters.mentions(reading)) do
    local column = mention.column
    if not reading.used[column] and (column.kind ~= "number" or column.name:find("id$")) then
      return column.sql
    end
  end
  local first
  for _, column in ipairs(reading.data.columns) do
    if column.name == "name" or column.name == "title" or column.name == "line" and not first then
      return column.sql
    end
    first = first
      or column.kind == "text"
        and not reading.used[column]
        and (not reading.data.is_log or column.name == "id")
        and column.sql
  end
  return first or reading.data.columns[1].sql
end

---@param reading guided.Reading
---@param text string the words that say how to aggregate
---@return string? sql
local function aggregate(reading, text)
  local amount, is_named = measure(reading)
  local counted = select(2, has(text, COUNT))
  if has(text, "average|mean|avg|median") then
    return amount and ("%s(%s)"):format(has(text, "median") and "MEDIAN" or "AVG", amount)
  elseif counted then
    local distinct = has(text, DISTINCT) and (column_after(reading, DISTINCT) or subject(reading))
    local unit = filters.mentions(
      setmetatable({ text = text:match("^%s*[%w_]*%s*[%w_]*", counted + 1) }, { __index = reading }),
      "number"
    )[1]
    local is_amount = amount
      and (
        unit and not unit.column.name:find("id$") and not reading.used[unit.column]
        or units.of(text:match("^%s*(%a*)", counted + 1)) and not text:find("many days")
        or text:find("^ units", counted + 1)
      )
    return distinct and ("COUNT(DISTINCT %s)"):format(distinct)
      or is_amount and ("SUM(%s)"):format(amount)
      or "COUNT(*)"
  elseif has(text, SUM) then
    return amount and ("SUM(%s)"):format(amount)
  elseif is_named and has(text, HIGH .. "|" .. LOW) then
    return ("%s(%s)"):format(has(text, LOW) and "MIN" or "MAX", amount)
  end
end

---"Which region sold the most", or "which run was the longest".
---@param reading guided.Reading
---@param limit integer
---@return string? select
---@return string rest
local function best(reading, limit)
  local text, group =
    reading.text, column_after(reading, "which|what|common|frequent|popular|busiest|top") or subject(reading)
  local amount, is_named = measure(reading)
  local after = text:match("%f[%a]most (%a+)") or text:match("fewest (%a+)")
  local is_count = not amount and (after or has(text, "most|least|busiest|top"))
    or has(text, "often|frequent%a*|common|popular")
    or not is_named
      and (has(text, "busiest") or after and words.terms(after)[1] and not has(
        after,
        "expensive|money|overall|" .. MONEY
      ))
  local is_total = has(text, "most|least|fewest|best|top|" .. SUM .. "|" .. MONEY)
  local how = is_count and "COUNT(*)"
    or amount
      and ("%s(%s)"):format(
        has(text, "average|mean") and "AVG"
          or not has(text, "single|expensive") and is_total and "SUM"
          or has(text, LOW) and "MIN"
          or "MAX",
        amount
      )
  return how and group .. ", " .. how,
    (" GROUP BY 1 ORDER BY 2%s LIMIT %d"):format(has(text, LOW) and "" or " DESC", limit)
end

---An object such as `{"count": …, "area": …}`, whose keys say what to compute.
---@param reading guided.Reading
---@param keys string[]
---@return string?
local function fields(reading, keys)
  local parts = {}
  for index, key in ipairs(keys) do
    local own = setmetatable({ text = key:lower():gsub("_", " ") }, { __index = reading })
    local amount, is_named = measure(own)
    parts[index] = aggregate(own, own.text)
      or has(own.text, HIGH .. "|" .. LOW) and amount and ("%s(%s)"):format(
        has(own.text, LOW) and "MIN" or "MAX",
        amount
      )
      or is_named and ("%s(%s)"):format(has(reading.text, "average|mean") and "AVG" or "SUM", amount)
      or nil
    if not parts[index] then
      return nil
    end
  end
  return table.concat(parts, ", ")
end

---@param reading guided.Reading
---@return string
local function ordering(reading)
  local _, at = has(reading.text, "sort%a*[%a ]- by|ordered by|order of")
  for _, mention in ipairs(at and filters.mentions(reading) or {}) do
    if mention.at > at then
      return (" ORDER BY %s%s"):format(
        mention.column.sql,
        has(reading.text, "descending|newest|" .. HIGH) and " DESC" or ""
      )
    end
  end
  return has(reading.text, "sort%a*|alphabetical%a*|a%-z|ascending") and " ORDER BY 1" or ""
end

---"Only the name and email columns", or "without the email column".
---@param reading guided.Reading
---@return string[] # none for all
local function kept_columns(reading)
  local named, others = {}, {}
  for _, column in
    ipairs(
      has(reading.text, "columns?") and not has(reading.text, "sort%a*|same columns") and reading.data.columns or {}
    )
  do
    table.insert(has(reading.original, words.escape(column.name:lower())) and named or others, column.name)
  end
  return has(reading.text, "without|drop|remove|except|delete") and others or named
end

---Takes out the parts that describe the answer's form, whose words and numbers would pass for conditions.
---@param reading guided.Reading
---@return string[] keys of an object that it shows
---@return string[] header of a CSV that it shows
local function take_form(reading)
  local keys, header = {}, {}
  for key in (reading.original:match("%b{}") or ""):gmatch("[\"']?([%a_][%w_]*)[\"']?%s*:") do
    keys[#keys + 1] = key
  end
  for key in (keys[1] and "" or reading.original:match("%f[%a]keys? (.*)") or ""):gmatch("[\"'`]([%w_]+)[\"'`]") do
    keys[#keys + 1] = key
  end
  for name in (reading.original:match("[%a_][%w_]*,[%a_][%w_,]*[%w_]") or ""):gmatch("[^,]+") do
    header[#header + 1] = name
  end
  for _, pattern in ipairs({
    "%b{}",
    "%f[%a]like [^,.)]*",
    "e%.g%.[^)]*",
    "[%a_][%w_]*,[%a_][%w_,]*",
    "one ?%a* per line",
    "the number%f[^%a ]",
    "%a+ the number in",
    "%a+ the number to",
    "the number and",
  }) do
    local first, last = reading.text:find(pattern)
    if first and last then
      filters.consume(reading, first, last)
    end
  end
  return keys, header
end

---@param question string without its file names
---@param data guided.Table
---@param target? string the file that the result goes to
---@return guided.Query? query nil where the question is beyond this
---@return string[] where the conditions that it has in any case
return function(question, data, target)
  -- "Like" is kept for an example of the answer's form.
  local text = question:lower():gsub("(%d),(%d%d%d)", " %1%2"):gsub("(['l]d) like", "%1 want")
  -- "An object of city to total" has one total for each city.
  text = has(text, "object|map%a*|dict%a*") and text:gsub("%f[%a]of (%a+) to ", "per %1, ") or text
  local reading = { text = text, original = question, data = data, where = {}, used = {} }
  local decimals = take_count(reading, "(%w+) decimal")
    or take_count(reading, "(%d) ?dp")
    or has(text, "nearest|whole number") and 0
  local limit = take_count(reading, "%f[%a]top (%w+)")
    or take_count(reading, "(%w+)%f[ ] most")
    or take_count(reading, "(%w+) %a+est%f[%A]")
    or has(text, HIGH .. "|" .. LOW)
      and (take_count(reading, "%f[%a]the (%d+)%f[ ]") or take_count(reading, "%f[%a]which (%w+)"))
  local keys, header = take_form(reading)
  filters.read(reading)
  if reading.text:find("%f[%w.]%d") or has(reading.text, BEYOND) then
    return nil, reading.where
  end
  -- The second heading of the result says what to work out.
  reading.text = reading.text .. " " .. (header[2] or ""):gsub("_", " ")
  local where = table.concat(reading.where, " AND ")
  local function query(shape, select, rest, names)
    local sql = select
      and ("SELECT %s FROM data%s%s"):format(select, where ~= "" and " WHERE " .. where or "", rest or "")
    return sql and { shape = shape, sql = sql, names = names, decimals = decimals } or nil, reading.where
  end
  local group, how =
    column_after(reading, "per|each|by|every") or has(
      reading.text,
      "tally|breakdown" .. (header[2] and "|per|each" or "")
    ) and subject(reading),
    aggregate(reading, reading.text)
  local is_which = has(reading.text, "which|who|whose|name of|common|frequent%a*|popular")
    or column_after(reading, "what|busiest")
  if has(reading.text, "percent%a*|what share|the share|share of|fraction") then
    local share = where ~= "" and ("100.0 * SUM(%s) / COUNT(*)"):format(table.remove(reading.where))
    where = table.concat(reading.where, " AND ")
    return query("figure", share)
  elseif not limit and (target or ""):find("sv$") and not group and has(reading.text, "sort%a*|columns?") then
    return query("rows", "rowid", ordering(reading), header[1] and header or kept_columns(reading))
  elseif limit or is_which and has(reading.text, HIGH .. "|" .. LOW) then
    reading.text = reading.text .. (limit and " " .. (text:match("%a+est%f[%A]") or "most") or "")
    return query("best", best(reading, limit or 1))
  elseif keys[1] and not group and fields(reading, keys) then
    return query("fields", fields(reading, keys), "", keys)
  elseif group and (how or header[2] or has(reading.text, "per|breakdown")) then
    local amount, is_named = measure(reading)
    how = how and not how:find("^M[AI]") and how
      or has(reading.text, "first") and is_named and ("SUM(%s)"):format(amount)
      or how
    local order = has(reading.text, "descending|%a+est first|most first") and "2 DESC" or "1"
    return query(
      "groups",
      group .. ", " .. (how or is_named and ("SUM(%s)"):format(amount) or "COUNT(*)"),
      " GROUP BY 1 ORDER BY " .. order,
      header
    )
  elseif how and not (has(reading.text, "sorted by") and target) then
    return query("figure", how)
  elseif has(reading.text, HIGH .. "|" .. LOW) and not has(reading.text, "sort%a*") then
    return query("best", best(reading, 1))
  elseif has(reading.text, SUM .. "|average|mean") then
    return nil, reading.where
  end
  local is_table = (target or ""):find("%.[ct]sv$")
    or (target or ""):find("%.json") and not column_after(reading, "save|list|write|put|just|only|of|" .. DISTINCT)
    or has(reading.text, "rows|records|convert|objects|entries|lines")
  if target and is_table and not has(text, "per line") then
    return query("rows", "rowid", ordering(reading):gsub(" BY 1$", " BY " .. data.columns[1].sql), header)
  elseif target or has(reading.text, "list|which|what are|who") then
    local form = has(text, "lower.?cas%a+") and "LOWER(%s)" or has(text, "upper.?cas%a+") and "UPPER(%s)" or "%s"
    local select = (has(text, DISTINCT .. "|which") and "DISTINCT " or "") .. form:format(subject(reading))
    return query("list", select, ordering(reading))
  end
  -- "Hours for Monday?" wants their sum.
  local amount, is_named = measure(reading)
  return query("figure", is_named and where ~= "" and ("SUM(%s)"):format(amount) or nil)
end
