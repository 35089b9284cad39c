-- Calculates by running code: SQL for a table, and Python for the rest. The model's arithmetic is never used.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local imports = require("space.guided.imports")
local output = require("space.output")
local sort = require("space.guided.sort")
local words = require("space.guided.words")

local ATTEMPTS = 5
local SAMPLE = { limit = 2000, bytes = 200000 }

local QUERY = [[
import csv, json, re, sqlite3
path, query = %s, %s
text = open(path, encoding="utf-8-sig", errors="replace").read()
if path.endswith("sv"):
    rows = list(csv.DictReader(text.splitlines(), delimiter=max(",;\t", key=text.split("\n")[0].count)))
else:
    rows = json.loads(text) if path.endswith(".json") else [json.loads(line) for line in text.splitlines() if line]
keys = list(rows[0])
cell = lambda value: None if value == "" else json.dumps(value) if isinstance(value, (list, dict)) else value
db = sqlite3.connect(":memory:")
db.execute("create table data (%%s)" %% ",".join('"%%s" numeric collate nocase' %% re.sub(r"\W", "_", key.strip()) for key in keys))
db.executemany("insert into data values (%%s)" %% ",".join("?" * len(keys)), [[cell(row.get(key)) for key in keys] for row in rows])
for row in db.execute(query):
    print(*(round(value, 4) if isinstance(value, float) else value for value in row), sep=", ")
]]

---@param path string
---@param sample string
---@return string[]? columns
---@return string[][] rows
local function read_table(path, sample)
  local rows = {}
  if path:find("%.[ct]sv$") then
    local separator = sample:match("^[^\n]-([,;\t])") or ","
    for index, line in ipairs(output.lines(sample)) do
      rows[index] = {}
      for cell in (line .. separator):gmatch("(.-)" .. separator) do
        table.insert(rows[index], (output.trim(cell):gsub('"', "")))
      end
    end
    return table.remove(rows, 1), rows
  end
  local ok, records = pcall(function()
    return space.json.decode(
      path:find("%.json$") and space.fs.read(path) or "[" .. table.concat(output.lines(sample), ",") .. "]"
    )
  end)
  if not (ok and type(records) == "table" and type(records[1]) == "table" and not records[1][1]) then
    return nil, rows
  end
  local columns = require("space.project").keys(records[1])
  for index = 1, math.min(#records, SAMPLE.limit) do
    rows[index] = {}
    for place, column in ipairs(columns) do
      local value = type(records[index]) == "table" and records[index][column]
      if type(value) == "table" then
        return nil, {}
      end
      rows[index][place] = tostring(value)
    end
  end
  return columns, rows
end

---@param asked guided.Request
---@param columns string[]
---@param rows string[][]
---@return string schema
---@return string[] values those of the data that the request names
local function describe(asked, columns, rows)
  local lines, named = {}, {}
  for place, column in ipairs(columns) do
    local values, seen = {}, {}
    for _, row in ipairs(rows) do
      local value = row[place] or ""
      if not seen[value] and value ~= "" then
        local is_named = #value > 1
          and value:find("%a")
          and words.find(asked.text, words.escape(value:lower()):gsub("|", ".") .. "s?")
        seen[value], named[#named + 1] = true, is_named and value ~= "true" and value or nil
        table.insert(values, is_named and 1 or #values + 1, value)
      end
    end
    local examples = tonumber(values[1] or "") and ""
      or (" -- such as '%s'"):format(table.concat(values, "', '", 1, math.min(#values, 2)))
    lines[place] = ("  %s %s,%s"):format(
      column:gsub("[^%w\128-\255]", "_"),
      examples == "" and "REAL" or "TEXT",
      output.head(examples, 80)
    )
  end
  return ("CREATE TABLE data (\n%s\n);"):format(table.concat(lines, "\n")), named
end

---@param asked guided.Request
---@param path? string
---@return string prompt
---@return fun(code: string): string? program nil for code that can't be right
local function prepare(asked, path)
  local question = path and asked.text:gsub(words.escape(path), "the data") or asked.text
  local sample = path and space.fs.read_lines(path, SAMPLE).text or ""
  local columns, rows = read_table(path or "", sample)
  if path and columns then
    local schema, values = describe(asked, columns, rows)
    return ("%s\n\n%s\n\nWrite one SQLite query that answers this."):format(ask.block("a.sql", schema), question),
      function(code)
        local query = code:match("[Ss][Ee][Ll][Ee][Cc][Tt]%s[^;]*")
        for _, value in ipairs(values) do
          query = query and query:lower():find(value:lower(), 1, true) and query
        end
        return query and QUERY:format(space.json.encode(path), space.json.encode(query))
      end
  end
  local head = output.head(
    table.concat(
      output.lines(sample),
      "\n",
      1,
      math.min(#output.lines(sample), path and path:find("%.json$") and 14 or 3)
    ),
    400
  )
  local shown = path and ("The file %s starts like this:\n%s\n\n"):format(path, ask.block("", head)) or ""
  return ("%s%s\n\nWrite a short Python script that prints the answer. Use only the standard library."):format(
    shown,
    asked.text
  ),
    function(code)
      return (not path or code:find(path, 1, true)) and imports.complete("a.py", code) or nil
    end
end

---@param asked guided.Request
---@return string?, string?
return function(asked)
  local path = sort.data_file(asked)
  local prompt, program = prepare(asked, path)
  local problem, fallback, result, used = "it wrote no code that fits the question", nil, nil, nil
  for attempt = 1, ATTEMPTS do
    space.status("Working out how to calculate it")
    used = ask.code(asked, { prompt = prompt, attempt = attempt, max_tokens = 350 })
    local code, reason = used and program(used), nil
    if code then
      result, reason = space.tools.call("python_repl", { code = code })
    end
    if reason and change.is_refusal(reason) then
      return nil, reason
    elseif result and (result:find("^The code ran") or result == "None") then
      result, problem = nil, "its code printed nothing"
    elseif result and result:find("%f[%w.]0$") and not fallback then
      -- Zero is more often a wrong filter than the answer.
      fallback, result = result, nil
    elseif result then
      break
    end
    problem = reason and reason:match("[^\n]*$") or problem
  end
  result = result or fallback
  if not result then
    return nil, ("The model could not calculate that: %s."):format(problem)
  elseif asked.missing[1] then
    change.call("write_file", { path = asked.missing[1], content = result .. "\n" })
  end
  return result .. (asked.missing[1] and ("\nSaved in %s."):format(asked.missing[1]) or "")
end
