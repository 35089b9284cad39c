-- Changes a setting by replacing its literal alone. What is no setting goes on to be edited.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local edit = require("space.guided.jobs.edit")
local locate = require("space.guided.locate")
local request = require("space.guided.request")
local settings = require("space.guided.settings")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local words = require("space.guided.words")

local OFF = "off|disabled?|deactivate|false|stop|hide|no more|no longer|don't want"
local ON = "turn%a* [%a ]-on|switch%a* [%a ]-on|be on|to on|enabled?|activate|true"
local SETTING =
  "set|change|bump|raise|lower|increase|decrease|reduce|switch|turn|enable|disable|update|upgrade|pin|point"
local LOGIC = "function|method|returns?|returning|crash%a*|bug|typo|exception|%a+error|throws?|argument|parameter"
local UNITS = {
  { ms = 1, millisecond = 1, sec = 1e3, second = 1e3, minute = 6e4, hour = 36e5, day = 864e5, week = 6048e5 },
  { byte = 1, kb = 2 ^ 10, mb = 2 ^ 20, gb = 2 ^ 30 },
}
local NUMBERS = { "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten" }
-- A number beside one of these describes a fault, and is no new value.
local COMPLAINT = "exactly|still|even|gets|got|gives|shows|says|was|were"
local WISH = "should|must|want|needs?|like|prefer|allow|let|make|use|give|instead|from now|up to|down to|be|please"
local MAX_CHOICES = 4

