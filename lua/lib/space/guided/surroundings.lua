-- The little of a file that the model is shown when it writes a new function for it.

local locate = require("space.guided.locate")
local source = require("space.guided.source")
local words = require("space.guided.words")

local MAX_EXAMPLE_LINES = 14
local MAX_CLASS_LINES = 20
local MAX_SHORT_LINES = 40
local MAX_RELATED = 2
local ALIKE = "like the %a+|the others|same style|same way|similar to|as the other|as elsewhere"
local SCRIPTED = words.set("python javascript")
local CONSTRUCTORS = words.set("__init__ constructor new")

---The request's words that the file uses as fields or keys, each with a line that does.
---@param asked guided.Request
---@param file guided.File
---@return { use: string, example: string }[]
local function fields(asked, file)
  local found = {}
  for word in asked.prose:gmatch("[%a_][%w_][%w_]+") do
    local use = "[.'\"]" .. word:gsub("s$", "") .. "s?%f[^%w_(]"
    for _, line in ipairs(words.terms(word)[1] and file.lines or {}) do
      local is_better = (line:find(use) or not found[word] and line:find("[{,] " .. word .. ": "))
        and not (source.is_comment(line) or words.find(line, "exports|raise|throw|import|require"))
        and (not found[word] or found[word].example:find("^[st][eh][li][fs]%."))
      if is_better then
        found[#found + 1] = not found[word] and { use = use } or nil
        found[word] = found[word] or found[#found]
        found[word].example = line:gsub("^%s+", "")
      end
    end
  end
  return found
end

---Whether a function shows what the new one needs: the request names it, or it reads a parameter of the same name.
---@param asked guided.Request
---@param region guided.Region
---@param parameters string the new one's
---@return boolean
local function is_related(asked, region, parameters)
  local name, body = assert(region.definition).name, source.slice(region.file, region.first, region.last)
  for parameter in parameters:gmatch("[%w_]+") do
    local one = "%f[%w_]" .. parameter:gsub("(%w%w%w)s$", "%1s?")
    if words.shows(body, ("%s%%.[%%w_]+%%f[^%%w_(]|%s%%[[\"']|^[^\n]*%s: %%a"):format(one, one, one)) then
      return true
    end
  end
  return words.coverage(words.terms(name), asked.terms) == 1
end

---What a short file says of its data: its tables, and the comments that give a record's shape.
---A long one gives only the tables that the request speaks of.
---@param asked guided.Request
---@param file guided.File
---@param shown string
---@return string
local function shapes(asked, file, shown)
  local found, is_short = "", #file.lines <= MAX_SHORT_LINES
  for number, line in ipairs(file.lines) do
    local is_shape = is_short and source.is_comment(line) and not line:find("^%s") and line:find("[{[]")
    local name = line:match("^%a- ?(%u[%u_]+) = [[{]")
    local is_table = name and (is_short or words.coverage(words.stems(name), asked.terms) == 1)
    local own = is_table and source.definition(file, name)
    local last = own and math.min(own.last_line, number + MAX_EXAMPLE_LINES) or number
    local text = (is_shape or is_table) and source.slice(file, number, last) or ""
    text = own and last < own.last_line and text .. "  ...\n" .. file.lines[own.last_line] .. "\n" or text
    found = found .. (shown:find(text, 1, true) and "" or text)
  end
  return found
end

---@param asked guided.Request
---@param files guided.File[]
---@param class? space.Definition that is shown anyway
---@return string # the short classes and types that the request speaks of
local function records(asked, files, class)
  local found = {}
  for _, file in ipairs(files) do
    for _, record in ipairs(file.outline) do
      local is_short = record.last_line - record.first_line < MAX_EXAMPLE_LINES
      local is_meant = (record.kind == "class" or record.kind == "type")
        and record ~= class
        and not source.is_test(file.path)
        and words.index(asked.terms, words.stems(record.name)[1])
      found[#found + 1] = is_short
          and is_meant
          and #found < MAX_RELATED
          and source.slice(file, record.first_line, record.last_line)
        or nil
    end
  end
  return table.concat(found, "\n")
end

---What the new code is to look like and work with, and the function that it will follow.
---@param asked guided.Request
---@param file guided.File
---@param class? space.Definition
---@param attempt integer
---@param files guided.File[] in which to look for the records that it works with
---@return string shown
---@return space.Definition? last
return function(asked, file, class, attempt, files)
  local chosen, last, top, samples = {}, nil, math.huge, 0
  -- A short class is shown whole: its other methods show what its fields mean.
  -- Another function is shown less often, since the model then tends to copy it or to call it.
  local wanted = class and (class.last_line - class.first_line < MAX_CLASS_LINES and math.huge or 1)
    or (attempt == 3 or not SCRIPTED[file.grammar] or words.find(asked.prose, ALIKE)) and 1
    or 0
  local parameters = asked.text:match("[%w_]%(([%a_][%w_, ]*)[)=]") or ""
  for _, region in ipairs(locate.regions(asked, { file })) do
    local definition = region.definition
    if
      definition
      and (class and definition.parent == class.name or not class and (not definition.parent or file.grammar == "lua"))
    then
      local is_short = region.last - region.first < MAX_EXAMPLE_LINES
      if
        CONSTRUCTORS[definition.name]
        or words.index(asked.names, definition.name)
        or is_short and samples < wanted
        or is_short and not class and is_related(asked, region, parameters) and samples < MAX_RELATED
      then
        chosen[#chosen + 1], samples =
          { region = region, score = -region.first }, samples + (CONSTRUCTORS[definition.name] and 0 or 1)
      end
      last = (not last or definition.line > last.line and definition.name ~= "main") and definition or last
      top = math.min(top, source.top(region))
    end
  end
  local parts = {
    class and source
      .slice(file, class.first_line, math.min(top - 1, class.last_line, class.line + MAX_EXAMPLE_LINES))
      :gsub("\n+$", "\n") or nil,
  }
  table.insert(parts, 1, records(asked, files, class))
  for _, entry in ipairs(locate.best_first(chosen)) do
    parts[#parts + 1] = source.slice(file, entry.region.first, entry.region.last)
  end
  local shown = table.concat(parts, "\n"):gsub("^\n", "")
  shown = shown .. (class and file.grammar:find("script") and last and "}\n" or "")
  for _, field in ipairs(fields(asked, file)) do
    shown = shown:find(field.use) and shown or ("%s\n%s %s"):format(shown, source.remark(file), field.example)
  end
  shown = source.constants(file, shown .. asked.text) .. shown
  return shapes(asked, file, shown) .. shown, last
end
