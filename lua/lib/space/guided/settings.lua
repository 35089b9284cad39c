-- Finds the literals in files that could be settings, and ranks them for a request.

local locate = require("space.guided.locate")
local request = require("space.guided.request")
local source = require("space.guided.source")
local words = require("space.guided.words")

local settings = {}

local OPPOSITES = { ["true"] = "false", True = "False", TRUE = "FALSE", yes = "no", on = "off" }

---@class guided.Setting: guided.Candidate
---@field file guided.File
---@field line integer
---@field key string
---@field label string the key with its sections
---@field before string the line up to the value
---@field value string
---@field after string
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
  return before, rest
end

---Reads `key = value` and its like, a default such as `get("KEY", 1)`, or a line with one number in it.
---@param line string
---@param is_code? boolean only a literal is a value
---@return { before: string, key: string, value: string, after: string }?
function settings.read(line, is_code)
  local before, rest = split(line)
  local key = before and before:gsub(":%s*[%w&]+%s*=", ""):match("([%w_.-]+)[^%w_]*$")
  if before and rest and key and not words.find(before, "if|for|while|return") then
    local lead, default = rest:match("^([%a_].-[,|?r] )([\"'%d].*)$")
    if is_code and lead then
      before, rest = before .. lead, default
    end
    local value = rest:match('^"[^"]*"')
      or rest:match("^'[^']*'")
      or rest:gsub("%s+[#/-][/-]? .*", ""):gsub("[,;%s]+$", "")
    value = is_code and value:find("^%d") and value:gsub("%)+$", "") or value
    if is_code and (value:find("^[\"'%d-]") or settings.switch(value)) or not is_code and not value:find("^[{[(]") then
      return { before = before, key = key, value = value, after = rest:sub(#value + 1) }
    end
  end
  local start, number, after = line:match("^(%D-%a%D-[%s(:=])(%d[%d.]*)(%D*)$")
  if start and not (is_code and start:find("[<>]") or words.find(start, "if|for|while|return")) then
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
  return found[1] and found or { settings.read(line, is_code) }
end

---@param file guided.File
---@param key string
---@return string # the functions that use a constant, and the lines where they do
local function users(file, key)
  local found = {}
  for number, line in ipairs(file.grammar and key:find("^[%u%d_]+$") and file.lines or {}) do
    local user = line:find(key, 1, true) and source.enclosing(file, number)
    found[#found + 1] = user and user.name .. " " .. line or nil
  end
  return table.concat(found, " ")
end

---@param file guided.File
---@param found guided.Setting[]
local function collect(file, found)
  local section, parents = "", {}
  for number, line in ipairs(file.lines) do
    local depth = #line:match("^%s*")
    while line:find("%S") and parents[1] and parents[#parents].depth >= depth do
      parents[#parents] = nil
    end
    section = line:match("^%[+(.-)%]") or section
    local is_live = #line < 300 and (not source.is_comment(line) or line:find("^#define"))
    local own = is_live and read_all(line, file.grammar ~= nil) or {}
    for _, setting in ipairs(own) do
      local label, above = section, file.lines[number - 1] or ""
      for _, parent in ipairs(parents) do
        label = label .. " " .. parent.name
      end
      local remarks = line .. " " .. (source.is_comment(above) and above or "")
      setting.file, setting.line = file, number
      setting.label = (label .. " " .. setting.key):gsub("^ +", ""):gsub("  +", " ")
      setting.fields =
        { { setting.key, 2 }, { label, 1.5 }, { remarks, 1 }, { file.path, 0.8 }, { users(file, setting.key), 0.7 } }
      found[#found + 1] = setting
    end
    if not own[1] and line:find("[:{[(]%s*$") then
      parents[#parents + 1] = { depth = depth, name = line:gsub("[^%w_]+", " ") }
    end
  end
end

---@param asked guided.Request
---@param files guided.File[]
---@param fits? fun(setting: guided.Setting): boolean the request has a new value of its type
---@return guided.Setting[] # best first
function settings.rank(asked, files, fits)
  local found, terms = {}, words.terms((request.wanted(asked):gsub("FILE", ""):gsub("QUOTE", "")))
  for _, file in ipairs(files) do
    collect(file, found)
  end
  locate.score(terms, found)
  for _, setting in ipairs(found) do
    local stems = words.stems(setting.key)
    setting.covered = 0
    for _, stem in ipairs(stems) do
      local best = 0
      for _, term in ipairs(terms) do
        best = math.max(best, words.match(term, { stem }))
      end
      setting.covered = setting.covered + best / #stems
    end
    local old = setting.value:gsub("[\"']", ""):gsub(" %*.*", "")
    local is_cited = old ~= "" and not settings.switch(old) and asked.text:find(words.whole(old))
    setting.score = (setting.score * (0.5 + setting.covered) + (words.index(asked.names, setting.key) and 10 or 0))
      * (is_cited and 1.6 or 1)
      * (setting.score > 0 and (not fits or fits(setting)) and 1 or 0.4)
      * locate.prior(asked, setting.file.path)
  end
  return locate.best_first(found)
end

return settings
