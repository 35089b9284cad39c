-- What the model is shown of the project, and the choices that a request leaves it.

local dialogue = require("space.guided.dialogue")
local lists = require("space.lists")
local locate = require("space.code.locate")
local output = require("space.output")
local project = require("space.project")

local context = {}

local MAX_WORDS = 80
-- Of a longer docstring, only the start is shown.
local MAX_DOCSTRING_BYTES = 160
local MAX_QUOTE_BYTES = 500

---The regions that the request concerns. A follow-up that names nothing concerns those of the prompt before it.
---@param talk guided.Dialogue
---@param failures? space.TestFailure[]
---@return space.Region[]
function context.rank(talk, failures)
  local ranked = locate.rank(talk.request, { failures = failures })
  if #talk.messages > 2 and not locate.strong(ranked)[1] then
    return locate.rank(talk.messages[1].content .. "\n" .. talk.request)
  end
  return ranked
end

---A region as the model sees it, and the way to put back what it doesn't see.
---@param region space.Region
---@return string text
---@return fun(code: string): string restore
function context.view(region)
  local head, docstring, body = region.text:match('^(.-:\n%s*)(r?""".-""")(.*)$')
  if not docstring or #docstring <= MAX_DOCSTRING_BYTES then
    return region.text, tostring
  end
  local paragraph = docstring:match('^r?"""%s*(.-)\n%s*\n') or docstring
  local start_of_it = #paragraph <= MAX_DOCSTRING_BYTES and paragraph or docstring:match('^r?"""%s*([^\n"]*)')
  return ('%s"""%s"""%s'):format(head, start_of_it, body),
    function(code)
      local start, rest = code:match('^(.-:\n%s*)r?""".-"""(.*)$')
      if start then
        return start .. docstring .. rest
      end
      local signature, margin, statements = code:match("^(.-:\n)( *)(.*)$")
      return signature and ("%s%s%s\n%s%s"):format(signature, margin, docstring, margin, statements) or code
    end
end

---@param regions space.Region[]
---@return string
function context.show(regions)
  local parts, paths = {}, {}
  for index, region in ipairs(regions) do
    local fence = dialogue.fence(region.path)
    parts[index] = ("%s:\n%s%s\n%s\n"):format(region.path, fence, context.view(region), fence:match("`+"))
    paths[index] = region.path
  end
  return require("space.instructions").of(paths) .. table.concat(parts)
end

---The first few regions, as far as `bytes` go. The first is always among them.
---@param regions space.Region[]
---@param count integer
---@param bytes integer
---@return space.Region[]
function context.best(regions, count, bytes)
  local kept = {}
  for _, region in ipairs(regions) do
    local size = #context.view(region)
    if not kept[1] or #kept < count and size <= bytes and region.score >= 0.4 * kept[1].score then
      table.insert(kept, region)
      bytes = bytes - size
    end
  end
  return kept
end

---The names and paths in the user's messages. As a schema's choices, they keep the model from inventing one.
---@param talk guided.Dialogue
---@return string[]
function context.words(talk)
  local words = {}
  for index = #talk.messages, 1, -1 do
    local message = talk.messages[index]
    for word in (message.role == "user" and message.content or ""):gmatch("[%w_$\128-\255][%w_$./\128-\255-]*") do
      table.insert(words, (word:gsub("%.+$", "")))
    end
  end
  return lists.slice(lists.filter(lists.distinct(words), utf8.len), 1, MAX_WORDS)
end

---The files that the request names, whether they exist or not.
---@param talk guided.Dialogue
---@return string[]
function context.named_files(talk)
  return lists.map(require("space.agent.claims").paths_in(talk.prompt), function(path)
    local listed, same_name = pcall(space.fs.list, "", { glob = "**/" .. path, limit = 2 })
    return not project.exists(path) and listed and same_name.total == 1 and same_name.paths[1] or path
  end)
end

---Whether code that the model wrote may run in a copy: it needs no question, or somebody is there to be asked.
---@param talk guided.Dialogue
---@return boolean
function context.may_run_code(talk)
  return (talk.job.interactive or talk.job.allow_run) and not space.session.state().planning
end

---@param text string
---@return string # short enough to quote in a question
function context.quote(text)
  return output.head(output.first(output.lines(text), 12), MAX_QUOTE_BYTES)
end

---@param run { language: string, script: string }|space.Oracle
---@param printed string
---@return string # a program and what it prints, as Markdown
function context.evidence(run, printed)
  return ("```%s\n%s\n```\nIt prints:\n```\n%s\n```"):format(run.language, run.script, context.quote(printed))
end

return context
