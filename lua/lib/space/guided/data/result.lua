-- Runs a query on a table, and writes its result as an answer or as a file.

local project = require("space.project")
local units = require("space.guided.units")

local result = {}

local SECONDS = 20
local PROGRAM = [[
import json, sqlite3, statistics, sys
columns, rows = json.load(sys.stdin)
class Median(list):
    step, finalize = list.append, lambda self: statistics.median(filter(lambda value: value is not None, self))
db = sqlite3.connect(":memory:")
db.create_aggregate("median", 1, Median)
db.execute("create table data (%s)" % ",".join(f'"{column}" numeric collate nocase' for column in columns))
db.executemany("insert into data values (%s)" % ",".join("?" * len(columns)), rows)
json.dump(db.execute(sys.argv[1]).fetchall(), sys.stdout)]]

---@param data guided.Table
---@param sql string
---@return any[][]? rows
---@return string? problem
function result.run(data, sql)
  local names, rows = {}, {}
  for index, row in ipairs(data.rows) do
    rows[index] = {}
    for place, column in ipairs(data.columns) do
      local cell = row[column.name]
      local is_void = cell == nil or cell == "" or column.kind == "number" and not tonumber(cell)
      names[place], rows[index][place] = column.sql, is_void and space.json.null or cell
    end
  end
  space.notice(sql)
  local options = { stdin = space.json.encode({ names, rows }), read_only = true, timeout = SECONDS }
  local ran = space.process.run({ project.python(), "-c", PROGRAM, sql }, options)
  if ran.code ~= 0 then
    return nil, ran.stderr:match("([^\n]*)\n*$")
  end
  return space.json.decode(ran.stdout)
end

---@param value any
---@param decimals? integer
---@return string
local function show(value, decimals)
  if type(value) ~= "number" then
    return (value == nil or value == space.json.null) and "" or tostring(value)
  elseif decimals then
    return ("%." .. math.min(decimals, 12) .. "f"):format(value)
  end
  return units.show(tonumber((math.abs(value) < 1 and "%.6f" or "%.4f"):format(value)) --[[@as number]])
end

---@param value any
---@param decimals? integer
---@return string
local function json(value, decimals)
  return type(value) == "number" and show(value, decimals)
    or space.json.encode(value == nil and space.json.null or value)
end

---@param cells any[]
---@param count integer
---@param separator string
---@param decimals? integer for the last cell
---@return string
local function line(cells, count, separator, decimals)
  local shown = {}
  for index = 1, count do
    local cell = show(cells[index], index == count and decimals or nil)
    local is_awkward = #separator == 1 and separator ~= " " and cell:find('["\n' .. separator .. "]")
    shown[index] = is_awkward and '"' .. cell:gsub('"', '""') .. '"' or cell
  end
  return table.concat(shown, separator)
end

---@param names string[]
---@param cells any[]
---@param decimals? integer
---@return string # in the order of the names, which a Lua table would lose
local function object(names, cells, decimals)
  local members = {}
  for index, name in ipairs(names) do
    members[index] = ("%s: %s"):format(space.json.encode(tostring(name)), json(cells[index], decimals))
  end
  return "{" .. table.concat(members, ", ") .. "}"
end

---The rows that a query picked, as the file has them.
---@param data guided.Table
---@param numbers any[][]
---@param names string[] gains every column if it is empty
---@param is_typed boolean
---@return any[][]
local function picked(data, numbers, names, is_typed)
  local rows, kinds, columns, is_all = {}, {}, {}, not names[1]
  for _, column in ipairs(data.columns) do
    -- A nested field goes by its last name too.
    columns[column.name:match("[^.]*$")], columns[column.name] = column.name, column.name
    kinds[column.name], names[#names + 1] =
      column.kind, is_all and (not data.is_log or column.name == "line") and column.name or nil
  end
  for index, number in ipairs(numbers) do
    rows[index] = {}
    for place, name in ipairs(names) do
      local cell = data.rows[number[1]][columns[name] or name]
      rows[index][place] = is_typed and kinds[name] == "number" and tonumber(cell) or cell
    end
  end
  return rows
end

---@param data guided.Table
---@param query guided.Query
---@param rows any[][]
---@param target? string the file that it is for
---@param separator string between a group and its figure, in plain text
---@return string
function result.text(data, query, rows, target, separator)
  local form, names, lines = (target or ""):match("[^.]*$"), query.names or {}, {}
  rows = query.shape == "rows" and picked(data, rows, names, form:find("json") ~= nil) or rows
  if query.shape == "fields" then
    return object(names, rows[1], query.decimals)
  elseif form == "json" and query.shape ~= "figure" and query.shape ~= "list" and query.shape ~= "rows" then
    local keys, figures = {}, {}
    for index, row in ipairs(rows) do
      keys[index], figures[index] = row[1], row[2]
    end
    return object(keys, figures, query.decimals)
  end
  separator = form == "csv" and "," or form == "tsv" and "\t" or separator
  lines[1] = names[1] and form:find("sv$") and line(names, #names, separator) or nil
  for _, row in ipairs(rows) do
    local count = query.shape == "rows" and #names or query.shape == "best" and form == "txt" and 1 or #row
    lines[#lines + 1] = form:find("json")
        and (query.shape == "rows" and object(names, row) or json(row[1], query.decimals))
      or line(row, count, separator, count == #row and query.decimals or nil)
  end
  local is_array = form == "json" and query.shape ~= "figure"
  return is_array and "[\n  " .. table.concat(lines, ",\n  ") .. "\n]" or table.concat(lines, "\n")
end

return result
