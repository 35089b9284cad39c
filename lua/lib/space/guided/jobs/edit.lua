-- Changes one region. The project's checks judge each draft, and the next is asked for with what they found.

local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")
local drafts = require("space.guided.drafts")
local rewrite = require("space.guided.rewrite")

local MAX_REGIONS = 3
local SHOWN_BYTES = 1800
local PLACES = 2

---Whether the request is for a definition that the project lacks. The model tends to take that for an edit.
---@param talk guided.Dialogue
---@return boolean
local function is_for_new_code(talk)
  for _, word in ipairs(context.words(talk)) do
    local is_identifier = word:find("^[%a_][%w_]*$") and (word:find("_") or word:find("%l%u"))
    if is_identifier and talk.prompt:find(word, 1, true) and space.fs.search(word, { limit = 1 }).total == 0 then
      local choices = { "function", "test", "class", "parameter", "option", "value" }
      local question = ("%sWhat is %s there: a %s?"):format(talk:restated(), word, table.concat(choices, ", "))
      local kind = talk:choose(question, "answer", choices)
      return kind == "function" or kind == "test" or kind == "class"
    end
  end
  return false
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
  if not ranked and is_for_new_code(talk) then
    return require("space.guided.jobs.new")(talk)
  end
  local regions = context.best(ranked or candidates(talk), MAX_REGIONS, SHOWN_BYTES)
  if not regions[1] then
    dialogue.give_up("nothing in the project matches the request; name the file or the function")
  end
  local report, problem = rewrite.regions({ talk = talk, judge = drafts.judge() }, regions, PLACES)
  if not report then
    dialogue.give_up("no draft passed the checks, so none was kept. The last: " .. problem)
  end
  return report --[[@as string]]
end
