-- Raises the project's version. The model picks the number and the changelog's line, and a tool does it exactly.

local dialogue = require("space.guided.dialogue")
local lists = require("space.lists")

---@param talk guided.Dialogue
---@return string
return function(talk)
  local numbers = {}
  for number in talk.prompt:gmatch("%d+%.[%w.+-]*%w") do
    table.insert(numbers, number)
  end
  local quoted = require("space.code.terms").query(talk.prompt).literals
  local reply = talk:fields(talk:restated() .. "Give the new version, and my line for the changelog or else none.", {
    { name = "version", enum = numbers[1] and lists.distinct(numbers) or { "patch", "minor", "major" } },
    { name = "note", enum = quoted[1] and lists.extend(quoted, { "none" }) },
  }) or dialogue.give_up("the model named no version") --[[@as table]]
  -- A version that is set already was named for another purpose, such as a tag.
  local current = require("space.release.versions").declarations()[1] or {}
  if current.version == reply.version and not space.checkpoint.pending()[1] then
    return require("space.guided.jobs.shell")(talk)
  end
  return dialogue.call("set_version", { version = reply.version, note = reply.note ~= "none" and reply.note or nil })
end
