-- A draft is a file's new text. It is judged in a copy of the project, and written only once it has passed.

local dialogue = require("space.guided.dialogue")
local endings = require("space.endings")
local languages = require("space.languages")
local lists = require("space.lists")
local output = require("space.output")
local project = require("space.project")
local splice = require("space.code.splice")
local verify = require("space.code.verify")

local drafts = { UNCHANGED = "it changed nothing" }

-- Lines that share this much of their words are taken for the same line, changed.
local SAME_LINE, MIN_TELLING_BYTES = 0.5, 12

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
function drafts.similarity(a, b)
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
    local own = drafts.similarity(lines[number], wanted) - math.abs(number - near) / 1000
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
---@return string?
local function definition_in(path, code, name)
  local parsed, outline = pcall(space.code.outline, code, (languages.of(path) or {}).grammar)
  local lines = output.lines(code)
  for _, found in ipairs(parsed and outline or {}) do
    if found.name == name then
      return table.concat(lines, "\n", found.first_line, math.min(found.last_line, #lines))
    end
  end
end

---Puts the model's code in place of the lines of a region that it stands for. A model often writes only a part.
---@param region space.Region
---@param code string
---@return guided.Draft?
function drafts.of_region(region, code)
  local text, name = drafts.read(region.path), not region.partial and (region.name or ""):match("[^.]+$")
  local definition = definition_in(region.path, code, name or "")
  local imports = definition and table.concat(select(2, splice.split_imports(region.path, code)), "\n") or ""
  local old, new = output.lines(text), output.lines(definition or code)
  -- After an excerpt, a model may go on with what it supposes to follow.
  local stop = region.partial and most_similar(new, old[region.last], 1, #new, region.last - region.first + 1)
  if stop and new[stop] == old[region.last] and #output.trim(new[stop]) > MIN_TELLING_BYTES then
    new, code = lists.slice(new, 1, stop), table.concat(new, "\n", 1, stop)
  end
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

---What is wrong with a draft that shows without running it.
---@param draft? guided.Draft
---@param tried table<string, boolean> the texts of the earlier drafts, which this adds to
---@return string?
local function flaw(draft, tried)
  if not draft then
    return "it was not the code that was asked for"
  end
  local key = draft.text:gsub("%s+\n", "\n")
  if key == drafts.read(draft.path):gsub("%s+\n", "\n") or tried[key] then
    return drafts.UNCHANGED
  end
  tried[key] = true
end

---Writes a draft through a tool, so that the gate and the hooks see it.
---@param draft guided.Draft
---@return string? report the first line of the tool's result; as code, or Markdown would eat `__init__`
---@return string? refusal
local function write(draft)
  local patch = space.fs.diff(draft.path, drafts.read(draft.path), draft.text)
  local result, failure, is_denied = space.tools.call("apply_patch", { patch = patch })
  if is_denied then
    dialogue.give_up((tostring(failure):gsub("%.$", "")))
  end
  return result and ("`%s`"):format(result:match("[^\n]*")), failure
end

---Makes a change, and takes it back if it breaks a check.
---@param change fun(): string?, string? gives a report, or why it changed nothing
---@return string? report
---@return string? broken
function drafts.try_in_place(change)
  local digests = {}
  for _, pending in ipairs(space.checkpoint.pending()) do
    digests[pending.path] = pending.digest
  end
  local report, refusal = change()
  local broken = refusal or verify.turn().broken
  for _, pending in ipairs(broken and space.checkpoint.pending() or {}) do
    if digests[pending.path] ~= pending.digest and not pending.path:find("/$") then
      dialogue.call("undo_edit", { path = pending.path })
    end
  end
  return not broken and report or nil, broken
end

---Writes a draft if it breaks none of the project's checks.
---@param objection? fun(draft: guided.Draft): string? asked before those
---@return guided.Judge
function drafts.judge(objection)
  local tried = {}
  return function(draft)
    local problem = flaw(draft, tried) or objection and objection(draft --[[@as guided.Draft]])
    ---@cast draft -nil
    local verdict = not problem and verify.draft({ [draft.path] = draft.text })
    if problem or verdict and verdict.broken then
      return nil, problem or verdict and verdict.broken or nil
    elseif verdict then
      return write(draft)
    end
    return drafts.try_in_place(function()
      return write(draft)
    end)
  end
end

---A judge that also counts the lines of logic that it writes into source files, since those may break no test.
---@param talk guided.Dialogue
---@return guided.Judge
function drafts.counting_judge(talk)
  local judge, DOCSTRING = drafts.judge(), '""".-"""'
  return function(draft)
    local before, report, problem = draft and drafts.read(draft.path), judge(draft)
    if draft and report and before and before ~= "" and require("space.code.locate_files").is_source(draft.path) then
      local diff = space.fs.diff("", before:gsub(DOCSTRING, ""), (draft.text:gsub(DOCSTRING, "")))
      talk.count.logic = talk.count.logic + select(2, diff:gsub("\n%+[ \t]*[^%s/*#][^\n]*[(=:]", ""))
    end
    return report, problem
  end
end

return drafts
