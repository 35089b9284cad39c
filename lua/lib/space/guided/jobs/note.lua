-- Saves "remember that ..." to the project's notes, in the user's own words.

local change = require("space.guided.change")
local request = require("space.guided.request")
local words = require("space.guided.words")

local note = {}

local OPENINGS = "^remember that|^please remember that|^remember|^please remember"

---@param prompt string
---@return string? # nil for a question, a reminder of work to do, or a note with more after it
function note.read(prompt)
  local _, last = words.find(prompt, OPENINGS)
  local text = last and prompt:sub(last + 1):match("^[%s:,]+(%S.*)")
  if text and not words.find(text, "^to") and not text:find("?", 1, true) and not request.clauses(text, "[.!]")[2] then
    return text
  end
end

---@param text string
---@return string
function note.save(text)
  return change.call("remember", { note = text })
end

return note