---@param asked guided.Request
---@return string? # the one word or quotation that the request gives as the new value
local function stated(asked)
  local rest = asked.text:match("^.*%f[%w]to%s+(.+)")
    or asked.text:match("%f[%w]should%s+(.+)")
    or words.opens(asked.prose, "point") and asked.text:match("%f[%w]at%s+(.+)")
    or asked.text:match("%w%s*=%s*(.+)")
  rest = rest or words.opens(asked.prose, "make") and not asked.quoted[1] and asked.text:match("(%S+)$")
  if not rest then
    return asked.quoted[#asked.quoted]
  end
  rest = rest:gsub("^be ", ""):gsub("^use ", ""):gsub("^say ", "")
  local word, following = rest:match("^(%S-)[,;.!?]*%f[%s%z]%s*(%a*)")
  local is_alone = word
    and (following == "" or rest:find("^%S+[,;.!?]%s") or words.find(following, "in|for|instead|please|so|not"))
  return rest:match('^"(.-)"')
    or rest:match("^'(.-)'")
    or rest:match("^`(.-)`")
    or is_alone and word
    or rest:match("^(%u%w* %u[%w ]*)%.?$")
end

---The request's one new number, and the word after it.
---@param text string
---@param old string
---@return string?
---@return string unit
local function stated_number(text, old)
  local found, units = {}, {}
  text = (" " .. text .. " "):gsub("(%d),(%d%d%d)", "%1%2"):gsub("instead of", "from"):gsub("(%d)%.(%D)", "%1 %2")
  for number, word in ipairs(NUMBERS) do
    text = text:gsub(" " .. word .. " ", " " .. number + 1 .. " ")
  end
  for before, number in text:gmatch("(%a*)[%s=$]+v?(%d[%d.]*)%f[^%d.]") do
    units[number] = (text:match("%f[%d]" .. words.escape(number) .. " ?(%a+)") or ""):lower():gsub("(..)s$", "%1")
    if before == "to" or before == "be" or before == "it" then
      return number, units[number]
    elseif number ~= old and not words.find(before, "from|not|by|is|currently|only") then
      words.include(found, number)
    end
  end
  return not found[2] and found[1] or nil, units[found[1]] or ""
end

---@param asked guided.Request
---@param setting guided.Setting
---@return string?
local function new_number(asked, setting)
  local old = setting.value:match("%d[%d_.]*")
  local number, unit = stated_number(asked.text, old)
  local factor = words.find(asked.prose, "double") and 2 or words.find(asked.prose, "halve") and 0.5
  if factor and tonumber(old) and not number then
    number = ("%.14g"):format(tonumber(old) * factor)
  end
  local described = (setting.key:gsub("(%l)(%u)", "%1 %2") .. " " .. setting.fields[3][1]):lower()
  for _, scale in ipairs(tonumber(number or "") and not setting.value:find("*", 1, true) and UNITS or {}) do
    local own
    for word in described:gmatch("%a+") do
      own = own or scale[word] or scale[word:gsub("s$", "")]
    end
    -- A time with no unit is taken to be in seconds, or in milliseconds where it is thousands.
    own = own or scale.second and (old:find("000$") and 1 or tonumber(old) and tonumber(old) >= 30 and 1e3)
    if own and scale[unit] and own ~= scale[unit] then
      number = ("%.14g"):format(tonumber(number) * scale[unit] / own)
    end
  end
  return number and (setting.value:gsub(words.escape(old), number, 1))
end

---The new value, where the request's own words give it.
---@param asked guided.Request
---@param setting guided.Setting
---@return string?
local function new_value(asked, setting)
  local yes, no = settings.switch(setting.value)
  if yes then
    local is_off = words.find(asked.prose, OFF)
    if not (is_off or words.find(asked.prose, ON)) then
      return nil
    elseif words.find(table.concat(words.stems(setting.key), " "), "no|disabl|hid|skip") then
      return setting.value == yes and no or yes
    end
    return is_off and no or yes
  end
  local quote, word = setting.value:match("^[\"']") or "", stated(asked)
  local bare = setting.value:gsub("[\"']", "")
  local is_address = word and word:find("^%d+%.%d+%.%d+%.%d+")
  if not is_address and (bare:find("^[~^v-]?%d[%d_.]*[%a%%-]*$") or bare:find("^%d[%d%s*_]+$")) then
    return new_number(asked, setting)
  elseif tonumber(word or "") and bare:find(":%d[%d.]*[%w-]*$") then
    return (setting.value:gsub("(.*:)%d[%d.]*", "%1" .. word))
  elseif word and not tonumber(word) and not words.find(word, "on|off") then
    word = bare:find("^%u+$") and word:find("^%l+$") and word:upper() or word
    return quote .. (quote == "" and word or word:gsub(quote, "\\%0")) .. quote
  end
end

---@param asked guided.Request
---@param setting guided.Setting
---@return string?
local function model_value(asked, setting)
  local line = setting.file.lines[setting.line]:gsub("^%s+", "")
  local prompt = ("%s\n\n%s\n\nRewrite the line with this change."):format(
    ask.block(setting.file.path, line),
    asked.text
  )
  for attempt = 1, 2 do
    for written in (ask.code(asked, { prompt = prompt, attempt = attempt, max_tokens = 80 }) or ""):gmatch("[^\n]+") do
      local new = settings.read(written, setting.file.grammar ~= nil)
      if new and new.key == setting.key and new.value ~= setting.value then
        return new.value
      end
    end
  end
end

---@param setting guided.Setting
---@return boolean
local function is_logic(setting)
  return source.enclosing(setting.file, setting.line) ~= nil and not setting.before:find("{")
end

---Without a verb such as "set", it takes a setting outside the functions, and a new value in the request.
---@param asked guided.Request
---@param setting guided.Setting
---@return boolean
local function is_meant(asked, setting)
  local value = new_value(asked, setting)
  if words.opens(asked.prose, SETTING) then
    return setting.covered > 0 or value ~= nil
  elseif not value or value == setting.value or is_logic(setting) then
    return false
  end
  for sentence in asked.prose:gmatch("[^,;!?]+") do
    if sentence:find("%d") and words.find(sentence, COMPLAINT) then
      return false
    end
  end
  if not words.find(asked.prose, WISH) and asked.prose:find(("%S+ "):rep(7)) then
    return false
  end
  local is_text = not (setting.value:find("%d") or settings.switch(setting.value))
  return not source.is_prose(setting.file.path) and setting.score > 2 and (setting.covered == 1 or not is_text)
end

---@param asked guided.Request
---@param files guided.File[]
---@return guided.Setting?
---@return string? value
local function decide(asked, files)
  local ranked = settings.rank(asked, files, function(setting)
    return new_value(asked, setting) ~= nil and not (is_logic(setting) and setting.covered < 1)
  end)
  local labels, close = {}, {}
  for _, setting in ipairs(ranked) do
    local label = ("%s (%s)"):format(setting.label, setting.file.path)
    if #labels < MAX_CHOICES and setting.score > ranked[1].score * 0.85 and not close[label] then
      labels[#labels + 1], close[label] = label, setting
    end
  end
  local best = close[labels[1] or ""]
  if not (best and is_meant(asked, best)) then
    return nil
  end
  local prompt = "Settings:\n%s\n\nRequest: %s\n\nWhich setting must change?"
  best = labels[2] and close[ask.choice(prompt:format(table.concat(labels, "\n"), asked.text), labels)] or best
  return best, new_value(asked, best) or model_value(asked, best)
end

---"Set a to 1 and b to 2" is two changes.
---@param asked guided.Request
---@return guided.Request[]
local function clauses(asked)
  local parts = {}
  for part in (asked.text:gsub(",? and ", "\0"):gsub("[,;] ", "\0") .. "\0"):gmatch("(.-)%z") do
    local has_value = words.find(part, "to %S+|turn|enable|disable") and (parts[1] or words.opens(part, SETTING))
    parts[#parts + 1] = has_value and request.read(words.opens(part, SETTING) and part or "set " .. part, asked.job)
      or nil
  end
  return parts[2] and parts or { asked }
end

---@param asked guided.Request
---@return string?, string?
return function(asked)
  if words.find(asked.prose, LOGIC) or words.opens(asked.prose, "add|remove|delete|insert|append") then
    return edit(asked)
  end
  local files, texts, done = locate.files(asked), {}, {}
  for index, part in ipairs(clauses(asked)) do
    local setting, value = decide(part, files)
    if not (setting and value) then
      return edit(asked)
    end
    local path = setting.file.path
    local file = source.parse(path, texts[path] or setting.file.text)
    texts[path] = splice.lines(file, setting.line, setting.line, setting.before .. value .. setting.after .. "\n")
    if value ~= setting.value and splice.fault(file, texts[path]) then
      return edit(asked)
    end
    local form = value == setting.value and "%s in %s is %s already." or "Changed %s in %s from %s to %s."
    done[index] = form:format(setting.key, path, setting.value, value)
  end
  change.write(texts)
  return table.concat(done, "\n")
end
