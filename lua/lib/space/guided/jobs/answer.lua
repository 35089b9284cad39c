-- Answers a question from the few lines that bear on it, or directly where none do.

local ask = require("space.guided.ask")
local history = require("space.guided.history")
local locate = require("space.guided.locate")
local output = require("space.output")
local settings = require("space.guided.settings.find")
local source = require("space.guided.source")
local words = require("space.guided.words")

local MAX_SHOWN_BYTES = 1300
local MAX_REGIONS = 4
local MAX_SETTINGS = 2
local MAX_FILES_SHOWN = 25

---@param asked guided.Request
---@return string shown
---@return string[] places
local function evidence(asked)
  local files, shown, places = locate.files(asked), "", {}
  local regions = locate.regions(asked, files)
  for _, region in ipairs(regions) do
    local file = region.file
    local text = source.slice(file, source.top(region), region.last)
    text = (region.definition and source.constants(file, text) or "") .. text
    local is_relevant = region.score >= regions[1].score * 0.5 and (region.score > 0 or asked.files[1])
    if is_relevant and #places < MAX_REGIONS and (shown == "" or #shown + #text <= MAX_SHOWN_BYTES) then
      shown = ("%s%s:\n%s\n\n"):format(shown, file.path, ask.block(file.path, output.head(text, 2 * MAX_SHOWN_BYTES)))
      places[#places + 1] = ("%s:%d"):format(file.path, region.first)
    end
  end
  -- A value is often set far from the code that uses it.
  for index, setting in ipairs(settings.rank(asked, files, asked.prose)) do
    local line = setting.file.lines[setting.line]
    if
      index <= MAX_SETTINGS
      and setting.covered >= 0.5
      and setting.file.path ~= "package.json"
      and not shown:find(line, 1, true)
    then
      shown = ("%s%s:\n%s\n\n"):format(shown, setting.file.path, ask.block(setting.file.path, output.trim(line)))
      places[#places + 1] = ("%s:%d"):format(setting.file.path, setting.line)
    end
  end
  return shown, places
end

---@param asked guided.Request
---@return string?
local function overview(asked)
  if
    words.find(asked.prose, "this project|this repo%a*|this codebase|this folder|what files|which files are")
    and #asked.terms <= 3
  then
    local readme = words.index(asked.paths, "README.md") and output.head(space.fs.read("README.md"), 600) or ""
    return ("Files:\n%s\n\n%s\n\n"):format(output.first(asked.paths, MAX_FILES_SHOWN), readme)
  end
end

---A small model names a constant where its value was wanted.
---@param answer string
---@param shown string
---@return string # the definitions of those that the answer names without their values
local function values(answer, shown)
  local found = {}
  for name in answer:gmatch("%f[%w_]%u[%u%d_]+%f[^%w_]") do
    local value = shown:match(words.whole(name) .. " = ([%d\"'][^\n;]*)")
    if value and not answer:find(value:gsub("[\"']", ""), 1, true) then
      words.include(found, ("\n`%s` is `%s`."):format(name, value))
    end
  end
  local written = answer:match("%${?[%a_][%w_./${}-]*[%w_}]")
  local expanded = written
  for _ = 1, written and 3 or 0 do
    expanded = expanded:gsub("%${?([%w_]+)}?", function(name)
      return shown:match("\n" .. name .. '="?([^\n"(]+)"?\n')
    end)
  end
  found[#found + 1] = expanded ~= written and ("\n`%s` is `%s`."):format(written, expanded) or nil
  return table.concat(found)
end

---@param asked guided.Request
---@param is_chat? boolean
---@return string?
return function(asked, is_chat)
  local settled = not is_chat and require("space.guided.facts").answer(asked)
  if settled then
    return settled
  end
  local shown, places = overview(asked), {}
  if not (shown or is_chat or ask.attached(asked) ~= "" and not asked.files[1]) then
    shown, places = evidence(asked)
  end
  if places[1] then
    space.notice("Reading " .. table.concat(places, ", "))
  end
  space.status("Answering")
  local order = places[1] and "\n\nAnswer briefly, from the code above." or ""
  local answer = ask.aloud(
    asked,
    (shown or "") .. asked.text .. order,
    (not places[1] or history.refers_back(asked)) and history.last_exchange() or nil
  )
  local path = (places[1] or ""):match("^(.*):")
  -- The file is what the search found; the model often leaves it out.
  local is_unplaced = path
    and words.find(asked.prose, "which file|what file|where")
    and not answer:find(path:match("[^/]*$"), 1, true)
  return values(answer, shown or "") .. (is_unplaced and ("\nSee %s."):format(places[1]) or "")
end
