-- The ways to ask for a draft: as the new side of a line's diff, as the rest of a hidden line, or as a whole region.

local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")
local drafts = require("space.guided.drafts")
local output = require("space.output")
local splice = require("space.code.splice")

local rewrite = {}

local MAX_LINE_BYTES, MAX_LINE_TOKENS = 200, 60
-- A longer region takes long to read and write, and comes back damaged, so only a part of it is used.
local MAX_WHOLE_BYTES, MARGIN, LEAD_LINES = 900, 4, 10

---@class guided.Brief
---@field talk guided.Dialogue
---@field judge guided.Judge
---@field failure? string what a run of the code as it is shows

---The request comes again after the code, since a small model otherwise copies the code back.
---@param brief guided.Brief
---@param regions space.Region[]
---@param order string
---@return string
local function question(brief, regions, order)
  local failure = brief.failure and ("This fails:\n%s\n"):format(context.quote(brief.failure)) or ""
  return context.show(regions) .. failure .. brief.talk:restated() .. order
end

---@param region space.Region
---@param first integer
---@param last integer
---@return space.Region
local function part(region, first, last)
  first, last = math.max(first, region.first), math.min(last, region.last)
  local text = table.concat(output.lines(region.text), "\n", first - region.first + 1, last - region.first + 1)
  return { path = region.path, first = first, last = last, text = text, score = region.score, partial = true }
end

---Starts the reply as the code down to a line, and has the model write that line. A model copies back what it is
---shown, so the question has no code. The next line starts the same way, and the server has read nearly all of it.
---@param brief guided.Brief
---@param region space.Region
---@param line integer
---@param form "diff"|"hidden" as the new side of a diff that takes the line out, or from its first word alone
---@param attempt? integer
---@return string? report
---@return string? problem
function rewrite.line(brief, region, line, form, attempt)
  local lead = context.view(part(region, region.first, line))
  lead = #lead <= MAX_WHOLE_BYTES and lead or part(region, line - LEAD_LINES, line).text
  local above, old = lead:match("^(.-)([^\n]*)$")
  local start, given, stop = dialogue.fence(region.path) .. above, old:match("^%W*[%w_]*"), "\r?\n"
  if form == "diff" then
    start, given, stop = ("```diff\n%s-%s\n+"):format(above:gsub("[^\n]*\n", " %0"), old), "", "\r?\n[^+]"
  end
  local reply = brief.talk:ask({
    prompt = question(brief, {}, "Write the corrected code."),
    opening = start .. given,
    max_tokens = MAX_LINE_TOKENS,
    enough = function(text)
      return text:find(stop, #start + 1) ~= nil
    end,
  }, attempt)
  local code = reply:sub(1, #start) == start and reply:match("^(.-)" .. stop, #start + 1)
  local text = code and splice.replace(drafts.read(region.path), line, line, (code:gsub("\n%+", "\n")))
  return brief.judge(text and { path = region.path, text = text } or nil)
end

---Has the model pick a line. The schema holds it to those that it is shown.
---@param brief guided.Brief
---@param regions space.Region[]
---@param spent table<string, boolean> the lines that were picked before, which this adds to
---@return space.Region?
---@return integer line
local function pick(brief, regions, spent)
  local choices, places = {}, {}
  for _, region in ipairs(regions) do
    local code = context.view(region):gsub('""".-"""', "")
    for index, line in ipairs(output.lines(region.text)) do
      line = output.trim(line)
      local is_code = line:find("%w") and #line < MAX_LINE_BYTES and code:find(line, 1, true)
      -- A model is drawn to the heading of any class.
      local is_lure = region.kind == "class" and index == 1 and region ~= regions[1]
      if is_code and not is_lure and not places[line] and not spent[line] then
        places[line] = { region, region.first + index - 1 }
        table.insert(choices, line)
      end
    end
  end
  local choice = brief.talk:choose(question(brief, regions, "Which line has to change?"), "line", choices)
  spent[choice or ""] = true
  return (places[choice] or {})[1], (places[choice] or {})[2]
end

---Has the model pick a place and write it again: first after a sentence that says what to change, which makes it far
---likelier to change something, and then at once. If that changes nothing, it patches the line that it picked.
---@param brief guided.Brief
---@param regions space.Region[]
---@param places integer how many to try
---@return string? report
---@return string? problem with the last draft
function rewrite.regions(brief, regions, places)
  local spent, problem = {}, nil
  for round = 1, places do
    local whole, line = pick(brief, regions, spent)
    if not whole then
      break
    end
    local region = #context.view(whole) > MAX_WHOLE_BYTES and part(whole, line - MARGIN, line + MARGIN) or whole
    space.status(("Rewriting %s:%d"):format(region.path, region.first))
    local text, restore = context.view(region)
    local tokens = math.floor(#text / 2) + 200
    local prompt = question(brief, { region }, "Say in one sentence what must change, then write the changed code.")
    for way, opening in ipairs({ "The change:", "Here is the changed code:\n" .. dialogue.fence(region.path) }) do
      local report
      if way == 2 and problem == drafts.UNCHANGED and space.model.info().opening then
        report, problem = rewrite.line(brief, whole, line, "diff", round)
      else
        local code =
          brief.talk:code({ prompt = prompt, opening = opening, max_tokens = tokens, attempt = round + way - 1 })
        report, problem = brief.judge(code and drafts.of_region(region, restore(code)))
      end
      if report then
        return report
      end
      prompt = ("%s\nYour last try failed:\n%s"):format(prompt, context.quote(problem or ""))
    end
  end
  return nil, problem or "the model picked no line"
end

return rewrite
