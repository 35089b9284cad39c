-- A setting's new value, where the request's own words give it, in the unit and the style of the old one.

local settings = require("space.guided.settings.find")
local units = require("space.guided.units")
local words = require("space.guided.words")

local value = {}

local OFF = "off|disabled?|deactivate|false|stop|hide|no more|no longer|don't want|shouldn't"
  .. "|should not|must not|any longer|any ?more|never|get rid"
local ON = "turn%a* [%a_ ]-on|switch%a* [%a_ ]-on|be on|to on|on%p*$"
  .. "|on for|on in|on by|on please|enabled?|activate|true|allow|show"
-- stylua: ignore
local NUMBERS = {
  zero = 0, one = 1, two = 2, three = 3, four = 4, five = 5, six = 6, seven = 7, eight = 8, nine = 9, ten = 10,
  twelve = 12, fifteen = 15, twenty = 20, thirty = 30, fifty = 50, sixty = 60,
}
local MONEY = "%$%d|£%d|€%d|%d dollars|%d pounds|%d euros"
local LEVELS = "trace debug info warn warning error"
local PAIRS = { "from (%S+) %a* ?to (%S+)", "(%S+) ?%-> ?(%S+)", "(%S+) → (%S+)", "[Rr]eplace (%S+) with (%S+)" }

---@param word string
---@return string
local function plain(word)
  return (word:gsub("[,;.!?)]+$", ""):gsub("^[\"'`](.*)[\"'`]$", "%1"))
end

---@param text string
---@return string? old
---@return string? new
function value.pair(text)
  local new, old = text:match("(%S+) instead of (%S+)")
  for _, pattern in ipairs(PAIRS) do
    if not old then
      old, new = text:match(pattern)
    end
  end
  return old and plain(old), new and plain(new)
end

---@param text string
---@return string? # the one word or quotation that is given as the new value
function value.word(text)
  local rest = text:match("^.*%f[%w]to%s+(.+)")
    or text:match("%f[%w]should%s+(.+)")
    or text:match("%f[%w]point.*%f[%w]at%s+(.+)")
    or text:match("%w%s*=%s*(.+)")
    or text:match("%f[%w]value:? o?f? ?(.+)")
    or text:match("(%S+) instead of")
    or text:match("%-> ?(.+)")
    or text:match("%f[%w][Uu]se%s+(.+)")
    or words.opens(text, "make|set") and not text:find("[\"'`]") and text:match("(%S+)$")
  local quoted = text:match('^.*"(.-)"') or text:match("^.*%s'(.-)'") or text:match("^.*`(.-)`")
  rest = (rest or ""):gsub("^be ", ""):gsub("^use ", ""):gsub("^say ", ""):gsub("^an? (%S+)$", "%1")
  local word, following = rest:match("^(%S-)[,;.!?]*%f[%s%z]%s*(%a*)")
  local is_alone = word
    and (
      following == ""
      or rest:find("^%S+[,;.!?]%s")
      or word:find("%w[./:@]%w")
      or words.find(following, "in|for|instead|please|so|not|by|as|from|now|mode|theme|level")
    )
  return rest:match('^"(.-)"')
    or rest:match("^'(.-)'")
    or rest:match("^`(.-)`")
    or is_alone and word
    or rest:match("^(%u%w* %u[%w ]*)%.?$")
    or quoted
    or text:match("%f[%w]%a+://%S*[%w/]")
    or text:match("%S+@%S+%w")
    or text:match("^[%w_ .-]+: (%S-)[.!]?$")
    or text:match("%f[%w]is now (%S-)[.!]?$")
end

---@class guided.Amount
---@field number string
---@field unit string the letters after it
---@field lead string the word before it
---@field is_joined boolean nothing parts it from its unit

