-- Changes to the project. All go through tools, and those on trial can be taken back.

local endings = require("space.endings")
local files = require("space.files")

local change = {}

---The text that each file on trial had before.
---@type table<string, string>
local originals = {}

---Calls a tool. A failure, and so a denial, ends the job.
---@param name string
---@param arguments? table
---@return string
function change.call(name, arguments)
  local result, reason = space.tools.call(name, arguments or {})
  return result or error(reason, 0)
end

---@param reason string why a tool failed
---@return boolean # the user or a rule said no
function change.is_refusal(reason)
  return (reason:find("Denied") or reason:find("The user said no") or reason:find("while planning")) ~= nil
end

---@param texts table<string, string>
---@return string[]
function change.paths(texts)
  return require("space.project").keys(texts)
end

---Writes some files after one approval.
---@param texts table<string, string> by path
function change.write(texts)
  local patch = ""
  for _, path in ipairs(change.paths(texts)) do
    local was = files.read_if_there(path)
    if not was then
      change.call("write_file", { path = path, content = texts[path] })
    elseif endings.plain(was) ~= endings.plain(texts[path]) then
      patch = patch .. space.fs.diff(path, endings.plain(was), endings.plain(texts[path]))
    end
  end
  if patch ~= "" then
    change.call("apply_patch", { patch = patch })
  end
end

---Writes files that exist, in place of the last trial.
---@param texts table<string, string>
function change.try(texts)
  local wanted, before = {}, {}
  for path, text in pairs(originals) do
    wanted[path], before[path] = text, text
  end
  for path, text in pairs(texts) do
    wanted[path], before[path] = text, before[path] or space.fs.read(path)
  end
  change.write(wanted)
  originals = {}
  for path in pairs(texts) do
    originals[path] = before[path]
  end
end

function change.keep()
  originals = {}
end

function change.restore()
  change.try({})
end

---@return string[]
function change.on_trial()
  return change.paths(originals)
end

return change
