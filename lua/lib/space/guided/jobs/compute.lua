-- Calculates by running code: SQL for a table, and Python for the rest. The model's arithmetic is never used.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local imports = require("space.guided.imports")
local locate = require("space.guided.locate")
local output = require("space.output")
local result = require("space.guided.data.result")
local source = require("space.guided.source")
local words = require("space.guided.words")

local SCRIPT = "%s%s\n\nWrite a short Python script that %s. Use only the standard library. Reply with only the code."
local LOADERS = {
  csv = "list(csv.DictReader(%s))",
  tsv = 'list(csv.DictReader(%s, delimiter="\\t"))',
  json = "json.load(%s)",
  jsonl = "[json.loads(line) for line in %s]",
}
local SAVING = "save|write|put|export|store|make|create|list|copy|produce|generate|output|dump|into|to|as|need|want"
local QUERIES, SCRIPTS = 2, 3

---@param data guided.Table
---@return string
local function schema(data)
  local lines = {}
  for place, column in ipairs(data.columns) do
    local examples =
      table.concat(column.values, "', '", 1, math.min(#column.values, #(column.values[1] or "") < 10 and 2 or 1))
    local remark = column.kind ~= "number" and (" -- such as '%s'"):format(output.head(examples, 90)) or ""
    lines[place] = ("  %s %s%s%s"):format(
      column.sql,
      column.kind == "number" and "REAL" or "TEXT",
      place < #data.columns and "," or "",
      remark
    )
  end
  return ("CREATE TABLE data (\n%s\n);"):format(table.concat(lines, "\n"))
end

---@param asked guided.Request
---@param data guided.Table
---@param question string
---@param where string[] conditions that the question is known to have
---@param attempt integer
---@return guided.Query?
local function model_query(asked, data, question, where, attempt)
  local prompt = ("%s\n\n%s\n\nWrite one SQLite query that answers this. Reply with only the query."):format(
    ask.block("a.sql", schema(data)),
    question
  )
  local reply =
    ask.code(asked, { prompt = prompt, attempt = attempt, max_tokens = 200, path = "a.sql", opening = "SELECT" })
  local sql = (reply or ""):match("[Ss][Ee][Ll][Ee][Cc][Tt]%s[^;]*")
  -- A query that ignores a value which the question names answers another question.
  for value in table.concat(where, " "):gmatch("IN %('(.-)'") do
    sql = sql and sql:lower():find(value:lower(), 1, true) and sql
  end
  return sql and { shape = "groups", sql = sql:gsub("%s+", " ") }
end

---@param asked guided.Request
---@param paths string[]
---@return string? # nil where the file is no table, or no query fits
local function by_query(asked, paths)
  local question, target =
    asked.text
      :gsub("%w+ files", "files")
      :gsub("one %a* ?%a+ per %a+", #paths > 1 and "files" or "%0")
      :gsub("[%w_./-]+%.%a%a+%f[%W]", function(name)
        return (words.index(asked.missing, name) or table.concat(paths, " "):find(name, 1, true)) and "it" or nil
      end),
    asked.missing[1]
  local data = require("space.guided.data.table")(paths, question)
  if not data then
    return nil
  end
  local query, where = require("space.guided.data.query")(question, data, target)
  for attempt = query and 0 or 1, QUERIES do
    query = attempt == 0 and query or model_query(asked, data, question, where, attempt)
    local rows = query and result.run(data, query.sql)
    -- The model leaves out the SUM.
    local is_many = attempt > 0 and rows and rows[2] and #rows[1] == 1 and type(rows[1][1]) == "number"
    if query and is_many and words.find(question, "total|sum") and not words.find(question, "each|per|every") then
      query.sql = ("WITH parts(part) AS (%s) SELECT SUM(part) FROM parts"):format(query.sql)
      rows = result.run(data, query.sql)
    end
    if query and rows and rows[1] and rows[1][1] ~= space.json.null then
      local example = asked.quoted[1] or asked.text:match("`(.-)`") or ""
      return result.text(data, query, rows, target, example:match("[%w>]([,:=\t ] ?)[%w<]") or ": ")
    end
  end
end

---@param asked guided.Request
---@param paths string[]
---@return string?, string?
local function by_script(asked, paths)
  local shown, opening = "", "import csv\nimport json\n"
  for _, path in ipairs({ paths[1], paths[2] }) do
    local head = space.fs.read_lines(path, { limit = path:find("%.json$") and 14 or 3, bytes = 400 }).text
    shown = ("%sThe file %s starts like this:\n%s\n\n"):format(shown, path, ask.block("", head))
    local name = ("_" .. path:match("([^/.]*)[^/]*$"):gsub("%W", "_")):gsub("^_(%a)", "%1")
    local loader = LOADERS[path:match("[^.]*$")] or "%s.read().splitlines()"
    opening = ("%s\n%s = %s"):format(opening, name, loader:format(("open(%s)"):format(space.json.encode(path))))
  end
  local prompt = SCRIPT:format(shown, asked.text, asked.missing[1] and "does this" or "prints the answer")
  local problem = "it wrote no code that fits the question"
  for attempt = 1, SCRIPTS do
    local start = paths[1] and attempt < SCRIPTS and opening or nil
    local code =
      ask.code(asked, { prompt = prompt, attempt = attempt, max_tokens = 350, path = "a.py", opening = start })
    if code and code:find(paths[1] or "", 1, true) then
      local printed, reason = space.tools.call("python_repl", { code = imports.complete("a.py", code) })
      if reason and change.is_refusal(reason) then
        return nil, reason
      elseif printed and asked.missing[1] and space.fs.info(asked.missing[1]) then
        return ("The model's script wrote %s. It may be wrong: nothing checked it."):format(asked.missing[1])
      elseif printed and not (printed:find("^The code ran") or printed:find("None$")) then
        return printed
      end
      problem = reason and reason:match("[^\n]*$") or "its code printed nothing"
    end
  end
  return nil, ("The model could not calculate that: %s."):format(problem)
end

---@param asked guided.Request
---@return string[] # the data files of a folder that the request names
local function in_folder(asked)
  local found = {}
  for _, path in ipairs(asked.files[1] and {} or asked.paths) do
    local folder = source.is_data(path) and path:match("^(.*)/")
    local is_named = folder and (asked.text .. " "):find(words.whole(folder) .. "/[%s,.?*]")
      or folder and words.find(asked.prose, words.escape(folder:lower()) .. " folder")
    found[#found + 1] = is_named and path or nil
  end
  return found
end

---@param asked guided.Request
---@param paths string[] best first
---@return string[] # the files that make up one table; none where it names files of different forms
local function parts_of_one(asked, paths)
  local function form(path)
    return path:find("sv$") and space.fs.read_lines(path, { limit = 1 }).text
      or source.is_data(path) and path:match("[^.]*$")
      or path
  end
  local is_several = asked.files[2]
    or in_folder(asked)[2]
    or words.find(asked.prose, "files|logs|across all") and not asked.files[1]
  local parts = { paths[1] }
  for index = 2, is_several and #paths or 0 do
    parts[#parts + 1] = form(paths[index]) == form(paths[1]) and paths[index] or nil
  end
  return asked.files[2] and #parts < #paths and {} or parts
end

---@param asked guided.Request
---@return string?, string?
return function(asked)
  space.status("Working out how to calculate it")
  local named, target = asked.files[2] and asked.files or in_folder(asked), asked.missing[1]
  local paths = named[1] and named or locate.data_files(asked)
  local lead = target and asked.text:match("^(.-)" .. words.escape(target)) or ""
  if target and not asked.files[1] and not words.find(lead, SAVING) then
    return nil, ("The project has no %s. Check its name."):format(target)
  end
  local is_apart = paths[2] and words.find(asked.prose, "but [%a']*n[o']t|in both|not in")
  local parts = not is_apart and parts_of_one(asked, paths) or {}
  local text, reason = parts[1] and by_query(asked, parts), nil
  if not text then
    text, reason = by_script(asked, paths)
  end
  if text and target and not space.fs.info(target) then
    change.call("write_file", { path = target, content = text .. "\n" })
    return ("%s\nSaved in %s."):format(output.first(output.lines(text), 10), target)
  end
  return text, reason
end
