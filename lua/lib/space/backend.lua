-- What the back ends share.

local output = require("space.output")

local backend = {}

local MAX_EARLIER_BYTES = 200000
local MAX_RESULT_BYTES = 2000

---@param text string
---@param bytes integer
---@return string # without a broken character at its end
local function head(text, bytes)
  return #text <= bytes and text or output.head(text, bytes) .. " (cut)"
end

---@param message space.Message
---@return string
local function retell(message)
  local lines = {}
  if message.content ~= "" then
    lines[1] = message.role .. ": " .. head(message.content, message.role == "tool" and MAX_RESULT_BYTES or 50000)
  end
  for _, call in ipairs(message.calls or {}) do
    lines[#lines + 1] = ("call: %s %s"):format(call.name, head(space.json.encode(call.arguments), MAX_RESULT_BYTES))
  end
  return table.concat(lines, "\n")
end

---The prompt, after the part of the conversation that the other agent has not seen.
---@param job space.backend.Job
---@return string
function backend.prompt(job)
  local prompt, told, room = job.prompt, {}, MAX_EARLIER_BYTES
  if job.planning then
    prompt = prompt .. "\n\nPlan mode is on: only read, and describe the changes instead of making them."
  end
  for index = #(job.earlier or {}), 1, -1 do
    local text = retell(job.earlier[index])
    room = room - #text
    if room < 0 then
      space.notice(("The conversation is long: its first %d messages are not passed on."):format(index))
      break
    end
    table.insert(told, 1, text)
  end
  if #told == 0 then
    return prompt
  end
  return ("The conversation so far:\n\n%s\n\nThe user now says:\n\n%s"):format(table.concat(told, "\n\n"), prompt)
end

---The module's settings, checked against the type that each must have.
---@param name string
---@param types table<string, string>
---@return table
function backend.settings(name, types)
  local settings = space.settings()
  for key, value in pairs(settings) do
    if not types[key] then
      error(("[modules.%s] in config.toml has no setting `%s`; remove it"):format(name, key), 0)
    elseif type(value) ~= types[key] then
      error(("`%s` under [modules.%s] in config.toml must be a %s"):format(key, name, types[key]), 0)
    end
  end
  return settings
end

---@param text string
---@return table? # nil for what is no JSON object; a null in it reads as nil
function backend.decode(text)
  local function drop_nulls(fields)
    for key, value in pairs(fields) do
      if value == space.json.null and type(key) == "string" then
        fields[key] = nil
      elseif type(value) == "table" then
        drop_nulls(value)
      end
    end
    return fields
  end
  local ok, value = pcall(space.json.decode, text)
  return ok and type(value) == "table" and drop_nulls(value) or nil
end

---Why a program ended early.
---@param name string
---@param package string # on npm
---@param ending { code: integer?, stderr: string }
---@return string
function backend.ended(name, package, ending)
  if ending.code == 127 then
    local advice = "Install it with `npm install -g %s`, or set `program` under [modules.%s] in config.toml."
    return ("%s could not be started (%s). " .. advice):format(name, ending.stderr, package, name)
  end
  return ("%s ended early, with status %s. %s"):format(name, ending.code, ending.stderr)
end

return backend
