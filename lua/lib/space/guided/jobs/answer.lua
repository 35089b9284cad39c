-- Answers a question from the few lines that bear on it, or directly where none do.

local ask = require("space.guided.ask")
local calls = require("space.guided.calls")
local constants = require("space.guided.constants")
local facts = require("space.guided.facts")
local figures = require("space.guided.figures")
local history = require("space.guided.history")
local locate = require("space.guided.locate")
local output = require("space.output")
local settings = require("space.guided.settings.find")
local source = require("space.guided.source")
local suspects = require("space.guided.suspects")
local words = require("space.guided.words")

local MAX_SHOWN_BYTES = 1300
local MAX_REGIONS = 4
local MAX_SETTINGS = 2
local MAX_FILES_SHOWN = 25
local GENERAL = "exception|error|rais|throw|call|happen|return"

---A function without the guards that share no word with the question, where another does. The model picks the first.
---@param asked guided.Request
---@param region guided.Region
---@return string
local function focused(asked, region)
  local lines, guards, terms = region.file.lines, {}, {}
  for _, term in ipairs(asked.terms) do
    local is_general = words.index(words.stems((region.definition or {}).name or ""), term) or words.find(term, GENERAL)
    terms[#terms + 1] = not is_general and term or nil
  end
  for at = region.first + 1, region.definition and region.last - 1 or 0 do
    local is_guard = lines[at]:find("^%s*if ") and words.find(lines[at] .. lines[at + 1], "raise|throw")
    local last = at + (lines[at]:find(":$") and 1 or lines[at]:find("{$") and 2 or 0)
    local is_whole = last == at or #(lines[at + 2] or ""):match("^%s*") <= #lines[at]:match("^%s*")
    guards[#guards + 1] = is_guard
        and is_whole
        and { text = source.slice(region.file, at, last), fields = { { lines[at], 1 } } }
      or nil
  end
  locate.score(terms, guards)
  local text = source.slice(region.file, source.top(region), region.last)
  for _, guard in ipairs(locate.best_first(guards)) do
    text = guard.score == 0 and guards[1].score > 0 and text:gsub(words.escape(guard.text), "", 1) or text
  end
  return text
end

---@param asked guided.Request
---@param files guided.File[] that it names, or the likeliest
---@param wider guided.File[] those, and the likeliest of the rest
---@return guided.Region[] # that bear on it, best first
local function relevant(asked, files, wider)
  local regions, found = locate.regions(asked, files), {}
  local lead = regions[1]
  if not (lead and (lead.score > 0 or asked.files[1])) then
    return {}
  end
  -- What a named file calls may be in another.
  for _, region in ipairs(asked.files[1] and locate.regions(asked, wider) or {}) do
    region.score = 0
    regions[#regions + 1] = region.definition and not words.index(asked.files, region.file.path) and region or nil
  end
  local reached = suspects.reached(source.slice(lead.file, lead.first, lead.last), regions)
  for _, region in ipairs(regions) do
    -- Beside a function, what it calls says more than the lines around it.
    local is_called = region.definition and reached[region] == 1
    local is_around = not region.definition
      and lead.definition
      and figures.is_about_value(asked)
      and source.is_code(region.file)
    local is_close = region.score >= lead.score / 2 and (region.score > 0 or words.index(asked.files, region.file.path))
    found[#found + 1] = (is_called or is_close and not is_around) and region or nil
  end
  return found
end

---@param asked guided.Request
---@return string shown
---@return string[] places
---@return guided.Region? lead the best of them
---@return guided.Region? callable the best that is a function
local function evidence(asked)
  local files, shown, places, callable = locate.files(asked), "", {}, nil
  local wider, is_value = asked.files[1] and locate.widely(asked) or files, figures.is_about_value(asked)
  local _, _, fixed = constants.read(asked, is_value and wider or {})
  local regions = relevant(asked, files, wider)
  local lead = regions[1]
  for _, region in ipairs(regions) do
    local file, text = region.file, #places < MAX_REGIONS and focused(asked, region)
    if text and (shown == "" or #shown + #text <= MAX_SHOWN_BYTES) then
      local has_names = is_value and (source.is_code(file) or text:find("$", 1, true))
      text = has_names and constants.inline(file.path, constants.look_up(text, fixed, asked), fixed) or text
      text = (region.definition and source.constants(file, text) or "") .. text
      text = constants.used(text, fixed, shown) .. text
      shown = ("%s%s:\n%s\n\n"):format(shown, file.path, ask.block(file.path, output.head(text, 2 * MAX_SHOWN_BYTES)))
      places[#places + 1] = ("%s:%d"):format(file.path, region.first)
      callable = callable or region.definition and region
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
      and not (is_value and lead and source.slice(lead.file, lead.first, lead.last):find(words.whole(setting.key)))
    then
      shown = ("%s%s:\n%s\n\n"):format(shown, setting.file.path, ask.block(setting.file.path, output.trim(line)))
      places[#places + 1] = ("%s:%d"):format(setting.file.path, setting.line)
    end
  end
  return shown, places, lead, callable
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
  return table.concat(found)
end

---The place is what the search found; the model often leaves it out.
---@param asked guided.Request
---@param answer string
---@param region guided.Region
---@return string?
local function pointer(asked, answer, region)
  local path, name = region.file.path, region.definition and region.definition.name
  local is_unsaid = words.find(asked.prose, "wh%a+ file|where") and not answer:find(path:match("[^/]*$"), 1, true)
    or name and words.find(asked.prose, "wh%a+ function|wh%a+ method") and not answer:find(name, 1, true)
  return is_unsaid and ("\nSee %s%s:%d."):format(name and name .. " in " or "", path, region.first) or nil
end

---@param asked guided.Request
---@param is_chat? boolean
---@return string?
return function(asked, is_chat)
  local settled = not is_chat and facts.answer(asked)
  if settled then
    return settled
  end
  local shown, places, lead, callable = overview(asked), {}, nil, nil
  if not (shown or is_chat or ask.attached(asked) ~= "" and not asked.files[1]) then
    shown, places, lead, callable = evidence(asked)
  end
  if places[1] then
    space.notice("Reading " .. table.concat(places, ", "))
  end
  space.status("Answering")
  local figure = lead
    and source.is_code(lead.file)
    and figures.is_about_value(asked)
    and (figures.worked_out(asked, shown or "") or callable and calls.described(asked, shown or "", callable))
  if figure then
    return figure
  end
  local order = places[1] and "\n\nAnswer briefly, from the code above." or ""
  local answer = ask.aloud(
    asked,
    (shown or "") .. asked.text .. order,
    (not places[1] or history.refers_back(asked)) and history.last_exchange() or nil
  )
  return values(answer, shown or "") .. (lead and pointer(asked, answer, lead) or "")
end
