-- Reads a data file as a table: CSV and its like, JSON records, XML elements, or a log.

local output = require("space.output")
local project = require("space.project")
local words = require("space.guided.words")

local MAX_BYTES = 5000000
local MAX_DEPTH = 3
local KEYWORDS =
  words.set("add all check default from group in index limit on order set table to transaction values when")
local FLAGS = words.set("yes no true false")
-- What a log's words are called, by their shape. Each word takes the first name that its line has yet to use.
-- stylua: ignore
local SHAPES = {
  { "ip", "^%d+%.%d+%.%d+%.%d+$" }, { "date", "^%d%d%d%d%-%d%d%-%d%d" }, { "time", "^%d%d:%d%d" }, { "path", "^/" },
  { "method", "^[GPDH][EOUA][TSLA][TDEC]?[TH]?E?$" }, { "level", "^%u%u%u%u+$" }, { "email", "^%S+@%S+$" },
  { "status", "^[1-5]%d%d$", after = "path" }, { "bytes", "^%d+$", after = "status" }, { "ms", "^([%d.]+)ms$" },
  { "seconds", "^([%d.]+)s$" }, { "number", "^%-?%d+%.?%d*$" }, { "id", "^%a+[_-]?%d+$" },
}

---@alias guided.Cell string|number|boolean

---@class guided.Column
---@field name string as the file has it
---@field sql string
---@field values string[] the distinct ones
---@field kind "number"|"date"|"flag"|"text"

---@class guided.Table
---@field path string
---@field columns guided.Column[]
---@field rows table<string, guided.Cell>[] by column name
---@field is_log boolean it has a column `line`

