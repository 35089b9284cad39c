-- What a request takes from the turns before it.

local ask = require("space.guided.ask")
local output = require("space.output")
local request = require("space.guided.request")
local source = require("space.guided.source")
local words = require("space.guided.words")

local history = {}

local MAX_RECALLED_BYTES = 400
local MIN_COVERAGE = 0.8
local SETTING_VERBS =
  "set|change|bump|raise|lower|increase|decrease|reduce|double|halve|enable|disable|turn on|turn off"
local SAME =
  "the same|same for|same thing|same in|same with|likewise|do that for|do that in|do it for|what about|how about"

---The last prompt and its answer.
---@return space.Message[]?
function history.last_exchange()
  local prompts, answer, seen = space.session.prompts(), "", 0
  for _, message in ipairs(space.session.history()) do
    seen = seen + (message.prompt and 1 or 0)
    answer = seen == #prompts - 1 and message.role == "assistant" and answer .. message.content or answer
  end
  return prompts[2]
    and {
      { role = "user", content = output.head(prompts[#prompts - 1], MAX_RECALLED_BYTES) },
      { role = "assistant", content = output.head(answer, MAX_RECALLED_BYTES) },
    }
end

---The files that the last turn's answer names.
---@param job space.Job
---@return string[]
function history.recent(job)
  local exchange = history.last_exchange()
  return exchange and request.read(exchange[2].content, job).files or {}
end

---@param asked guided.Request
---@return boolean
function history.refers_back(asked)
  return words.find(asked.prose, "it|that|those|them|there|again") ~= nil and not asked.files[1]
end

---The functions that a request names, and the others in their files.
---@param asked guided.Request
---@param paths string[]
---@return string[] named
---@return string[] others
local function functions(asked, paths)
  local named, others = {}, {}
  for _, path in ipairs(paths) do
    for _, definition in ipairs((source.open(path) or {}).outline or {}) do
      if source.is_function(definition) then
        words.include(asked.prose:find(words.whole(definition.name)) and named or others, definition.name)
      end
    end
  end
  return named, others
end

---The key with a value, in one of some files, that a follow-up ends on: "the same for the retries".
---@param now guided.Request
---@param paths string[]
---@return string?
local function named_key(now, paths)
  local _, last = words.find(now.prose, "for|with|about")
  local terms = words.terms(last and now.prose:sub(last + 1) or "")
  for _, path in ipairs(terms[1] and paths or {}) do
    for key in ((source.open(path) or {}).text or ""):gmatch("([%w_.-]+)[\"' ]*[=:] *%S") do
      if words.coverage(terms, words.stems(key)) > MIN_COVERAGE then
        return key
      end
    end
  end
end

---@param before guided.Request
---@return string? # what a request to change a setting acts on: "the timeout" in "set the timeout to 9"
local function object(before)
  local first, last = words.find(before.text, SETTING_VERBS)
  local rest = first and before.text:sub(last + 2)
  return rest and rest:sub(1, (words.find(rest, "to|in|by|from") or 0) - 1):match("^(%S.-)[%s.]*$")
end

---@param before guided.Request
---@param now guided.Request
---@return string? # the earlier request, about what the new one names
local function substitute(before, now)
  local function swap(old, new)
    local text, count = before.text:gsub(words.whole(old), (new:gsub("%%", "%%%%")))
    return count > 0 and text or nil
  end
  local paths = before.files[1] and before.files or now.recent
  local named, others = functions(before, paths)
  local file, name = now.files[1] or now.missing[1], functions(now, paths)[1] or now.names[1]
  local old_file, old_name = before.files[1], named[1] or before.names[1]
  local key = not file and object(before) and named_key(now, paths)
  if now.text:find("%d") and not (file or name) or words.find(now.prose, "but|to %S+") then
    return nil
  elseif key and not named[1] then
    return swap(object(before), key)
  elseif name and old_name then
    local text = swap(old_name, name)
    return text and file and old_file and text:gsub(words.escape(old_file), file) or text
  elseif file then
    return old_file and (swap(old_file, file) or swap(old_file:match("[^/]*$"), file))
      or ("%s (in %s)"):format(before.text, file)
  elseif not words.find(now.prose, "other") then
    return nil
  elseif named[1] and #others == 1 and not words.find(now.prose, "file") then
    return swap(named[1], others[1])
  end
  local siblings = {}
  for _, path in ipairs(paths[1] and now.paths or {}) do
    siblings[#siblings + 1] = not words.index(paths, path) and path:match("%.%w+$") == paths[1]:match("%.%w+$") and path
      or nil
  end
  if #siblings ~= 1 then
    error("Could not tell which other one is meant. Name the file or the function.", 0)
  end
  return old_file and swap(old_file, siblings[1]) or ("%s (in %s)"):format(before.text, siblings[1])
end

---Turns "now the same for the other one" into a request that stands alone.
---@param asked guided.Request
---@return guided.Request
function history.resolve(asked)
  local prompts = space.session.prompts()
  local function is_echo(text)
    return #text < 100
      and (words.find(text, SAME) or words.find(text, "now|and") == 1 and words.find(text, "too|as well"))
  end
  local index = #prompts - 1
  while index > 1 and is_echo(prompts[index]) do
    index = index - 1
  end
  if index < 1 or not is_echo(asked.text) then
    return asked
  end
  local prompt = "First request: %s\nSecond request: %s\n\nWrite the second request in full, in the words of the first."
  local text = substitute(request.read(prompts[index], asked.job), asked)
    or ask.fields(prompt:format(prompts[index], asked.text), { { name = "request", type = "string" } }).request
  -- The model tends to copy the first request, which must not be done twice.
  if
    text
    and text:lower():gsub("%W", "") == prompts[index]:lower():gsub("%W", "")
    and not words.find(asked.prose, "again")
  then
    error("Could not tell what differs from the last request. Say the new one in full.", 0)
  end
  space.notice("Taking that as: " .. (text or asked.text))
  return text and request.read(text, asked.job, asked.recent) or asked
end

return history
