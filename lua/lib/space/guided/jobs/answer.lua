-- Answers a question from the few lines that bear on it, or directly where none do.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local history = require("space.guided.history")
local locate = require("space.guided.locate")
local output = require("space.output")
local settings = require("space.guided.settings")
local source = require("space.guided.source")
local words = require("space.guided.words")

local MAX_SHOWN_BYTES = 1300
local MAX_REGIONS = 4
local MAX_SETTINGS = 2
local MAX_FILES_SHOWN = 25
local USES = "wh%a+ %a* ?calls?|wh%a+ %a* ?uses?|where is %S+ used|where is %S+ called|callers"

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
  for index, setting in ipairs(settings.rank(asked, files)) do
    local line = setting.file.lines[setting.line]
    if index <= MAX_SETTINGS and setting.covered >= 0.5 and not shown:find(line, 1, true) then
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

---@param name string
---@return string? # nil unless the project defines the name and uses it
local function callers(name)
  local symbols, found = require("space.symbols"), {}
  for _, hit in ipairs(symbols.definitions(name).hits[1] and symbols.references(name).hits or {}) do
    local file = #found < MAX_FILES_SHOWN and source.open(hit.path)
    local own, caller = file and source.definition(file, name), file and source.enclosing(file, hit.line)
    if
      file
      and not (own and own.line == hit.line)
      and (caller or not words.find(hit.text, "import|require|exports?|use"))
    then
      words.include(
        found,
        caller and ("%s in %s"):format(caller.name, hit.path) or ("%s:%d"):format(hit.path, hit.line)
      )
    end
  end
  return found[1] and ("%s is used by %s."):format(name, table.concat(found, ", "))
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
  return table.concat(found)
end

---@param asked guided.Request
---@param is_chat? boolean
---@return string?
return function(asked, is_chat)
  local name = not asked.names[2] and asked.names[1]
  if name and words.find(asked.prose, "where is %S+ defined|where is %S+ declared") then
    return change.call("find_definition", { symbol = name })
  end
  local users = name and words.find(asked.prose, USES) and not words.find(asked.prose, "does") and callers(name)
  if users then
    return users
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
  return values(answer, shown or "")
end
