-- Adds a key to a file of settings, or adds an item to one of its lists or takes one out, in the neighbours' style.

local settings = require("space.guided.settings.find")
local splice = require("space.guided.splice")
local value = require("space.guided.settings.value")
local words = require("space.guided.words")

local entries = {}

local ITEM = "[\"'`]?([^%s\"'`]+)[\"'`]?"

---@param setting guided.Setting
---@return integer # the last line that is one of its items
local function last_item(setting)
  local last, lines = setting.line, setting.file.lines
  local margin = (lines[last + 1] or ""):match("^%s*%-? ?")
  while (lines[last + 1] or ""):sub(1, #margin) == margin and (lines[last + 1] or ""):find("^%s*[^%s%]]") do
    last = last + 1
  end
  return last
end

---@param setting guided.Setting
---@param item string
---@return string # the file
local function with_item(setting, item)
  local file, old = setting.file, setting.value
  if old == "" or old == "[" then
    local last = last_item(setting)
    local margin, quote, comma = file.lines[last]:match("^(%s*%-? ?)([\"']?).-(,?)$")
    local lines = file.lines[last]
      .. (old == "[" and comma == "" and "," or "")
      .. "\n"
      .. margin
      .. quote
      .. item
      .. quote
      .. comma
    return splice.lines(file, last, last, lines .. "\n")
  end
  local body, closing = old:match("^(.-),?(%s*[%]\"']?)$")
  local quote = setting.is_list and (old:match("[\"']") or old:find("^%[%s*%]") and '"') or ""
  local separator = body:find("^%[?$") and "" or old:match(", ?") or setting.is_list and ", " or old:match(" ") or ","
  local new = body .. separator .. quote .. item .. quote .. closing
  return splice.lines(file, setting.line, setting.line, setting.before .. new .. setting.after .. "\n")
end

---@param setting guided.Setting
---@param item string
---@return string? # the file
local function without_item(setting, item)
  local file, pattern = setting.file, "[\"']?" .. words.whole(item) .. "[\"']?"
  if setting.value ~= "" and setting.value ~= "[" then
    pattern = setting.is_list and pattern or words.whole(item)
    local new, count = setting.value:gsub(", ?" .. pattern, "", 1)
    new = count == 0 and new:gsub(pattern .. ",? ?", "", 1) or new
    return splice.lines(file, setting.line, setting.line, setting.before .. new .. setting.after .. "\n")
  end
  for number = setting.line + 1, last_item(setting) do
    if file.lines[number]:find("^%s*%-? ?" .. pattern .. ",?$") then
      local above = file.lines[number]:find(",$") and file.lines[number - 1] or file.lines[number - 1]:gsub(",$", "")
      return splice.lines(file, number - 1, number, above .. "\n")
    end
  end
end

---@param neighbour guided.Setting
---@param key string
---@param new string
---@return string # the file
local function with_key(neighbour, key, new)
  local file = neighbour.file
  local is_bare = tonumber(new)
    or settings.switch(new)
    or not (file.grammar or file.path:find("%.json$") or file.path:find("%.toml$"))
  local line = neighbour.before:gsub(words.whole(neighbour.key), key, 1) .. (is_bare and new or space.json.encode(new))
  -- Above its neighbour it can end in a comma, whether or not that is the last.
  local is_listed = file.path:find("%.json$") or neighbour.after:find("^,")
  local after = neighbour.line - (is_listed and 1 or 0)
  return splice.lines(file, after + 1, after, line .. (is_listed and "," or neighbour.after:match("^;") or "") .. "\n")
end

---Where a request names a section that lacks the key, the key goes there, and the other section's stays.
---@param asked guided.Request
---@param setting guided.Setting
---@param ranked guided.Setting[]
---@param new string
---@return string? text the file's
---@return string? done
function entries.elsewhere(asked, setting, ranked, new)
  local function section(own)
    return words.terms(own.label:sub(1, -#own.key - 1))
  end
  local home = section(setting)
  for _, other in ipairs(home[1] and words.coverage(home, asked.terms) == 0 and ranked or {}) do
    local is_beside = other.file == setting.file and #section(other) == #home and not other.is_list
    if
      is_beside
      and words.coverage(section(other), asked.terms) == 1
      and (settings.switch(setting.value) or not asked.text:find(words.whole(setting.value)))
    then
      local done = ("Added %s = %s beside %s in %s."):format(setting.key, new, other.label, other.file.path)
      return with_key(other, setting.key, (new:gsub('^"(.*)"$', "%1"))), done
    end
  end
end

---@param text string the part of the request that asks for this
---@param whole string
---@param ranked guided.Setting[] best first
---@return guided.Setting? setting
---@return string? text the file's
---@return string? done
function entries.change(text, whole, ranked)
  local key = text:match("([%a_][%w_.-]*)`? ?= ?%S")
    or text:match("%f[%w_](%u[%u%d]*_[%u%d_]+)")
    or text:match('([%a_][%w_-]*)[`"]?: %S')
  key = key or text:match("[Aa]dd an? `?([%a_][%w_-]*)`? of ")
  local new = key
    and (
      text:match(words.escape(key) .. "`? of " .. ITEM)
      or text:match(words.escape(key) .. '[`"]? ?[=:] ?' .. ITEM)
      or value.word(text)
    )
  local is_adding = words.find(text, "add|append|include|allow|whitelist")
  for _, setting in ipairs(ranked) do
    key = setting.key ~= key and key or nil
  end
  if is_adding and key and new and ranked[1] and not ranked[1].is_list then
    new = new:gsub("[.,]$", "")
    return ranked[1], with_key(ranked[1], key, new), ("Added %s = %s to %s."):format(key, new, ranked[1].file.path)
  end
  for _, setting in ipairs(is_adding and {} or ranked) do
    -- "Drop it from the list" names the item elsewhere, and only one list has it.
    for word in (setting.is_list and whole or ""):gmatch("[%w_][%w_.:/-]*%w") do
      local left = (word:find("%d") or setting.covered > 0) and without_item(setting, word)
      if left and left ~= setting.file.text then
        return setting, left, ("Took %s out of %s in %s."):format(word, setting.key, setting.file.path)
      end
    end
  end
  local item = text:match(ITEM .. " to ")
    or text:match(ITEM .. " from ")
    or text:match("[Aa]dd " .. ITEM)
    or text:match("[Aa]llow " .. ITEM)
  for index, setting in ipairs(item and ranked or {}) do
    local is_many = setting.is_list
      or setting.value:find("%w, ?%w")
      or setting.key:lower():find("s$") and not tonumber(setting.value)
    if index <= 3 and is_many and setting.covered >= 0.5 then
      local form = is_adding and "Added %s to %s in %s." or "Took %s out of %s in %s."
      return setting,
        (is_adding and with_item or without_item)(setting, item),
        form:format(item, setting.key, setting.file.path)
    end
  end
end

return entries
