-- Changes a setting by replacing its literal alone. What is no setting goes on to be edited.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local edit = require("space.guided.jobs.edit")
local entries = require("space.guided.settings.entries")
local locate = require("space.guided.locate")
local request = require("space.guided.request")
local settings = require("space.guided.settings.find")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local units = require("space.guided.units")
local value = require("space.guided.settings.value")
local words = require("space.guided.words")

local SETTING = "set|change|bump|raise|lower|increase|decrease|reduce|switch|turn|enable|disable|update|upgrade|pin"
  .. "|point|double|halve|triple|scale|extend|shorten|cut"
local LISTING = "add|append|include|remove|delete|drop|take"
local WISH = "should|must|want|needs?|like|prefer|allow|let|make|use|give|have|instead|from now|up to|down to|be|please"
  .. "|move|keep|run|put|now"
local LOGIC = "function|method|returns?|returning|crash%a*|bug|typo|exception|%a+error|throws?|argument|parameter"
-- A number beside one of these describes a fault, and is no new value.
local COMPLAINT = "exactly|still|even|gets|got|gives|shows|says|was|were|when [^i]%a*|comes? out|fails?|but|being"
local MAX_CHOICES = 4
local MAX_TERSE_WORDS = 10
local DOUBT = " It may be the wrong setting: your words fit it only loosely."

---@param text string
---@return boolean
local function has_value(text)
  return value.amount(text) ~= nil
    or words.find(text, "to %S+|on|off|enable|disable|double|halve|" .. LISTING) ~= nil
    or text:find("=") ~= nil
end

---"Drop it to 4" lowers a value, and takes nothing out.
---@param wish string
---@return boolean
local function is_listing(wish)
  return words.opens(wish, LISTING) and not (words.opens(wish, "drop|take") and wish:find(" to %d"))
end

---A size such as 800x600 is two values, where the project has a height.
---@param text string
---@return string
local function sizes_apart(text)
  return (
    text:gsub("([^.]*) (%d%d+) ?x ?(%d%d+)", function(lead, width, height)
      lead = lead:gsub(" to$", "")
      return space.fs.search("height", { ignore_case = true, limit = 1 }).matches[1]
        and ("%s width to %s, %s height to %s"):format(lead, width, lead, height)
    end)
  )
end

