-- Changes one region. The project's checks judge each draft, and the next is asked for with what they found.

local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")
local drafts = require("space.guided.drafts")
local rewrite = require("space.guided.rewrite")

local MAX_REGIONS, SHOWN_BYTES, PLACES = 3, 1800, 2
local ROLES = { "new function", "new test", "new class", "parameter", "option", "value", "better name for old code" }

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
  local report, problem = rewrite.regions({ talk = talk, judge = drafts.counting_judge(talk) }, regions, PLACES)
  if not report then
    dialogue.give_up("no draft passed the checks, so none was kept. The last: " .. problem)
  end
  -- A model tends to declare a parameter and stop, which breaks no test.
  local lines = name and (role == "parameter" or role == "option") and space.fs.search(name).matches
  if lines and not lines[2] and not (lines[1] and (require("space.languages").of(lines[1].path) or {}).data) then
    talk.count.logic = math.huge
  end
  return report --[[@as string]]
end