---The one new number in a text.
---@param text string
---@param old? string
---@return guided.Amount?
function value.amount(text, old)
  text = (" " .. text .. " ")
    :gsub("(%d),(%d%d%d)", "%1%2")
    :gsub("£", "$")
    :gsub("€", "$")
    :gsub("instead of %a* ?%f[%d]", "from ")
    :gsub("(%d)%.(%D)", "%1 %2")
    :gsub("%->", " to ")
  text = text:gsub(" half an? ", " 0.5 "):gsub(" an? (%a+) and a half", " 1.5 %1")
  if not text:gsub("[%a_][%w_]*", ""):find("%d") then
    text = text:gsub(" an? (%a+)", function(word)
      return units.of(word) and " 1 " .. word
    end)
    -- "One" is more often an article or a pronoun.
    text = text
      :gsub("(%a+) one%f[%A] ?(%a*)", function(before, after)
        local is_last = after == "" or words.find(after, "in|for|please|instead|and")
        local is_number = units.of(after) or words.find(before, "just|only|use|be") or before == "to" and is_last
        return not is_number and before .. " " .. after or nil
      end)
      :gsub("%a+", NUMBERS)
      :gsub("instead of %f[%d]", "from ")
  end
  local found = {}
  for lead, number, gap, unit in text:gmatch("(%a*)[%s=$:><^~]+v?(%d[%d.]*)%f[^%d.]([ -]?)([%a%%]*)") do
    found[#found + 1] = { number = number, unit = unit, lead = lead, is_joined = gap == "" and unit ~= "" }
  end
  local only
  -- Of two numbers, the one that the setting doesn't have is the new one.
  for index, amount in ipairs(#found == 2 and found[1].number ~= found[2].number and found or {}) do
    if amount.number == old then
      return found[3 - index]
    end
  end
  for _, amount in ipairs(found) do
    if words.find(amount.lead, "to|be|it") then
      return amount
    elseif amount.number ~= old and not words.find(amount.lead, "from|not|is|currently|only|was") then
      only = only == nil and amount or false
    end
  end
  return only or nil
end

---What one of the value's first number stands for.
---@param setting guided.Setting
---@param kind "time"|"size"
---@return number? # in milliseconds or bytes
function value.scale(setting, kind)
  local factor, first = 1, true
  for number in setting.value:gsub("_", ""):gmatch("%f[%w.][%d.]+") do
    factor, first = first and factor or factor * (tonumber(number) or 1), false
  end
  local own = units.of(setting.value:match("%d ?(%a+)") or "", kind)
    or units.named(setting.value)
    or units.named(setting.key)
    or units.named(setting.fields[3][1])
    or units.named(setting.fields[2][1])
  if own then
    return own.kind == kind and own.size * factor or nil
  end
  local old = tonumber((setting.value:match("%d[%d_.]*"):gsub("_", ""))) or 0
  if kind == "size" then
    return (factor > 1 or old >= 1024 and (old % 1024 == 0 or old % 1000 == 0)) and factor or nil
  end
  -- A time with no unit is taken to be in seconds, or in milliseconds where it is thousands.
  return (old * factor) % 1000 == 0 and old > 0 and factor or (factor > 1 or old >= 30) and 1000 * factor or nil
end

---@param text string
---@param setting guided.Setting
---@return string?
local function new_number(text, setting)
  local old, suffix = setting.value:match("(%d[%d_.]*)(%a*)")
  local amount, was = value.amount(text, old), tonumber((old:gsub("_", "")))
  local factor = words.find(text, "double") and 2
    or words.find(text, "halve|in half") and 0.5
    or words.find(text, "triple") and 3
  local number = amount and tonumber(amount.number)
  local function put(new)
    return (setting.value:gsub(words.escape(old .. suffix), new, 1))
  end
  if not amount then
    return factor and was and put(units.show(was * factor) .. suffix) or nil
  elseif not number then
    return put(amount.number .. suffix)
  elseif
    suffix ~= ""
    and amount.is_joined
    and #amount.unit <= #suffix
    and (units.of(amount.unit, "time") or units.of(amount.unit, "size"))
  then
    return put(amount.number .. amount.unit)
  end
  local said = units.of(amount.unit) or amount.is_joined and amount.unit ~= "m" and units.of(amount.unit, "time") or nil
  local scale, shown = said and value.scale(setting, said.kind), amount.number
  if said and said.kind == "size" and scale and scale > 1 and said.size > 1 and suffix ~= "" then
    local letter = amount.unit:sub(1, 1)
    return put(shown .. (suffix:find("^%u") and letter:upper() or letter:lower()) .. suffix:sub(2))
  elseif said and scale and said.size ~= scale then
    shown = units.show(number * said.size / scale)
  elseif (amount.unit == "%" or amount.unit == "percent") and was and was < 1 and old:find(".", 1, true) then
    shown = units.show(number / 100)
  elseif words.shows(setting.key:lower(), "cents$|pence$") and words.shows(text, MONEY) then
    shown = units.show(number * 100)
  end
  if amount.lead == "by" and was then
    shown = units.show(was + tonumber(shown) * (words.find(text, "lower|decrease|reduce|cut|shorten|down") and -1 or 1))
  end
  return put(shown .. suffix)
end

---@param text string
---@param version string
---@return string?
local function bumped(text, version)
  local before, major, minor, patch, after = version:match("^(%D*)(%d+)%.(%d+)%.(%d+)(.*)")
  local parts = not major and {}
    or words.find(text, "major") and { major + 1, 0, 0 }
    or words.find(text, "minor") and { major, minor + 1, 0 }
    or words.find(text, "patch") and { major, minor, patch + 1 }
    or {}
  return parts[1] and ("%s%d.%d.%d%s"):format(before, parts[1], parts[2], parts[3], after)
end

---@param text string
---@param setting guided.Setting
---@return string?
local function new_switch(text, setting)
  local quote, bare = setting.value:match("^([\"']?)(.-)[\"']?$")
  local yes, no = settings.switch(bare)
  if bare:find("^[01]$") and not text:find("%d") then
    yes, no = "1", "0"
  end
  local is_off = words.find(text, OFF)
  if not (yes and (is_off or words.find(text, ON))) then
    -- A switch that is named, in a wish with no other value in it, can only be meant to change.
    local is_named = yes and not tonumber(yes) and (setting.covered or 0) >= 0.7 and not value.amount(text)
    return is_named and quote .. (bare == yes and no or yes) .. quote or nil
  end
  local is_negative = words.find(table.concat(words.stems(setting.key), " "), "no|disabl|hid|skip")
  return quote .. ((is_negative and bare == yes or not is_negative and is_off) and no or yes) .. quote
end

---@param text string
---@return string? # a time of day as cron has it: the minute, and then the hour
local function cron_time(text)
  local hour, minute, half =
    text:gsub("from %d+:?%d* ?[ap]?m?", ""):lower():match("%f[%d](%d%d?):?(%d?%d?) ?([ap]?)%.?m?%f[%W]")
  hour = hour and tonumber(hour) % (half == "" and 24 or 12) + (half == "p" and 12 or 0)
  return hour and ("%d %d"):format(tonumber(minute) or 0, hour) or words.find(text, "midnight") and "0 0" or nil
end

---A value that stands beside its key, as in "difficulty easy", or that a comment offers as a choice.
---@param text string
---@param setting guided.Setting
---@return string?
local function offered(text, setting)
  local choices, old =
    setting.before:match("choices=(%b[])") or setting.fields[3][1]:match("[#;/] (.*)") or "",
    setting.value:gsub("[\"']", "")
  choices = choices:find(words.whole(old)) and choices or LEVELS:find(words.whole(old:lower())) and LEVELS or ""
  for word in text:lower():gsub("%S+%.%a+", ""):gmatch("%a+") do
    if
      word ~= old:lower()
      and words.terms(word)[1]
      and word ~= setting.key:lower()
      and choices:find(words.whole(word))
    then
      return word
    end
  end
  local following = not value.word(text) and text:match(words.whole(setting.key) .. ":? ([%w_.-]*%w)[.!]?$")
  return following and words.terms(following)[1] and following or nil
end

---@param text string the part of the request that is about this setting
---@param setting guided.Setting
---@return string?
function value.new(text, setting)
  local quote, bare = setting.value:match("^([\"']?)(.-)[\"']?$")
  local old, new = value.pair(text)
  local word, switched = offered(text, setting) or value.word(text), new_switch(text, setting)
  if switched or settings.switch(bare) or setting.is_list then
    return switched
  elseif setting.before == "" and bare:find("^%d+ %d+$") then
    return cron_time(text)
  elseif old and new and not tonumber(old) and not old:find("^%d+%a+$") and bare:find(old, 1, true) then
    return (setting.value:gsub(words.escape(old), (new:gsub("%%", "%%%%")), 1))
  end
  local is_whole = word and (word:find("^%d+%.%d+%.%d+%.%d+") or word:find("^[<>=^~]+%d") and quote ~= "")
  if
    not is_whole and (bare:find("^[~^v>=-]*%d[%d_.]* ?[%a%%-]*$") or setting.value:find("^[%w_.]+ ?%*[%w%s*_.]+$"))
  then
    return new_number(text, setting) or bumped(text, setting.value)
  end
  local amount = value.amount(text, bare:match("^%d+"))
  if
    amount
    and not is_whole
    and (not word or word:find("^[%d.]+$") or word:find("^%u%l+$"))
    and bare:find(":%d[%d.]*%f[^%d.][%w/_-]*$")
  then
    -- Of "8080:80", the one that people change is the host's.
    return (setting.value:gsub(bare:find("^%d+:%d+$") and "^(%D?)%d+" or "(.*:)%d[%d.]*", "%1" .. amount.number))
  elseif word and (is_whole or not word:find("^[%d.]+$")) and not words.find(word, "^on$|^off$") then
    word = bare:find("^%u+$") and word:find("^%l+$") and word:upper() or word
    return quote .. (quote == "" and word or word:gsub(quote, "\\%0")) .. quote
  end
end

return value
