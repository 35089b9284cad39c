-- Changes a setting: finds its line, and replaces the literal alone.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local locate = require("space.guided.locate")
local request = require("space.guided.request")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local words = require("space.guided.words")

local OFF, ON = "off|disable|deactivate|false|stop|hide", "on|enable|activate|true|show"
local OPPOSITES = { ["true"] = "false", True = "False", yes = "no", on = "off", TRUE = "FALSE" }
local UNITS = {
  { ms = 1, millisecond = 1, s = 1e3, sec = 1e3, second = 1e3, minute = 6e4, hour = 36e5, day = 864e5, week = 6048e5 },
  { byte = 1, kb = 2 ^ 10, mb = 2 ^ 20, gb = 2 ^ 30 },
}
local MAX_CHOICES = 4

---@class guided.Setting: guided.Candidate
---@field file guided.File
---@field line integer
---@field key string
---@field label string the key with its sections
---@field before string
---@field value string
---@field after string

---@param line string
---@return string? before
---@return string key
---@return string value
---@return string after
local function assignment(line)
  local before, rest = line:match("^([^=(]-[%w_\"'%]]%s*[:?]?=%s*)([^=>%s].*)$")
  if not before or before:find("^%s*[%w_\"'-]+:%s+[\"'%d]") or before:find("://") then
    before, rest = line:match("^(%s*[%w_.\"'-]+:%s*)(%S.*)$")
  end
  if not before then
    before, rest = line:match("^(%s*#?[%a_][%w_ ]-%s+)(%d[%w.]*;?)$")
  end
  local key = before and before:gsub(":%s*[%w&]+%s*=", ""):match("([%w_.-]+)[^%w_]*$")
  if not key or rest:find("^[{[(]") or words.find(before, "if|for|while|return") then
    return nil, "", "", ""
  end
  local value = rest:match('^"[^"]*"')
    or rest:match("^'[^']*'")
    or rest:gsub("%s+[#/-][/-]? .*", ""):gsub("[,;%s]+$", "")
  return before, key, value, rest:sub(#value + 1)
end

---@param file guided.File
---@param settings guided.Setting[]
local function collect(file, settings)
  local section, parents = "", {}
  for number, line in ipairs(file.lines) do
    local depth = #line:match("^%s*")
    while line:find("%S") and parents[1] and parents[#parents].depth >= depth do
      parents[#parents] = nil
    end
    section = line:match("^%[+(.-)%]") or section
    local before, key, value, after = assignment(line)
    local is_literal = not file.grammar or value:find("^[\"'%d-]") or words.find(value, "true|false") == 1
    if before and is_literal and (not source.is_comment(line) or line:find("^#define")) then
      local label = section
      for _, parent in ipairs(parents) do
        label = label .. " " .. parent.name
      end
      local above = file.lines[number - 1] or ""
      local remarks = after .. " " .. value .. " " .. (source.is_comment(above) and above or "")
      settings[#settings + 1] = {
        file = file,
        line = number,
        key = key,
        label = (label .. " " .. key):gsub("^ +", ""),
        before = before,
        value = value,
        after = after,
        fields = { { key, 2 }, { label, 1.5 }, { remarks, 1 }, { file.path, 0.8 } },
      }
    elseif line:find("[:{[(]%s*$") then
      parents[#parents + 1] = { depth = depth, name = line:gsub("[^%w_]+", " ") }
    end
  end
end

---@param text string
---@return string? # what follows the last "to", up to the end of its clause
local function stated_value(text)
  local rest = text:match("^.*%f[%w]to%s+(.+)") or text:match("%f[%w]should be%s+(.+)") or text:match("%w%s*=%s*(.+)")
  rest = rest and rest:gsub("^be ", "")
  return rest
      and (rest:match('^"(.-)"') or rest:match("^'(.-)'") or rest:match("^`(.-)`") or rest
        :gsub("[,;.!?]%s.*", "")
        :gsub("[.!?]$", "")
        :gsub(" in .*", "")
        :gsub(" for .*", "")
        :gsub(" instead .*", "")
        :gsub(" please$", ""))
    or nil
end

---@param text string
---@param setting guided.Setting
---@return string?
local function new_number(text, setting)
  local old, numbers = setting.value:match("%d[%d_]*%.?%d*"), {}
  for before, number, unit in
    (" " .. text):gsub("(%d),(%d%d%d)", "%1%2"):gmatch("(%a*)[%s=$]+(%d+%.?%d*%f[%D])%s*(%a*)")
  do
    local is_old = before == "from" or before == "of" and text:find("instead of") or number == old and before ~= "to"
    numbers[before == "to" and 1 or #numbers + 1] = not is_old and { number, unit:lower():gsub("(..)s$", "%1"), before }
      or nil
  end
  if not numbers[1] or numbers[2] and not text:find(" to %d") or words.find(text, "by %d+") then
    return nil
  end
  local number, unit = numbers[1][1], numbers[1][2]
  local is_product = setting.value:find("*", 1, true)
  for _, scale in ipairs(UNITS) do
    local own
    for word in (setting.key:gsub("(%l)(%u)", "%1 %2") .. " " .. setting.fields[3][1]):lower():gmatch("%a+") do
      own = own or scale[word] or scale[word:gsub("s$", "")]
    end
    if own and scale[unit] and own ~= scale[unit] and not is_product then
      number = ("%.14g"):format(tonumber(number) * scale[unit] / own)
    end
  end
  return (setting.value:gsub(words.escape(old), number, 1))
end

---@param asked guided.Request
---@param text string
---@param setting guided.Setting
---@return string?
local function new_value(asked, text, setting)
  local quote, stated = setting.value:match("^[\"']") or "", stated_value(text)
  for yes, no in pairs(OPPOSITES) do
    if setting.value == yes or setting.value == no then
      local is_negative = words.find(table.concat(words.stems(setting.key), " "), "no|disabl|hid|skip")
      if is_negative or not words.find(text, OFF .. "|" .. ON) then
        return setting.value == yes and no or yes
      end
      return words.find(text, OFF) and no or yes
    end
  end
  if setting.value:find("^[\"']?%-?%d[%d_]*%.?%d*[%a%%]*[\"']?$") or setting.value:find("^%d[%d%s*_]+$") then
    local number = new_number(text, setting)
    if number then
      return number
    end
  elseif stated and (not stated:find(" ") or words.index(asked.quoted, stated)) then
    stated = setting.value:find("^%A*%u+%A*$") and stated:find("^%l+$") and stated:upper() or stated
    return quote .. (quote == "" and stated or stated:gsub(quote, "\\%0")) .. quote
  end
  local line = setting.file.lines[setting.line]:gsub("^%s+", "")
  local prompt = "%s\n\n%s\n\nRewrite the line with this change."
  for attempt = 1, 3 do
    local code = ask.code(
      asked,
      { prompt = prompt:format(ask.block(setting.file.path, line), text), attempt = attempt, max_tokens = 120 }
    )
    for written in (code or ""):gmatch("[^\n]+") do
      local _, key, value = assignment(written)
      if key == setting.key and value ~= setting.value then
        return value
      end
    end
  end
end

---@param asked guided.Request
---@param text string
---@param files guided.File[]
---@return guided.Setting?
local function find(asked, text, files)
  local settings, part = {}, request.read(text, asked.job)
  for _, file in ipairs(files) do
    collect(file, settings)
  end
  local terms = words.terms((request.wanted(part):gsub("FILE", ""):gsub("QUOTE", "")))
  locate.score(terms, settings)
  local stated = stated_value(text) or ""
  for _, setting in ipairs(settings) do
    local stems, covered = words.stems(setting.key), 0
    for _, stem in ipairs(stems) do
      local best = 0
      for _, term in ipairs(terms) do
        best = math.max(best, words.match(term, { stem }))
      end
      covered = covered + best / #stems
    end
    local old = setting.value:gsub("[\"']", "")
    local is_quoted = old ~= "" and old ~= stated and text:find(words.whole(old))
    local misfits = stated:find("^%d") and not old:find("%d")
    setting.score = (setting.score * (0.5 + covered) + (words.index(part.names, setting.key) and 10 or 0))
      * (is_quoted and 1.6 or 1)
      * (misfits and 0.4 or 1)
      * locate.prior(asked, setting.file.path)
    setting.score = (covered > 0 or is_quoted or setting.score > 1.5) and setting.score or 0
  end
  local labels, close = {}, {}
  for _, setting in ipairs(locate.best_first(settings)) do
    local label = ("%s (%s)"):format(setting.label, setting.file.path)
    if #labels < MAX_CHOICES and setting.score > settings[1].score * 0.85 and not close[label] then
      labels[#labels + 1], close[label] = label, setting
    end
  end
  local prompt = "Settings:\n%s\n\nRequest: %s\n\nWhich setting must change?"
  return close[labels[2] and ask.choice(prompt:format(table.concat(labels, "\n"), text), labels) or labels[1] or ""]
end

---"Set a to 1 and b to 2" is two changes.
---@param text string
---@return string[]
local function clauses(text)
  local parts = {}
  for part in (text:gsub(",? and ", "\0"):gsub("[,;] ", "\0") .. "\0"):gmatch("(.-)%z") do
    if not words.find(part, "to|turn|enable|disable") then
      return { text }
    end
    parts[#parts + 1] = part
  end
  return parts
end

---@param asked guided.Request
---@return string?, string?
return function(asked)
  local files, texts, done = locate.files(asked), {}, {}
  for index, text in ipairs(clauses(asked.text)) do
    local setting = find(asked, text, files)
    local value = setting and new_value(asked, text, setting)
    if not (setting and value) then
      return require("space.guided.jobs.edit")(asked)
    end
    local path = setting.file.path
    local file = source.parse(path, texts[path] or setting.file.text)
    texts[path] = splice.lines(file, setting.line, setting.line, setting.before .. value .. setting.after .. "\n")
    if value ~= setting.value and splice.fault(file, texts[path]) then
      return require("space.guided.jobs.edit")(asked)
    end
    local form = value == setting.value and "%s in %s is %s already." or "Changed %s in %s from %s to %s."
    done[index] = form:format(setting.key, path, setting.value, value)
  end
  change.write(texts)
  return table.concat(done, "\n")
end
