-- Slips that are undone with the file's own parts: another of its names, or one of its statements in another place.

local locate = require("space.guided.locate")
local source = require("space.guided.source")
local words = require("space.guided.words")

local rearranged = {}

local MAX_PARTS = 8
-- Each captures what is before a name, the name, and what is after it.
local VARIABLE = "([^.%w_\"'])([%a_][%w_]*)(%f[^%w_] ?=?=?)"
local FIELD = "([%w_]%.)([%l_][%w_]*)(%f[^%w_(])"
local KEY = "(%[[\"'])([%w_]+)([\"']%])"
local CONSTANT = "([ (])(%u[%u%d_]+)(%f[^%w_] ?=?)"

---@param body string a function
---@return string[] # its parameters and variables, those that it uses least first
local function locals(body)
  local names, ranked = {}, {}
  for _, pattern in ipairs({ "%f[^%z][^(]*(%b())", "%f[%w_.]([%w_]+) = ", "for %(?([%w_, ]+) [io][nf] " }) do
    for list in body:gmatch(pattern) do
      for name in list:gmatch("[%a_][%w_]*") do
        words.include(names, not words.find(name, "self|const|let|var") and name or names[1])
      end
    end
  end
  for index, name in ipairs(names) do
    ranked[index] = { name = name, score = -select(2, body:gsub(words.whole(name), "")) }
  end
  for index, entry in ipairs(locate.best_first(ranked)) do
    names[index] = entry.name
  end
  return names
end

---@param file guided.File
---@param pattern string
---@return string[]
local function names_in(file, pattern)
  local names = {}
  for _, name in file.text:gmatch(pattern) do
    words.include(names, #names < MAX_PARTS and name or nil)
  end
  return names
end

---Each use of a variable exchanged for another of the function's, and of a field or a constant for one of the file's.
---@param region guided.Region a function
---@return guided.Slip[]
function rearranged.names(region)
  local slips = {}
  for _, pattern in ipairs({ VARIABLE, FIELD, KEY, CONSTANT }) do
    local names = pattern == VARIABLE and locals(source.slice(region.file, region.first, region.last))
      or names_in(region.file, pattern)
    for _, new in ipairs(names) do
      local function exchanged(before, name, after)
        return words.index(names, name) and after ~= " =" and before .. new .. after
      end
      slips[#slips + 1] = { pattern, exchanged }
    end
  end
  return slips
end

---A field multiplied by another of the same record.
---@param region guided.Region
---@return guided.Slip[]
function rearranged.factors(region)
  local slips, sums = {}, "sum%(|reduce%(|%+=| %* "
  for _, name in ipairs(names_in(region.file, FIELD)) do
    slips[#slips + 1] = { "%f[%w_.]([%a_][%w_]*)%.[%w_.]+%f[^%w_.(]", "%0 * %1." .. name, with = sums }
  end
  for _, name in ipairs(names_in(region.file, KEY)) do
    slips[#slips + 1] = { "([%w_]+)%[([\"'])[%w_]+.%]", "%0 * %1[%2" .. name .. "%2]", with = sums }
  end
  return slips
end

---@param file guided.File
---@return string[] # its statements of one line that act on an object
local function actions(file)
  local found = {}
  for _, line in ipairs(file.lines) do
    local action = line:match("^%s+([%w_]+%.[%w_.]+%b();?)$") or line:match("^%s+([%w_]+%.[%w_]+ = %W*0?;?)$")
    words.include(found, #found < MAX_PARTS and action or nil)
  end
  return found
end

---Each statement exchanged with the next, each assignment left out, and each action repeated before a return.
---@param region guided.Region
---@return { first: integer, last: integer, text: string }[]
function rearranged.statements(region)
  local found, lines, numbers = {}, region.file.lines, source.statements(region)
  local function add(first, last, text)
    found[#found + 1] = { first = first, last = last, text = text }
  end
  for index, number in ipairs(numbers) do
    local line, below = lines[number], numbers[index + 1] == number + 1 and lines[number + 1]
    local margin = line:match("^%s*")
    if below and below:match("^%s*") == margin and not below:find("^%s*return") then
      add(number, number + 1, below .. "\n" .. line .. "\n")
    end
    if line:find("^%s*[%w_.]+ = ") then
      add(number, number, "")
    end
    for _, action in ipairs(line:find("^%s*return") and actions(region.file) or {}) do
      add(number, number - 1, margin .. action .. "\n")
    end
  end
  return found
end

return rearranged
