-- Reads the start of a data file as a table, and makes the program that runs a query on all of it.

local output = require("space.output")
local project = require("space.project")
local words = require("space.guided.words")

local tables = {}

local MAX_ROWS = 2000
-- stylua: ignore
local MONTHS = {
  "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
  "December",
}
-- What a log's fields are called, by their shape.
-- stylua: ignore
local SHAPES = {
  { "ip", "^%d+%.%d+%.%d+%.%d+$" }, { "date", "^%d%d%d%d%-%d%d%-%d%d" }, { "time", "^%d%d:%d%d" },
  { "status", "^[1-5]%d%d$" }, { "number", "^%-?%d+%.?%d*$" }, { "path", "^/" },
  { "method", "^[GPDH][EOUA][TSLA]%u*$" }, { "level", "^%u%u%u+$" },
}

local PROGRAM = [[
import calendar, csv, json, sqlite3
path, columns, query = %s
text = open(path, encoding="utf-8-sig", errors="replace").read()
lines = [line for line in text.splitlines() if line.strip()]
if path.endswith("sv"):
    rows = [dict(enumerate(row, 1)) for row in csv.reader(lines, delimiter=max(",;\t", key=lines[0].count))][1:]
elif "json" in path.rsplit(".")[-1]:
    rows = json.loads(text) if path.endswith(".json") else map(json.loads, lines)
    rows = next(iter(rows.values())) if isinstance(rows, dict) else rows
else:
    rows = [dict(enumerate([line] + [word.strip('[]":,') for word in line.split()])) for line in lines]
db = sqlite3.connect(":memory:")
db.execute("create table data (%%s)" %% ",".join(f'"{name}" numeric collate nocase' for name, *_ in columns))
def cell(value, is_month=False):
    return None if value in ("", None) else calendar.month_name[int(value[5:7])] if is_month else value
cells = [ [cell(row.get(key), *rest) for _, key, *rest in columns] for row in rows]
db.executemany("insert into data values (%%s)" %% ",".join("?" * len(columns)), cells)
for row in db.execute(query):
    print(*(round(value, 4) if isinstance(value, float) else value for value in row), sep=", ")
]]

---@class guided.Table
---@field path string
---@field columns table[] each a name, its key in a row, and 1 for the month of that key's date
---@field rows table[]

---@param lines string[]
---@return table[] columns
---@return table[] rows
local function separated(lines)
  local separator, columns, rows = lines[1]:match("[,;\t]") or ",", {}, {}
  for index, line in ipairs(lines) do
    rows[index] = {}
    local masked = line:gsub('"(.-)"', function(inner)
      return (inner:gsub(separator, "\0"))
    end)
    for cell in (masked .. separator):gmatch("(.-)" .. separator) do
      table.insert(rows[index], (output.trim(cell):gsub("%z", separator)))
    end
  end
  for place, name in ipairs(table.remove(rows, 1)) do
    columns[place] = { name, place }
  end
  return columns, rows
end

---@param text string
---@return table[] columns none unless it is a list of flat records
---@return table[] rows
local function records(text)
  local parsed, rows = pcall(space.json.decode, text)
  local keys = parsed and type(rows) == "table" and not rows[1] and project.keys(rows) or {}
  rows = #keys == 1 and rows[keys[1]] or rows
  local first, columns = project.section(project.section(parsed and rows)[1]), {}
  for place, key in ipairs(first[1] and {} or project.keys(first)) do
    if type(first[key]) == "table" then
      return {}, {}
    end
    columns[place] = { key, key }
  end
  return columns, rows
end

---@param lines string[]
---@return table[] columns
---@return table[] rows
local function log(lines)
  local columns, rows, taken = {}, {}, {}
  for index, line in ipairs(lines) do
    rows[index] = { [0] = line }
    for word in line:gmatch("%S+") do
      table.insert(rows[index], (word:gsub('^[%[%]":,]+', ""):gsub('[%[%]":,]+$', "")))
    end
  end
  for place = 1, #rows[1] do
    for _, shape in ipairs(SHAPES) do
      local name, fits = shape[1], not taken[shape[1]] and not taken[place]
      for _, row in ipairs(fits and rows or {}) do
        fits = fits and (row[place] or ""):find(shape[2]) ~= nil
      end
      if fits then
        taken[name], taken[place], columns[#columns + 1] = true, true, { name, place }
      end
    end
  end
  columns[#columns + 1] = columns[1] and rows[1][2] and { "line", 0 } or nil
  return columns, rows
end

---A small model can't pick a month out of a date, so it gets a column for that.
---@param columns table[]
---@param row table
local function add_month(columns, row)
  local dated
  for _, column in ipairs(columns) do
    if column[1]:lower() == "month" then
      return
    end
    dated = dated or tostring(row[column[2]]):find("^%d%d%d%d%-%d%d%-") and column[2]
  end
  columns[#columns + 1] = dated and { "month", dated, 1 } or nil
end

---@param path string
---@param question string
---@return guided.Table? # nil where the file is no table
function tables.read(path, question)
  local lines, columns, rows = {}, {}, {}
  for line in space.fs.read_lines(path, { limit = MAX_ROWS, bytes = 200000 }).text:gmatch("[^\r\n]+") do
    lines[#lines + 1] = line
  end
  if path:find("%.json$") then
    columns, rows = records(space.fs.read(path))
  elseif path:find("%.%a*jsonl?$") then
    columns, rows = records("[" .. table.concat(lines, ",") .. "]")
  elseif lines[1] then
    columns, rows = (path:find("%.[ct]sv$") and separated or log)(lines)
  end
  if columns[1] and rows[1] and words.find(question, "months?|" .. table.concat(MONTHS, "|"):lower()) then
    add_month(columns, rows[1])
  end
  for _, column in ipairs(columns) do
    column[1] = column[1]:gsub("[^%w\128-\255]", "_")
  end
  return columns[1] and { path = path, columns = columns, rows = table.move(rows, 1, MAX_ROWS, 1, {}) } or nil
end

---@param data guided.Table
---@param question string
---@return string schema with examples, those that the question names first
---@return string[] named
function tables.describe(data, question)
  local lines, named = {}, {}
  for place, column in ipairs(data.columns) do
    local values, seen = {}, { [""] = true }
    for _, row in ipairs(data.rows) do
      local value = type(row) == "table" and row[column[2]]
      value = column[3] and MONTHS[tonumber(tostring(value):sub(6, 7))] or value
      if (type(value) == "string" or type(value) == "number") and not seen[value] then
        local text = tostring(value)
        local is_named = #text > 1
          and text:find("%a")
          and words.find(question, words.escape(text:lower()):gsub("|", ".") .. "s?")
        seen[value], named[#named + 1] = true, is_named and text or nil
        table.insert(values, is_named and 1 or #values + 1, text)
      end
    end
    local kind = not values[1] and "BOOLEAN" or tonumber(values[1]) and "REAL" or "TEXT"
    local examples = table.concat(values, "', '", 1, math.min(#values, #(values[1] or "") < 10 and 2 or 1))
    local remark = kind == "TEXT" and (" -- such as '%s'"):format(output.head(examples, 90)) or ""
    lines[place] = ("  %s %s%s%s"):format(column[1], kind, place < #data.columns and "," or "", remark)
  end
  return ("CREATE TABLE data (\n%s\n);"):format(table.concat(lines, "\n")), named
end

---@param data guided.Table
---@param query string
---@return string # Python
function tables.program(data, query)
  return PROGRAM:format(space.json.encode({ data.path, data.columns, query }))
end

return tables