---"Set a to 1 and b to 2" is two changes. The words around them may say where.
---@param asked guided.Request
---@param files guided.File[]
---@return string[]
local function wishes(asked, files)
  local orders, others, keys = {}, {}, ""
  -- A part that ends in a key and one word, as "difficulty easy", is a wish without a verb.
  for _, setting in ipairs(settings.rank(asked, files, asked.prose)) do
    local key = setting.covered == 1 and not setting.file.grammar and words.escape(setting.key:lower())
    keys = key and ("%s|%s %%w+$|no %s"):format(keys, key, key) or keys
  end
  for _, sentence in ipairs(request.clauses(sizes_apart(asked.text), "[.;!?]")) do
    local parts, is_order = {}, words.opens(sentence, SETTING .. "|" .. LISTING) or words.find(sentence, WISH)
    for _, part in ipairs(request.clauses(sentence:gsub(" and ", ", "), ",")) do
      local is_wish = part:find("=") or words.find(part, SETTING .. "|" .. LISTING .. "|" .. WISH)
      local is_own = is_wish and (has_value(part) or value.word(part) or words.opens(part, "have|use|make"))
        or parts[1] and (value.amount(part) or words.find(part, "to %S+$")) and not words.find(
          part,
          "it|its|is|now|currently|not"
        )
        or words.find(part, keys)
      parts[#parts + 1] = is_own and not request.spares(part) and part or nil
    end
    if parts[2] then
      table.move(parts, 1, #parts, #orders + 1, orders)
    elseif not request.spares(sentence) or parts[1] then
      local is_valued = has_value(sentence) or value.word(sentence)
      table.insert(is_order and is_valued and orders or is_valued and others or {}, request.without_spared(sentence))
    end
  end
  local plain = {}
  for _, order in ipairs(orders) do
    plain[#plain + 1] = words.find(order, SETTING .. "|" .. LISTING) and order or nil
  end
  return orders[2] and plain[1] and #plain < #orders and not value.amount(orders[#orders]) and plain
    or orders[1] and orders
    or { others[#others] or asked.text }
end

---@param setting guided.Setting
---@return boolean
local function is_logic(setting)
  return source.enclosing(setting.file, setting.line) ~= nil
    and not (setting.before:find("{") or setting.before:find("^%s*[%w_]+: $"))
end

---@param sentence string
---@return boolean # whether it tells what happens, and not what is wanted
local function is_account(sentence)
  local _, count = sentence:gsub("%S+", "")
  return words.find(sentence, "if|when|whenever|once|after") == 1 and not words.find(sentence, WISH)
    or count > MAX_TERSE_WORDS and not words.find(sentence, WISH .. "|" .. SETTING)
end

---In code, what looks like a new value may be part of a bug report.
---@param asked guided.Request
---@param wish string
---@param setting guided.Setting
---@return boolean
local function is_meant(asked, wish, setting)
  local new = value.new(wish, setting)
  if words.opens(wish, SETTING) or wish:find(words.whole(setting.key) .. " ?= ?%S") and not is_logic(setting) then
    return setting.covered > 0 or new ~= nil and setting.score > 0
  elseif not new or new == setting.value or is_logic(setting) or source.is_prose(setting.file.path) then
    return false
  elseif setting.file.grammar and is_account(wish) then
    return false
  elseif words.find(asked.prose, "fix|bug") and not words.find(wish:gsub("[Pp]lease", ""), WISH .. "|" .. SETTING) then
    return false
  elseif setting.file.grammar and not wish:find("%d") and words.find(asked.prose, "when|if|fix|still") then
    -- "When two teams are level" gives no value.
    return settings.switch(setting.value) ~= nil and setting.covered == 1
  end
  for sentence in (setting.file.grammar and asked.prose or ""):gmatch("[^,;!?]+") do
    if
      sentence:find("%d")
      and words.find(sentence, COMPLAINT)
      and not words.opens(wish, "make it|i'?d? %a* ?like|i want")
    then
      return false
    end
  end
  local is_text = not (setting.value:find("%d") or settings.switch(setting.value))
  return setting.score > 1 and (setting.covered >= 0.5 or not is_text)
end

---@param asked guided.Request
---@param files guided.File[]
---@param wish string
---@return guided.Setting[] # best first, counting whether the wish has a value that suits each
local function ranked_for(asked, files, wish)
  local focus = (request.spares(wish) and request.without_spared(wish) or wish):gsub('%f[%w]to ".-"', "")
  local ranked, amount = settings.rank(asked, files, focus, request.without_spared(asked.prose)), value.amount(wish)
  local said = amount and units.of(amount.unit)
  for _, setting in ipairs(is_listing(wish) and {} or ranked) do
    local new, own =
      setting.score > 0 and (value.new(wish, setting) or not (amount or value.word(wish)) and value.new(
        asked.text,
        setting
      )),
      units.named(setting.key)
    local is_unitless = amount
      and amount.is_joined
      and not (said or setting.value:find("%d%a") or own or amount.unit:find("^[sx%%]$"))
    local rise = (tonumber((new or ""):match("^%d+")) or 0) - (tonumber(setting.value:match("^%d+")) or 0)
    local is_backwards = (new or ""):gsub("%d", "") == setting.value:gsub("%d", "")
      and words.find(wish, rise < 0 and "raise|increase|up to" or "lower|reduce|decrease|down to")
    local suits = new and not (is_unitless or is_backwards) and not (is_logic(setting) and setting.covered < 1)
    local old = value.pair(wish)
    setting.score = setting.score
        * (not suits and (amount and not setting.value:find("%d") and 0.1 or 0.3) or new == setting.value and 0.8 or 1)
        * (said and own and (own.kind == said.kind and 1.5 or 0.3) or 1)
      + (old and suits ~= false and setting.value:find(words.whole(old)) and 3 or 0)
  end
  return locate.best_first(ranked)
end

---@param asked guided.Request
---@param wish string
---@param ranked guided.Setting[]
---@return guided.Setting[]
---@return boolean? is_doubtful
local function decide(asked, wish, ranked)
  local labels, close, same, old = {}, {}, {}, value.pair(wish)
  for _, setting in ipairs(ranked) do
    local label = ("%s (%s)"):format(setting.label, setting.file.path)
    local is_twin = setting.key == ranked[1].key and setting.score > ranked[1].score * 0.8
    same[#same + 1] = (
      is_twin or setting.value == old and setting.file == ranked[1].file and words.find(wish, "both|everywhere")
    )
        and setting
      or nil
    if setting.score > ranked[1].score * 0.93 then
      labels[#labels + 1], close[label] =
        #labels < MAX_CHOICES and not close[label] and label or nil, close[label] or setting
    end
  end
  if not (ranked[1] and is_meant(asked, wish, ranked[1])) then
    return {}
  elseif
    same[2]
    and (words.find(wish, "both|all|everywhere|every %a%a+|each") or wish ~= asked.text and words.find(
      asked.prose,
      "for both|in both"
    ))
    and not words.find(wish, "all the time|each time|every time")
  then
    return same
  elseif not labels[2] or ranked[1].score > ranked[2].score and same[2] then
    return { ranked[1] }, ranked[1].covered < 0.5
  end
  local prompt = "Settings:\n%s\n\nRequest: %s\n\nWhich setting must change?"
  return { close[ask.choice(prompt:format(table.concat(labels, "\n"), asked.text), labels)] or ranked[1] }, true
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

---@param asked guided.Request
---@param wish string
---@param files guided.File[] each is replaced by its new version
---@param done string[] gains what was changed
---@return boolean # whether the wish was about a setting
local function grant(asked, wish, files, done)
  local ranked = ranked_for(asked, files, wish)
  local function put(path, text, summary)
    for index, file in ipairs(files) do
      if
        file.path == path and (text == file.text or source.parses(path, text) or not source.parses(path, file.text))
      then
        files[index], done[#done + 1] = source.parse(path, text), summary
        return true
      end
    end
    return false
  end
  if is_listing(wish) or words.opens(wish, "allow") and ranked[1] and ranked[1].is_list then
    local setting, text, summary = entries.change(wish, asked.text, ranked)
    return setting ~= nil
      and text ~= nil
      and text ~= setting.file.text
      and not is_logic(setting)
      and put(setting.file.path, text, summary)
  end
  local chosen, is_doubtful = decide(asked, wish, ranked)
  for _, setting in ipairs(chosen) do
    local path = setting.file.path
    local new = value.new(wish, setting) or value.new(asked.text, setting) or model_value(asked, setting)
    local file = setting.file
    for _, latest in ipairs(files) do
      file = latest.path == path and latest or file
    end
    local form = new == setting.value and "%s in %s is %s already." or "Changed %s in %s from %s to %s."
    local text = new and splice.lines(file, setting.line, setting.line, setting.before .. new .. setting.after .. "\n")
    local added, summary = entries.elsewhere(asked, setting, new and not chosen[2] and ranked or {}, new or "")
    summary = (summary or form:format(setting.label, path, setting.value, new)) .. (is_doubtful and DOUBT or "")
    if not (text and put(path, added or text, summary)) then
      return false
    end
  end
  return chosen[1] ~= nil
end

---@param asked guided.Request
---@return string?, string?
return function(asked)
  local files, done, left = locate.files(asked), {}, {}
  for _, wish in ipairs(wishes(asked, files)) do
    local is_code = words.find(words.opens(wish, SETTING) and wish or asked.prose, LOGIC)
      and not (words.find(wish, "default") and value.amount(wish) and not words.find(asked.prose, "bug|crash%a*|add"))
      and (locate.regions(asked, files)[1] or { file = {} }).file.grammar
    left[#left + 1] = (is_code or not grant(asked, wish, files, done)) and wish or nil
    if left[1] and not done[1] then
      return edit(asked)
    end
  end
  local texts = {}
  for _, file in ipairs(files) do
    texts[file.path] = file.text
  end
  change.write(texts)
  for _, wish in ipairs(left) do
    local answer, reason = edit(request.read(wish, asked.job, asked.files))
    done[#done + 1] = answer or reason
    if not answer then
      return nil, table.concat(done, "\n")
    end
  end
  return table.concat(done, "\n")
end
