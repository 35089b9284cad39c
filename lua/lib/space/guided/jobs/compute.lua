-- Calculates by running code: SQL for a table, and Python for the rest. The model's arithmetic is never used.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local imports = require("space.guided.imports")
local locate = require("space.guided.locate")
local output = require("space.output")
local tables = require("space.guided.tables")
local words = require("space.guided.words")

local ATTEMPTS, QUERIES = 5, 3
local NOT_A_PLAIN_COUNT = "different|distinct|unique|each|per|most|over|under|than|between|before|after|not|or|words"
  .. "|bytes|characters|total size|sum|average|%dxx"
local ABOUT_THE_FILE = words.set("line lines log logs entries message messages times count many file requests request")

---Counts the lines that hold all of the request's words that only some lines hold.
---@param asked guided.Request
---@param path string
---@return string?
local function count_lines(asked, path)
  if not words.find(asked.prose, "how many|count|number of") or words.find(asked.prose, NOT_A_PLAIN_COUNT) then
    return nil
  end
  local text = space.fs.read(path)
  local lines, marks, sought = output.lines(text), {}, { table.unpack(asked.quoted) }
  for word in asked.prose:gsub("FILE", ""):gsub("QUOTE", ""):gmatch("[%w_/][%w_./:-]*") do
    word = word:gsub("[.:]+$", "")
    local level = word:upper():gsub("S$", "")
    level = text:find(words.whole(level)) and level or level:gsub("ING$", "")
    if not ABOUT_THE_FILE[word:lower()] and (words.terms(word)[1] or word:find("%d")) then
      local found = text:find(words.whole(level)) and level or text:find(words.whole(word)) and word
      if not found and word:find("%d") then
        return nil
      end
      sought[#sought + 1] = found or nil
    end
  end
  for _, mark in ipairs(sought) do
    local kept = {}
    for _, line in ipairs(lines) do
      kept[#kept + 1] = line:find(words.whole(mark)) and line or nil
    end
    lines, marks[#marks + 1] = kept, mark
  end
  if marks[1] and lines[1] then
    return ("Lines of %s with %s: %d"):format(path, table.concat(marks, " and "), #lines)
  end
  return not marks[1]
      and #asked.terms <= 2
      and words.find(asked.prose, "lines")
      and ("%s has %d lines."):format(path, #lines)
    or nil
end

---The SQL function that the question's words call for.
---@param asked guided.Request
---@param data guided.Table
---@return string?
local function aggregate_for(asked, data)
  if words.find(asked.prose, "average|mean") then
    return "AVG"
  elseif not words.find(asked.prose, "how many|number of|count") then
    local is_amount = words.find(asked.prose, "how much") and not words.find(asked.prose, "most|least|%a%a%a+est")
    return (is_amount or words.find(asked.prose, "total|sum|add up|altogether")) and "SUM" or nil
  end
  -- "How many units" adds up a column of amounts, and "how many orders" counts rows.
  local counted = words.stems(asked.prose:match("many (%a+)") or asked.prose:match("number of (%a+)") or "")[1] or ""
  for _, column in ipairs(data.columns) do
    local is_amount = words.find(column[1], "quantity|qty|units|count")
      or words.match(counted, words.stems(column[1])) == 1
    if is_amount and tonumber(tostring((data.rows[1] or {})[column[2]])) and not column[1]:lower():find("id$") then
      return nil
    end
  end
  return "COUNT"
end

---@param asked guided.Request
---@param data guided.Table
---@param attempt integer
---@return string? program
local function query(asked, data, attempt)
  local question = asked.text:gsub(words.escape(data.path), "the data")
  local schema, values = tables.describe(data, question)
  local aggregate = aggregate_for(asked, data)
  local prompt = ("%s\n\n%s\n\nWrite one SQLite query that answers this%s. Reply with only the query."):format(
    ask.block("a.sql", schema),
    question,
    aggregate and ", using " .. aggregate or ""
  )
  values[#values + 1] = aggregate
  local sql = (ask.code(asked, { prompt = prompt, attempt = attempt, max_tokens = 200 }) or ""):match(
    "[Ss][Ee][Ll][Ee][Cc][Tt]%s[^;]*"
  )
  -- A query that ignores a value or a sum which the question names answers another question.
  for _, value in ipairs(attempt < QUERIES and values or {}) do
    sql = sql and sql:lower():find(value:lower(), 1, true) and sql
  end
  if sql then
    space.notice((sql:gsub("%s+", " ")))
  end
  return sql and tables.program(data, sql)
end

---@param asked guided.Request
---@param path? string
---@param attempt integer
---@return string? program
local function script(asked, path, attempt)
  local head = path and space.fs.read_lines(path, { limit = path:find("%.json$") and 14 or 3, bytes = 400 }).text
  local shown = head and ("The file %s starts like this:\n%s\n\n"):format(path, ask.block("", head)) or ""
  local prompt = "%s%s\n\nWrite a short Python script that prints the answer. "
    .. "Use only the standard library. Reply with only the code."
  local code = ask.code(asked, { prompt = prompt:format(shown, asked.text), attempt = attempt, max_tokens = 350 })
  return code and (not path or code:find(path, 1, true)) and imports.complete("a.py", code) or nil
end

---@param asked guided.Request
---@param path? string
---@return string?, string?
local function calculate(asked, path)
  local data = path and tables.read(path, asked.text)
  local problem, zero = "it wrote no code that fits the question", nil
  for attempt = 1, ATTEMPTS do
    space.status("Working out how to calculate it")
    local code, result, reason
    if data and attempt <= QUERIES then
      code = query(asked, data, attempt)
    else
      code = script(asked, path, data and attempt - QUERIES or attempt)
    end
    if code then
      result, reason = space.tools.call("python_repl", { code = code })
    end
    if reason and change.is_refusal(reason) then
      return nil, reason
    elseif result and (result:find("^The code ran") or result:find("None$")) then
      problem = "its code printed nothing"
    elseif result and result:find("%f[%w.]0$") and not zero then
      -- Zero is more often a wrong filter than the answer, so it needs a second opinion.
      zero = result
    elseif result then
      return result
    end
    problem = reason and reason:match("[^\n]*$") or problem
  end
  return zero, not zero and ("The model could not calculate that: %s."):format(problem) or nil
end

---@param asked guided.Request
---@return string?, string?
return function(asked)
  local path = locate.data_file(asked)
  local result, reason = path and (path:find("%.log$") or path:find("%.txt$")) and count_lines(asked, path), nil
  if not result then
    result, reason = calculate(asked, path)
  end
  if result and asked.missing[1] then
    change.call("write_file", { path = asked.missing[1], content = result:gsub("^Lines of .*: ", "") .. "\n" })
    return ("%s\nSaved in %s."):format(result, asked.missing[1])
  end
  return result, reason
end
