-- Versions of some regions with one likely slip undone. Trying them all costs less than one answer from a model.

local blind = require("space.guided.slips.blind")
local flaws = require("space.guided.slips.flaws")
local imports = require("space.guided.imports")
local locate = require("space.guided.locate")
local pitfalls = require("space.guided.slips.pitfalls")
local quoted = require("space.guided.slips.quoting")
local rearranged = require("space.guided.slips.rearranged")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local symptoms = require("space.guided.slips.symptoms")
local words = require("space.guided.words")

local mutants = {}

local MAX_MUTANTS = 120
local MAX_LINE_BYTES = 300

---@class guided.Mutant: guided.Version
---@field region guided.Region
---@field fields? table what it is scored by
---@field score? number

---@param body string
---@param choices string patterns with `|` between them
---@param captures string[]
---@return boolean
local function holds(body, choices, captures)
  return words.shows(body, (choices:gsub("%$(%d)", function(index)
    return words.whole(captures[tonumber(index)])
  end)))
end

---The line with each match of a slip replaced, one at a time.
---@param line string
---@param slip guided.Slip
---@param body string the function that holds it
---@return { line: string, matched: string }[]
local function variants(line, slip, body)
  local found, match = {}, { line:find(slip[1]) }
  while match[1] do
    local first, last, captures = match[1] or 1, match[2] or 0, { table.unpack(match, 3) }
    local fits = (not slip.with or holds(body, slip.with, captures))
      and not (slip.without and holds(body, slip.without, captures))
    for index = 2, fits and #slip or 0 do
      local changed = line:sub(1, first - 1) .. line:sub(first):gsub(slip[1], slip[index], 1)
      found[#found + 1] = changed ~= line and { line = changed, matched = line:sub(first, last) } or nil
    end
    match = slip[1]:find("^^") and {} or { line:find(slip[1], last + 1) }
  end
  return found
end

---@param region guided.Region
---@param text string
---@param found guided.Mutant[]
---@return guided.Mutant?
local function add(region, text, found)
  local path = region.file.path
  for _, other in ipairs(found) do
    if other.text == text then
      return nil
    end
  end
  if #found < MAX_MUTANTS and source.parses(path, text) then
    text = (text:find("deepcopy") or text:find("math%.ceil")) and imports.complete(path, text) or text
    found[#found + 1] = { path = path, text = text, region = region, fields = {} }
    return found[#found]
  end
end

---@param file guided.File
---@return string # as a slip's `only` names it
local function language(file)
  return file.grammar == "python" and "python"
    or ((file.grammar or ""):find("script") or file.grammar == "tsx") and "script"
    or source.is_shell(file.path) and "shell"
    or "other"
end

---@param line string
---@return string # what is left without its names and values
local function shape(line)
  return (line:gsub("[%a_][%w_]*", "x"):gsub("%d+", "0"))
end

---Lines of one shape were written as copies of one another, so they have the same slip.
---@param region guided.Region
---@param number integer
---@param change fun(line: string): string
---@return string # the file's text, with that line and its copies changed
local function with_copies(region, number, change)
  local lines, own = {}, shape(region.file.lines[number])
  for at = region.first, region.last do
    local line = region.file.lines[at]
    lines[#lines + 1] = shape(line) == own and change(line) or line
  end
  return splice.lines(region.file, region.first, region.last, table.concat(lines, "\n") .. "\n")
end

---@param region guided.Region
---@param slips guided.Slip[]
---@param found guided.Mutant[]
---@param is_spread? boolean a slip is also undone in the copies of its line
local function collect(region, slips, found, is_spread)
  local file, body = region.file, source.slice(region.file, region.first, region.last)
  for _, slip in ipairs(source.is_code(file) and slips or {}) do
    local applies = #found < MAX_MUTANTS and (not slip.only or slip.only:find(language(file)))
    for number = region.first, applies and region.last or 0 do
      local line = file.lines[number]
      local is_code = #line < MAX_LINE_BYTES and not (source.is_comment(line) or line:find('"""'))
      for index, variant in ipairs(is_code and variants(line, slip, body) or {}) do
        local text = is_spread
            and with_copies(region, number, function(copy)
              return (variants(copy, slip, body)[index] or { line = copy }).line
            end)
          or splice.lines(file, number, number, variant.line .. "\n")
        local mutant = add(region, text, found)
        if mutant then
          mutant.fields = { { line, 1 }, { variant.matched, 1.5 }, { (region.definition or {}).name or "", 1 } }
        end
      end
    end
  end
end

---@param regions guided.Region[] best first
---@return guided.Mutant[]
function mutants.likely(regions)
  local found = {}
  for _, region in ipairs(regions) do
    for _, symptom in ipairs(symptoms) do
      collect(region, symptom, found, true)
      collect(region, symptom, found)
    end
    collect(region, blind.LIKELY, found)
  end
  return found
end

---Slips that show in few cases. If undoing one changes the case of a report, that is hardly chance.
---@param regions guided.Region[] best first
---@return guided.Mutant[]
function mutants.narrow(regions)
  local found = {}
  for _, region in ipairs(regions) do
    for _, symptom in ipairs(region.definition and symptoms or {}) do
      collect(region, not symptom.is_broad and symptom or {}, found, true)
    end
  end
  return found
end

---@param regions guided.Region[] best first
---@return guided.Mutant[]
function mutants.unlikely(regions)
  local found = {}
  for _, region in ipairs(regions) do
    collect(region, blind.UNLIKELY, found)
  end
  return found
end

---@param regions guided.Region[] best first
---@return guided.Mutant[] # each with one pitfall mended
function mutants.sure(regions)
  local found = {}
  for _, region in ipairs(regions) do
    local file = region.file
    for _, mend in ipairs(region.definition and flaws[language(file)] or {}) do
      local first = region.definition.line
      local lines = { table.unpack(file.lines, first, region.last) }
      if lines[2] and mend(lines, file) then
        add(region, splice.lines(file, first, region.last, table.concat(lines, "\n") .. "\n"), found)
      end
    end
    collect(region, pitfalls, found)
  end
  return found
end

---@param regions guided.Region[] best first
---@return guided.Mutant[]
function mutants.misnamed(regions)
  local found = {}
  for _, region in ipairs(regions) do
    local body = setmetatable({ first = region.first + 1 }, { __index = region })
    collect(body, region.definition and rearranged.names(region) or {}, found)
  end
  return found
end

---@param regions guided.Region[] best first
---@return guided.Mutant[]
function mutants.misplaced(regions)
  local found = {}
  for _, region in ipairs(regions) do
    for _, edit in ipairs(rearranged.statements(region)) do
      add(region, splice.lines(region.file, edit.first, edit.last, edit.text), found)
    end
    collect(region, region.definition and rearranged.factors(region) or {}, found)
  end
  return found
end

---@param version guided.Version
---@param name string of a function in it
---@return guided.Region[] # just that function, below its first line
function mutants.body(version, name)
  local file = source.parse(version.path, version.text)
  local own = assert(source.definition(file, name))
  return { { file = file, first = own.line + 1, last = own.last_line, definition = own } }
end

---The slips whose signs a report has, on the lines that share the most with it.
---@param asked guided.Request
---@param regions guided.Region[] best first
---@return guided.Mutant[]
function mutants.reported(asked, regions)
  local found, file = {}, regions[1].file
  local is_spaced = words.find(asked.prose, "spaces?|quotes|quoting|%a*quoted")
    or (asked.quoted[1] or ""):find("^%S+ %S*%.%a+$")
  if source.is_shell(file.path) and is_spaced and quoted(file) ~= file.text then
    return { { path = file.path, text = quoted(file), region = regions[1] } }
  end
  -- A quoted error says what happened, where other quotations are data.
  local report = asked.prose
    .. (words.find(asked.prose, "with quote|error") and " " .. table.concat(asked.quoted, " ") or "")
  for number in asked.prose:gmatch("%f[%w.:-]%d+%f[^%w:-]") do
    report = report
      .. (#number < 4 and asked.prose:find("%f[%w.:-]" .. number + 1 .. "%f[^%w:-]") and " off by one" or "")
  end
  for _, region in ipairs(regions) do
    for _, symptom in ipairs((region.definition or not region.file.grammar) and symptoms or {}) do
      collect(region, words.find(report, symptom.sign) and symptom or {}, found, true)
    end
  end
  locate.score(asked.terms, found --[[@as guided.Candidate[] ]])
  local fitting = {}
  for _, mutant in ipairs(found) do
    local place = words.index(regions, mutant.region)
    fitting[#fitting + 1] = (mutant.score > 0 or place <= 2) and mutant or nil
    mutant.score = mutant.score + 3 / place
  end
  return locate.best_first(fitting)
end

return mutants