---@param text string
---@return string[] names
---@return table[] rows
local function separated(text)
  local separator, names, rows, quoted = text:match("^[^\n]-([,;\t|])") or ",", nil, {}, {}
  text = text:gsub('""', "\2"):gsub('"([^"]*)"', function(inner)
    quoted[#quoted + 1] = inner
    return "\1" .. #quoted .. "\1"
  end)
  for line in text:gmatch("[^\r\n]+") do
    local cells, row = {}, {}
    for cell in (line .. separator):gmatch("(.-)" .. separator) do
      cell = output.trim(cell):gsub("^\2$", ""):gsub("\1(%d+)\1", function(index)
        return quoted[tonumber(index)]
      end)
      cells[#cells + 1] = cell:gsub("\2", '"')
      row[(names or {})[#cells] or #cells] = cells[#cells]
    end
    names, rows[#rows + 1] = names or cells, names and row
  end
  return names or {}, rows
end

---@param record table
---@param prefix string
---@param row table
---@param names string[]
local function flatten(record, prefix, row, names)
  for _, key in ipairs(project.keys(record)) do
    local value = record[key]
    if type(value) == "table" and not value[1] and select(2, prefix:gsub("%.", "")) < MAX_DEPTH then
      flatten(value, prefix .. key .. ".", row, names)
    elseif value ~= space.json.null then
      row[prefix .. key] = type(value) == "table" and space.json.encode(value) or value
      words.include(names, prefix .. key)
    end
  end
end

---@param text string
---@return string[] names none unless it holds a list of records
---@return table[] rows
local function records(text)
  local parsed, value = pcall(space.json.decode, text)
  local list, names, rows = project.section(parsed and value), {}, {}
  for _, key in ipairs(list[1] and {} or project.keys(list)) do
    list = #project.section(value[key]) > #list and value[key] or list
  end
  for index, record in ipairs(list) do
    if type(record) ~= "table" or record[1] ~= nil then
      return {}, {}
    end
    rows[index] = {}
    flatten(record, "", rows[index], names)
  end
  -- Decoding loses the order of the keys.
  local function place(name)
    return text:find('"' .. name:match("[^.]*$") .. '"', 1, true) or 0
  end
  table.sort(names, function(a, b)
    return place(a) < place(b) or place(a) == place(b) and a < b
  end)
  return names, rows
end

---Elements such as `<track title="A" seconds="3"/>`.
---@param text string
---@return string[] names
---@return table[] rows
local function elements(text)
  local names, rows = {}, {}
  for attributes in text:gmatch("<%a[%w_-]* ([^>]*)>") do
    rows[#rows + 1] = {}
    for name, value in attributes:gmatch('([%w_-]+)="(.-)"') do
      rows[#rows][name] = value
      words.include(names, name)
    end
  end
  return names, rows
end

---@param text string
---@param labels table<string, boolean> words that name the word after them, as in "user root"
---@return string[] names
---@return table[] rows
local function log(text, labels)
  local names, rows = {}, {}
  for line in text:gmatch("[^\r\n]+") do
    local row, previous = { line = line }, ""
    for token in line:gmatch("%S+") do
      local word = token:gsub('^[%[("]+', ""):gsub('[%])":,]+$', "")
      local name, value = word:match('^([%a_][%w_]*)="?(.*)')
      for _, shape in ipairs(name and {} or SHAPES) do
        if not name and not row[shape[1]] and (not shape.after or row[shape.after]) and word:find(shape[2]) then
          name, value = shape[1], shape[2]:find("(", 1, true) and word:match(shape[2]) or word
        end
      end
      name, value, previous = name or labels[previous] and previous, value or word, word:lower()
      if name then
        row[name] = value
        words.include(names, name)
      end
    end
    rows[#rows + 1] = row
  end
  words.include(names, "line")
  return names, rows
end

---@param value string
---@return string
local function kind_of(value)
  return value:find("^%-?%d*%.?%d+$") and "number"
    or value:find("^%d%d%d%d%-%d%d") and "date"
    or FLAGS[value:lower()] and "flag"
    or "text"
end

---@param name string
---@param rows table[]
---@return guided.Column
local function describe(name, rows)
  local values, seen, kinds = {}, { [""] = true, ["nil"] = true, NA = true, ["N/A"] = true, ["n/a"] = true }, {}
  for _, row in ipairs(rows) do
    local value = tostring(row[name])
    if not seen[value] then
      seen[value], values[#values + 1] = true, value
      kinds[kind_of(value)] = true
    end
  end
  local kind = next(kinds)
  kind = kind and not next(kinds, kind) and kind or "text"
  return {
    name = name,
    sql = name:gsub("[^%w\128-\255]", "_"):gsub("^%d", "_%0") .. (KEYWORDS[name:lower()] and "_" or ""),
    values = values,
    kind = kind,
  }
end

---@param paths string[] files of the same form, whose rows follow one another
---@param question string
---@return guided.Table? # nil where the file is no table, or a very large one
return function(paths, question)
  local path, text = paths[1], ""
  for index, part in ipairs(paths) do
    if #text + space.fs.info(part).size > MAX_BYTES then
      return nil
    end
    local own = space.fs.read(part)
    text = index == 1 and own or text:gsub("[^\n]$", "%0\n") .. (path:find("sv$") and own:gsub("^.-\n", "") or own)
  end
  local names, rows
  if path:find("%.json$") then
    names, rows = records(text)
  elseif text:find('^{"') then
    names, rows = records("[" .. output.trim(text):gsub("%s*\n%s*", ",") .. "]")
  elseif path:find("%.xml$") then
    names, rows = elements(text)
  elseif path:find("%.[ct]sv$") then
    names, rows = separated(text)
  else
    local labels = {}
    for _, lead in ipairs({ "which", "each", "per", "by", "distinct", "different", "unique" }) do
      labels[(question:lower():match("%f[%a]" .. lead .. " (%a+)") or ""):gsub("s$", "")] = true
    end
    labels[""] = nil
    names, rows = log(text, labels)
  end
  local columns = {}
  for index, name in ipairs(names) do
    columns[index] = describe(name, rows)
  end
  local is_log = rows[1] ~= nil
    and names[#names] == "line"
    and not path:find("sv$")
    and not text:find('^%s*[{[]%s*["{]')
  return columns[1] and rows[1] and { path = path, columns = columns, rows = rows, is_log = is_log } or nil
end
