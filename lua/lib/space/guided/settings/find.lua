-- Finds the literals in files that could be settings, and ranks them for a request.

local locate = require("space.guided.locate")
local source = require("space.guided.source")
local units = require("space.guided.units")
local words = require("space.guided.words")

local settings = {}

-- stylua: ignore
local OPPOSITES = {
  ["true"] = "false", True = "False", TRUE = "FALSE", yes = "no", on = "off", On = "Off", enabled = "disabled",
}
local MAX_LINE_BYTES = 300

---@class guided.Setting: guided.Candidate
---@field file guided.File
---@field line integer
---@field key string
---@field label string the key with its sections
---@field before string the line up to the value
---@field value string
---@field after string
---@field is_list? boolean its value opens a list, on its line or below
---@field covered? number the share of the key's words that the request has

---@param value string
---@return string? yes
---@return string? no
function settings.switch(value)
  for yes, no in pairs(OPPOSITES) do
    if value == yes or value == no then
      return yes, no
    end
  end
end

---@param line string
---@return string? before
---@return string? rest
local function split(line)
  local before, rest = line:match("^([^=(]-[%w_\"'%]]%s*[:?=>~]?=%s*)([^=>%s].*)$")
  if not before or before:find("^%s*[%w_\"'-]+:%s+[\"'%d]") or before:find("://") then
    before, rest = line:match("^(%s*[%w_.\"'-]+:%s*)(%S.*)$")
  end
  if rest and rest:find("^//") then
    return nil
  end
  return before, rest
end

