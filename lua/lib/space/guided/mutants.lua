-- Versions of a region with one likely slip undone. Trying them all costs less than one answer from a model.

local locate = require("space.guided.locate")
local slips = require("space.guided.slips")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local words = require("space.guided.words")

local mutants = {}

local MAX_MUTANTS = 80
local SHARING = "shared?|shares|other|previous|earlier|another|leak%a*|carr%a+ over|between|second|next"

---@class guided.Mutant: guided.Version
---@field region guided.Region
---@field score? number

---The line with each match of a slip replaced, one at a time.
---@param line string
---@param slip guided.Slip
---@return string[]
local function variants(line, slip)
  local found, first, last = {}, line:find(slip[1])
  while first and last do
    for index = 2, #slip do
      words.include(found, line:sub(1, first - 1) .. line:sub(first):gsub(slip[1], slip[index], 1))
    end
    first, last = (slip[1]:find("^^") and "" or line):find(slip[1], last + 1)
  end
  return found
end

---@param region guided.Region
---@param slip guided.Slip
---@param found guided.Mutant[]
local function collect(region, slip, found)
  local file = region.file
  for number = region.first, region.last do
    local line = file.lines[number]
    local is_code = not (source.is_comment(line) or line:find('"""'))
    for _, changed in ipairs(is_code and #found < MAX_MUTANTS and variants(line, slip) or {}) do
      local text = splice.lines(file, number, number, changed .. "\n")
      -- Outside Python, the one makes a comment, and the other only spoils the layout.
      local is_foreign = file.grammar ~= "python"
        and (changed:find(" // ") and not line:find(" // ") or changed:gsub("%s", "") == line:gsub("%s", ""))
      if changed ~= line and not is_foreign and source.parses(file.path, text) then
        found[#found + 1] = { path = file.path, text = text, region = region, fields = { { line, 1 } } }
      end
    end
  end
end

---A Python function whose default list or dictionary is made anew for each call.
---@param region guided.Region
---@return string? # the file
local function unshared(region)
  local file, at = region.file, region.definition and region.definition.line or 0
  local before, name, empty, after = (file.grammar == "python" and file.lines[at] or ""):match(
    "^(.-([%w_]+) ?= ?)([[{][%]}])(.*:)$"
  )
  local margin, docstring =
    (file.lines[at + 1] or ""):match("^%s*"), source.slice(file, at + 1, region.last):match('^%s*""".-"""\n') or ""
  local guard = before and ("%sif %s is None:\n%s    %s = %s\n"):format(margin, name, margin, name, empty)
  return guard
    and splice.lines(
      file,
      at,
      at + select(2, docstring:gsub("\n", "")),
      before .. "None" .. after .. "\n" .. docstring .. guard
    )
end

---@param regions guided.Region[] best first
---@param kinds guided.Slip[]
---@return guided.Mutant[]
function mutants.of(regions, kinds)
  local found = {}
  for _, region in ipairs(regions) do
    local mended = kinds == slips.LIKELY and unshared(region)
    found[#found + 1] = mended and { path = region.file.path, text = mended, region = region } or nil
    for _, slip in ipairs((region.file.grammar or region.definition or region.file.path:find("sh$")) and kinds or {}) do
      collect(region, slip, found)
    end
  end
  return found
end

---A shell script with quotes around the variables that its commands leave bare.
---@param file guided.File
---@return string
local function quoted(file)
  return (
    file.text:gsub("[^\n]+", function(line)
      local is_list = line:find("^%s*for ") or line:find("((", 1, true) or source.is_comment(line)
      line = line:gsub("^(%s*for %S+ in )%$%(ls ([^\n)]*[*][^)]*)%)", "%1%2"):gsub("^(%s*for %S+ in )%$[@*]", '%1"$@"')
      return line:gsub("()(%${?[%w_@]+}?)", function(at, variable)
        local before = line:sub(1, at - 1):gsub(".*%$%(%f[^(]([^)]*)$", "%1"):gsub('%b""', ""):gsub("%b''", "")
        local is_safe = before:find("[\"']")
          or before:find("^%s*[%w_]+=%S*$")
          or is_list and not line:find("*", 1, true)
        return not is_safe and '"' .. variable .. '"' or nil
      end)
    end)
  )
end

---The slips whose signs a report has, on the lines that share the most with it.
---@param asked guided.Request
---@param region guided.Region
---@return guided.Mutant[]
function mutants.reported(asked, region)
  local found, file = {}, region.file
  if file.path:find("%.b?a?sh$") and words.find(asked.prose, "spaces?|quot%a+") and quoted(file) ~= file.text then
    return { { path = file.path, text = quoted(file), region = region } }
  end
  local mended = words.find(asked.prose, SHARING) and unshared(region)
  found[1] = mended and { path = file.path, text = mended, region = region, fields = {} } or nil
  for _, slip in ipairs(region.definition and slips.LIKELY or {}) do
    if slip.sign and words.find(asked.prose, slip.sign) then
      collect(region, slip, found)
    end
  end
  locate.score(asked.terms, found --[[@as guided.Candidate[] ]])
  return locate.best_first(found)
end

return mutants
