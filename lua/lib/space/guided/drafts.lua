-- A draft is a file's new text. It is judged in a copy of the project, and written only once it has passed.

local dialogue = require("space.guided.dialogue")
local endings = require("space.endings")
local languages = require("space.languages")
local output = require("space.output")
local project = require("space.project")
local quality = require("space.quality")
local splice = require("space.code.splice")
local verify = require("space.code.verify")

local drafts = {}

-- Lines that share this much of their words are taken for the same line, changed.
local SAME_LINE = 0.5
local REPORT = "`%s`" -- as code, or Markdown would eat the underscores of __init__.py

---@alias guided.Draft { path: string, text: string }

---Gives a report once it has written a draft, and otherwise what is wrong with it.
---@alias guided.Judge fun(draft?: guided.Draft): string?, string?

---@param path string
---@return string # with LF line ends; empty for a file that doesn't exist
function drafts.read(path)
  return endings.plain(project.read(path) and require("space.files").editable(path) or "")
end

---@param a string
---@param b string
---@return number # from 0 to 1
local function similarity(a, b)
  local counts, shared, total = {}, 0, 0
  for word in a:gsub("[^%w_%s]", " %0 "):gmatch("%S+") do
    counts[word], total = (counts[word] or 0) + 1, total + 1
  end
  for word in b:gsub("[^%w_%s]", " %0 "):gmatch("%S+") do
    total = total + 1
    if (counts[word] or 0) > 0 then
      counts[word], shared = counts[word] - 1, shared + 1
    end
  end
  return 2 * shared / math.max(total, 1)
end

---@param lines string[]
---@param wanted string
---@param first integer
---@param last integer
---@param near integer decides between equals
---@return integer?
local function most_similar(lines, wanted, first, last, near)
  local best, score = nil, SAME_LINE
  for number = first, last do
    local own = similarity(lines[number], wanted) - math.abs(number - near) / 1000
    if own > score then
      best, score = number, own
    end
  end
  return best
end

---The definition of this name alone, without the examples and tests that a model writes around it.
---@param path string
---@param code string
---@param name string
---@return string? definition
---@return string imports
local function definition_in(path, code, name)
  local parsed, outline = pcall(space.code.outline, code, (languages.of(path) or {}).grammar)
  local lines, imports = output.lines(code), {}
  for _, found in ipairs(parsed and outline or {}) do
    if found.name == name then
      for number = 1, found.first_line - 1 do
        table.insert(imports, lines[number]:match("^import .*") or lines[number]:match("^from .* import .*") or "")
      end
      return table.concat(lines, "\n", found.first_line, math.min(found.last_line, #lines)), table.concat(imports, "\n")
    end
  end
  return nil, ""
end

---Puts the model's code in place of the lines of a region that it stands for. A model often writes only a part.
---@param region space.Region
---@param code string
---@return guided.Draft?
function drafts.of_region(region, code)
  local text, name = drafts.read(region.path), not region.partial and (region.name or ""):match("[^.]+$")
  local definition, imports = definition_in(region.path, code, name or "")
  local old, new = output.lines(text), output.lines(definition or code)
  local first = most_similar(old, new[1], region.first, region.last, region.first) or region.first
  local last = most_similar(old, new[#new], first, region.last, first + #new - 1)
  if definition and region.kind ~= "class" or not last and 2 * #new > region.last - first then
    last = region.last
  elseif not last then
    return nil
  end
  text = splice.replace(text, first, last, definition or code)
  return { path = region.path, text = imports:find("%S") and splice.add(region.path, text, imports) or text }
end

---@param path string
---@param line integer
---@param code string
---@return guided.Draft
function drafts.of_line(path, line, code)
  return { path = path, text = splice.replace(drafts.read(path), line, line, code) }
end

---What is wrong with a draft that shows without running it.
---@param draft? guided.Draft
---@param tried table<string, boolean> the texts of the earlier drafts, which this adds to
---@return string?
local function flaw(draft, tried)
  if not draft then
    return "it was not the code that was asked for"
  end
  local before, key = drafts.read(draft.path), draft.text:gsub("%s+\n", "\n")
  if key == before:gsub("%s+\n", "\n") or tried[key] then
    return "it changed nothing"
  end
  tried[key] = true
  return not quality.syntax(draft.path, before) and quality.syntax(draft.path, draft.text) or nil
end

---@param old string[]
---@param new string[]
---@return integer top how many lines both start with
---@return integer bottom how many others both end with
local function common_ends(old, new)
  local most, top, bottom = math.min(#old, #new), 0, 0
  while top < most and old[top + 1] == new[top + 1] do
    top = top + 1
  end
  while top + bottom < most and old[#old - bottom] == new[#new - bottom] do
    bottom = bottom + 1
  end
  return top, bottom
end

---Writes a draft through the usual tool, as the fewest whole lines that occur once.
---@param draft guided.Draft
---@return string # the tool's result, without the linter's findings
local function write(draft)
  local before = drafts.read(draft.path)
  if not before:find("%S") then
    return REPORT:format(dialogue.call("write_file", { path = draft.path, content = draft.text }):match("[^\n]*"))
  end
  local old, new = output.lines(before), output.lines(draft.text)
  local top, bottom = common_ends(old, new)
  local old_text
  repeat
    top, bottom = math.max(top - 1, 0), math.max(bottom - 1, 0)
    old_text = table.concat(old, "\n", top + 1, #old - bottom)
    local at = before:find(old_text, 1, true)
  until top + bottom == 0 or old_text:find("%S") and not before:find(old_text, at + 1, true)
  local edit = { path = draft.path, old_text = old_text, new_text = table.concat(new, "\n", top + 1, #new - bottom) }
  return REPORT:format(dialogue.call("edit_file", edit):match("[^\n]*"))
end

---Makes a change, and takes it back if it breaks a check.
---@param change fun(): string
---@return string? report
---@return string? broken
function drafts.try_in_place(change)
  local digests = {}
  for _, pending in ipairs(space.checkpoint.pending()) do
    digests[pending.path] = pending.digest
  end
  local report = change()
  local broken = verify.turn().broken
  for _, pending in ipairs(broken and space.checkpoint.pending() or {}) do
    if digests[pending.path] ~= pending.digest and not pending.path:find("/$") then
      dialogue.call("undo_edit", { path = pending.path })
    end
  end
  return not broken and report or nil, broken
end

---Writes a draft if it breaks none of the project's checks.
---@param draft guided.Draft
---@return string? report
---@return string? broken
local function submit(draft)
  local verdict = verify.draft({ [draft.path] = draft.text })
  if verdict and verdict.broken then
    return nil, verdict.broken
  elseif verdict then
    return write(draft)
  end
  return drafts.try_in_place(function()
    return write(draft)
  end)
end

---@param objection? fun(draft: guided.Draft): string? asked before the project's checks
---@return guided.Judge
function drafts.judge(objection)
  local tried = {}
  return function(draft)
    local problem = flaw(draft, tried) or objection and objection(draft --[[@as guided.Draft]])
    if problem then
      return nil, problem
    end
    return submit(draft --[[@as guided.Draft]])
  end
end

return drafts