---Reads `key = value` and its like, a default such as `get("KEY", 1)`, or a line with one number in it.
---@param line string
---@param is_code? boolean only a literal is a value
---@return { before: string, key: string, value: string, after: string }?
function settings.read(line, is_code)
  local before, rest = split(line)
  local key = before and before:gsub(":%s*[%w&]+%s*=", ""):match("([%w_.-]+)[^%w_]*$")
  local tag, inner, closing = line:match("^(%s*<[^/>][^>]*>)([^<]+)(</.*)$")
  local fallback, given, brace = line:match("^(.-%${[%w_]+:[-=])([^}$]*)(}.*)$")
  local item, ports, quote = line:match("^(%s+[\"']?)(%d+:%d+)([\"']?)$")
  local time, job = line:match("^(%d+ %d+)( [%d*,/-]+ [%d*,/-]+ [%w*,-]+ .*)")
  if time then
    return { before = "", key = job:match("^ %S+ %S+ %S+ (%S*)"):match("([^/.]*)[^/]*$"), value = time, after = job }
  elseif item then
    return { before = item, key = "host port", value = ports, after = quote }
  elseif tag then
    local name = tag:match('name="(.-)"') or tag:match("<([%w_.-]+)")
    return { before = tag, key = name or "", value = inner, after = closing }
  elseif fallback then
    return { before = fallback, key = fallback:match("([%w_]+):.$"), value = given, after = brace }
  elseif before and rest and key and not (words.find(before, "if|for|while|return") or line:find("^%s*%[+ ")) then
    local lead, default = rest:match("^([%a_].-[,|?r] )([\"'%d].*)$")
    if is_code and lead then
      before, rest = before .. lead, default
    end
    local value = rest:match('^"[^"]*"')
      or rest:match("^'[^']*'")
      or rest:gsub("%s+[#/-][/-]? .*", ""):gsub("[,;%s]+$", "")
    value = is_code and value:find("^%d") and value:gsub("%)+$", "") or value
    value = rest:match("^%b[]") or value
    local is_literal = value:find("^[\"'%d[-]") or settings.switch(value) or value:find("^[%w_.]+ %* %d")
    if is_code and is_literal or not is_code and not value:find("^[{(]") then
      return { before = before, key = key, value = value, after = rest:sub(#value + 1) }
    end
  end
  local directive, word = line:match("^(%s*[%a_][%w_]*%s+)([%w_./-]+);?%s*$")
  if directive and not is_code and not word:find("^%d") then
    return { before = directive, key = directive:match("%S+"), value = word, after = line:sub(#directive + #word + 1) }
  end
  local start, number, after = line:match("^(%D-%a%D-[%s(:=])(%d[%d.]*)(%D*)$")
  if
    start and not (is_code and start:find("[<>]") or start:find("%u %* $") or words.find(start, "if|for|while|return"))
  then
    local name = start:gsub("[^%w_]+", " "):match("(%S* ?%S+) ?$")
    return { before = start, key = name:gsub("^ ", ""), value = number, after = after }
  end
end

---A line such as `{ x = 0, y = 1 }` has several.
---@param line string
---@param is_code boolean
---@return guided.Setting[]
local function read_all(line, is_code)
  local found = {}
  for key, at, value, stop in line:gmatch('[{(,]%s*"?([%a_][%w_]*)"?%s*[:=] ?()([%w.]+)()%f[%s,)}]') do
    local is_literal = tonumber(value) or settings.switch(value)
    found[#found + 1] = is_literal
        and { before = line:sub(1, at - 1), key = key, value = value, after = line:sub(stop) }
      or nil
  end
  for key, at, value, stop in line:gmatch('[{,]%s*"?([%a_][%w_]*)"?: ?()(%b[])()') do
    found[#found + 1] = { before = line:sub(1, at - 1), key = key, value = value, after = line:sub(stop) }
  end
  for at, value, stop in line:gmatch("default=()([\"'][^\"']*[\"'])()") do
    found[#found + 1] = { before = line:sub(1, at - 1), key = "default", value = value, after = line:sub(stop) }
  end
  for _, setting in ipairs(found) do
    -- An option's default goes by the option's name.
    setting.key = setting.key == "default" and line:match("[\"']%-%-([%w-]+)") or setting.key
  end
  for key, at, value, stop in (found[1] and "" or line):gmatch("%s%-%-(%a[%w-]*)[= ]()(%d[%w.]*)()") do
    found[#found + 1] = { before = line:sub(1, at - 1), key = key, value = value, after = line:sub(stop) }
  end
  local opening, name = line:match("^(%s*([%w_.-]+):)%s*$")
  found[#found + 1] = opening and not is_code and { before = opening, key = name, value = "", after = "" } or nil
  return found[1] and found or { settings.read(line, is_code) }
end

---@param files guided.File[]
---@return table<string, string> # for each constant, the functions that use it and the lines where they do
local function users_in(files)
  local found = {}
  for _, file in ipairs(files) do
    for number, line in ipairs(source.is_code(file) and file.lines or {}) do
      for key in
        (#line < MAX_LINE_BYTES and line:gsub("^[%l ]*[%u%d_]+ ?=", "") or ""):gmatch("%f[%w_]%u[%u%d_]+%f[^%w_]")
      do
        local user = source.enclosing(file, number) or { name = "" }
        found[key] = #(found[key] or "") < MAX_LINE_BYTES and ("%s %s %s"):format(found[key] or "", user.name, line)
          or found[key]
      end
    end
  end
  return found
end

---@class guided.Block
---@field depth integer
---@field name string
---@field texts string[] the plain values in it, which tell one entry of a list from the others
---@field is_entry? boolean

---@param file guided.File
---@param users table<string, string>
---@param found guided.Setting[]
local function collect(file, users, found)
  ---@type guided.Block[]
  local blocks = { { depth = -1, name = "", texts = {} } }
  local homes = {}
  for number, line in ipairs(file.lines) do
    local depth, section = #line:match("^%s*"), line:match("^%[+([^,]-)%]+%s*$")
    while
      line:find("%S")
      and not source.is_comment(line)
      and blocks[#blocks].depth >= depth + (line:find("^%s*%- ") and 0.5 or 0)
    do
      blocks[#blocks] = nil
    end
    if section then
      blocks = { { depth = -1, name = section, texts = {}, is_entry = line:find("^%[%[") ~= nil } }
    elseif line:find("^%s*%- ") then
      blocks[#blocks + 1] = { depth = depth + 0.5, name = "", texts = {}, is_entry = true }
    end
    local is_live = not source.is_prose(file.path:gsub("%.txt$", ""))
      and #line < MAX_LINE_BYTES
      and not section
      and (not source.is_comment(line) or line:find("^#define"))
    local own = is_live and read_all(line:gsub("^(%s*)%- ", "%1  "), file.grammar ~= nil) or {}
    for _, setting in ipairs(own) do
      local following = file.lines[number + 1] or ""
      setting.file, setting.line, setting.before = file, number, line:sub(1, #setting.before)
      setting.is_list = setting.value:find("^%[") ~= nil or setting.value == "" and following:find("^%s*%- ") ~= nil
      if setting.value ~= "" or setting.is_list then
        found[#found + 1], homes[setting] = setting, { table.unpack(blocks) }
        table.insert(
          blocks[#blocks].texts,
          setting.value:find("%a%a") and not settings.switch(setting.value) and setting.value or ""
        )
      end
    end
    if not section and (line:find("[:{[(]%s*$") or line:find("^%s*<%a[^/]*>%s*$")) then
      local name = line:gsub("[^%w_]+", " ")
      blocks[#blocks + 1] = {
        depth = line:find("^%s*%- ") and depth + 2 or depth,
        name = name,
        texts = {},
        is_entry = (not name:find("%w") or line:find("^%s*<")) and depth > 0,
      }
    end
  end
  for setting, home in pairs(homes) do
    local line, above, label = file.lines[setting.line], file.lines[setting.line - 1] or "", ""
    for _, block in ipairs(home) do
      label = label .. " " .. block.name .. " " .. (block.is_entry and table.concat(block.texts, " ") or "")
    end
    -- On a line with several, what comes first says whose they are.
    label = label .. " " .. (setting.before:match("^(.*)[{(]") or setting.before:match("^(.-)%s%-%-") or "")
    label = label .. " " .. (line:match("{.-: ?([\"'].-[\"'])") or "")
    setting.label = (label .. " " .. setting.key):gsub("[%s\"']+", " "):gsub("^ ", "")
    local remarks = line .. " " .. (source.is_comment(above) and above or "")
    setting.fields =
      { { setting.key, 2 }, { label, 1.7 }, { remarks, 1 }, { file.path, 1.2 }, { users[setting.key] or "", 0.7 } }
  end
end

---@param text string
---@return string[] # without the units, which say what kind of value it is and not which setting
local function terms_of(text)
  return words.terms((text:gsub("(%l)(%u)", "%1 %2"):gsub("%a+", function(word)
    return (word == "FILE" or word == "QUOTE" or word ~= "min" and units.of(word)) and "" or nil
  end)))
end

---@param setting guided.Setting
---@param terms string[]
---@return number
local function coverage(setting, terms)
  local stems = terms_of(setting.fields[1][1])
  -- A key such as `enabled` is known by its section.
  stems = (not stems[1] or words.find(setting.key, "^enabled?$|^value$|^active$")) and terms_of(setting.fields[2][1])
    or stems
  return words.coverage(stems, terms)
end

---@param asked guided.Request
---@param files guided.File[]
---@param focus string the words that ask for this setting
---@param context? string words that count for less
---@return guided.Setting[] # best first
function settings.rank(asked, files, focus, context)
  local found, terms, aside = {}, terms_of(focus), {}
  terms = terms[1] and terms or terms_of(context or "")
  local users = users_in(files)
  for _, file in ipairs(files) do
    collect(file, users, found)
  end
  -- "Learning rate" may be `lr`.
  for index = 2, #terms do
    local initials = terms[index - 1]:sub(1, 1) .. terms[index]:sub(1, 1)
    for _, setting in ipairs(found) do
      setting.fields[1][1] = setting.key:lower() == initials and terms[index - 1] .. " " .. terms[index]
        or setting.fields[1][1]
    end
  end
  locate.score(terms_of(context or ""), found)
  for _, setting in ipairs(found) do
    aside[setting] = setting.score
  end
  locate.score(terms, found)
  for _, setting in ipairs(found) do
    setting.covered = coverage(setting, terms)
    local old = setting.value:gsub("[\"']", ""):gsub(" %*.*", "")
    local is_cited = old ~= "" and not settings.switch(old) and asked.text:gsub(" to %d+", ""):find(words.whole(old))
    local is_named = words.index(asked.names, setting.key) and focus:find(setting.key, 1, true)
    setting.score = (
      (setting.score + aside[setting] * 0.4) * (0.5 + setting.covered)
      + (is_named and 10 or 0)
      + (is_cited and 1 or 0)
    )
      * (is_cited and 1.6 or 1)
      * locate.prior(asked, setting.file.path)
  end
  return locate.best_first(found)
end

return settings
