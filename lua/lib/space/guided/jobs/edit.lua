-- Changes one region. The project's checks judge each draft, and the next is asked for with what they found.

local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")
local drafts = require("space.guided.drafts")
local rewrite = require("space.guided.rewrite")

local MAX_REGIONS, SHOWN_BYTES, PLACES, MAX_TRUSTED_LINES = 3, 1800, 2, 2
local ROLES = { "new function", "new test", "new class", "parameter", "option", "value", "better name for old code" }

---@param path string
---@return boolean
local function is_code(path)
  return not (require("space.languages").of(path) or { data = true }).data
end

---The first name in the request that the project's code lacks, and what the model takes it for.
---@param talk guided.Dialogue
---@return string? name
---@return string? role
local function new_name(talk)
  local identifiers = require("space.code.terms").query(talk.prompt).identifiers
  for _, word in ipairs(context.words(talk)) do
    if identifiers[word] and space.fs.search("\\b" .. word .. "\\b", { limit = 1 }).total == 0 then
      local question = ("%sWhat is %s there: a %s?"):format(talk:restated(), word, table.concat(ROLES, ", "))
      return word, talk:choose(question, "answer", ROLES)
    end
  end
end

---@param talk guided.Dialogue
---@return space.Region[] # only those of the files that the request names, if it names some
local function candidates(talk)
  local named = {}
  for _, path in ipairs(context.named_files(talk)) do
    local ranked = require("space.code.locate").rank(talk.request, { path = path })
    local own = ranked[1] and ranked or require("space.code.regions").of(path)
    table.move(own, 1, MAX_REGIONS, #named + 1, named)
  end
  return named[1] and named or context.rank(talk)
end

---@param talk guided.Dialogue
---@param ranked? space.Region[]
---@return string
return function(talk, ranked)
  local name, role = table.unpack(ranked and {} or { new_name(talk) })
  if role == "new function" or role == "new test" or role == "new class" then
    return require("space.guided.jobs.new")(talk)
  elseif role == "better name for old code" then
    return require("space.guided.jobs.refactor")(talk)
  end
  local regions = context.best(ranked or candidates(talk), MAX_REGIONS, SHOWN_BYTES)
  if not regions[1] then
    dialogue.give_up("nothing in the project matches the request; name the file or the function")
  end
  local statements = 0
  local judge = drafts.judge(function(draft)
    local before, after = drafts.read(draft.path):gsub('""".-"""', ""), draft.text:gsub('""".-"""', "")
    statements = is_code(draft.path) and select(2, space.fs.diff("", before, after):gsub("\n%+[^\n]*[(=:]", "")) or 0
  end)
  local report, problem = rewrite.regions({ talk = talk, judge = judge }, regions, PLACES)
  if not report then
    dialogue.give_up("no draft passed the checks, so none was kept. The last: " .. problem)
  end
  -- A model tends to declare a parameter and stop, or to write logic that is wrong. Neither breaks a test.
  local lines = name and (role == "parameter" or role == "option") and space.fs.search(name).matches
  local is_unused = lines and not lines[2] and (not lines[1] or is_code(lines[1].path))
  local is_untested = statements > MAX_TRUSTED_LINES and not ranked and not require("space.code.verify").turn().fixed[1]
  if is_unused or is_untested then
    space.notice(report --[[@as string]])
    local doubt = is_unused and ("nothing seems to use %s yet"):format(name) or "no test shows that the new logic works"
    dialogue.give_up(doubt .. ". Check the change, or take it back with `space undo`")
  end
  return report --[[@as string]]
end
