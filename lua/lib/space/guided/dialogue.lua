-- The questions that are put to the model. All start with the same messages, so the server reads those once.

local lists = require("space.lists")
local output = require("space.output")
local results = require("space.agent.results")

local dialogue = {}

local MAX_GUIDANCE_BYTES, MAX_ATTACHED_BYTES, MAX_EARLIER_BYTES = 2000, 2400, 400
local MAX_ANSWER_TOKENS, MAX_TOOLS = 400, 16
local TEMPERATURES = { 0, 0.5, 0.8 }
local SYSTEM = "You are an expert programmer, at work in the user's project. First name the kind of the user's request:"
-- Each has a description and examples, without which a 3B model sorts a third of all requests wrongly.
-- Each but `steps` and `chat` has a file in jobs/.
-- stylua: ignore
local KINDS = {
  { "question", "wants only information, and no change",
    "What does this return for None?", "Wie viele Module gibt es?", "For the docs: which error does load('') raise?" },
  { "bug", "reports wrong behaviour, a crash or failing tests",
    "area(2) gives 5 and not 4, why?", "Le tri plante avec une liste vide", "pad('7', 3) is '07'. a zero gets lost?!" },
  { "edit", "wants existing code, settings or text changed",
    "Give save() an optional force argument", "Raise the size limit to 20" },
  { "new", "wants a new function, class, test or file",
    "Add a function that reverses a list", "Write a test for login" },
  { "release", "wants the project's version number raised, perhaps with an entry in the changelog",
    "Set the version to 3.0.1 in all files", "Passe en 1.4.2, et ajoute \"Tri corrigé\" au changelog" },
  { "refactor", "wants a definition renamed, moved or removed", "Rename Foo to Bar", "Move helper() into util.js" },
  { "discard", "wants the uncommitted changes to one file thrown away", "Put a.py back as it was last committed" },
  { "launch", "wants an app or a server running", "Lance le serveur", "Bring up the API on port 4000" },
  { "shell", "wants git used, files deleted or a command run", "Tag this as v2", "Remove the temp files", "Run tests" },
  { "steps", "lists separate tasks", "Update the README, set the year in LICENSE, and add a logo" },
  { "chat", "only greets or thanks", "Hello" },
}
local REPLY, ECHO = '{"kind": "%s"}', '^%s*{%s*"kind"'

---@class guided.Dialogue
---@field job space.Job
---@field prompt string
---@field request string the prompt with its attachments
---@field preamble space.Message[] how each question starts, whatever the request
---@field messages space.Message[] what follows that: the earlier exchange, the request and its kind
---@field tools space.ToolSummary[] that the model may choose in place of a job
---@field count { requests: integer, logic: number } shared by the steps of a plan
---@field whole? string for a step of a plan, the prompt that the plan is for
local Dialogue = {}
Dialogue.__index = Dialogue

---Ends the turn as unfinished.
---@param why string|space.Stop
---@return nil
function dialogue.give_up(why)
  error(type(why) == "table" and why or { kind = "unfinished", message = "Unfinished: " .. why .. "." }, 0)
end

---Calls a tool, and gives up if it fails.
---@param name string
---@param arguments table
---@return string
function dialogue.call(name, arguments)
  local result, failure = space.tools.call(name, arguments)
  return result or dialogue.give_up((tostring(failure):gsub("%.$", ""))) --[[@as string]]
end

---@param path string
---@return string # the first line of a fenced block for that file
function dialogue.fence(path)
  local language = require("space.languages").of(path)
  -- Prose may hold blocks of its own.
  return language and "```" .. language.name .. "\n" or "````\n"
end

---The first fenced block, once it is closed. A fence that names a language opens a block inside it.
---@param reply string
---@return string?
local function fenced(reply)
  local lines, depth = {}, 0
  for line in reply:gmatch("([^\n]*)\n") do
    local ticks, label = line:match("^%s*(```+)%s*(%S*)")
    if ticks and label == "" and (depth == 1 or #ticks > 3 and depth > 0) then
      return table.concat(lines, "\n")
    elseif depth > 0 then
      table.insert(lines, line)
    end
    if ticks then
      depth = depth + ((depth == 0 or label ~= "") and 1 or -1)
    end
  end
end

---@param question space.model.Question
---@param attempt? integer later ones are sampled warmer
---@return any reply
---@return { cut: boolean, text: string }
function Dialogue:ask(question, attempt)
  self.count.requests = self.count.requests + 1
  if self.count.requests > self.job.max_steps then
    local message = ("Stopped after %d steps. Ask it to go on, or raise --max-steps."):format(self.job.max_steps)
    dialogue.give_up({ kind = "limit", message = message })
  end
  question.messages = table.move(self.messages, 1, #self.messages, #self.preamble + 1, { table.unpack(self.preamble) })
  question.options = { temperature = TEMPERATURES[math.min(attempt or 1, #TEMPERATURES)] }
  return space.model.ask(question)
end

---@param prompt? string
---@param fields space.Parameter[]|table
---@param attempt? integer
---@return table? # nil where the reply doesn't fit
function Dialogue:fields(prompt, fields, attempt)
  return (self:ask({ prompt = prompt, schema = fields, max_tokens = 400 }, attempt))
end

---@param prompt? string
---@param field string
---@param choices string[]
---@param attempt? integer
---@return string?
function Dialogue:choose(prompt, field, choices, attempt)
  if not choices[2] then
    return choices[1]
  end
  return (self:fields(prompt, { { name = field, enum = choices } }, attempt) or {})[field]
end

---@class guided.CodeQuestion
---@field prompt string
---@field opening string how the reply should start. A model is held to it only where its server allows
---@field max_tokens integer
---@field attempt? integer
---@field enough? string a pattern for a reply that need not go on

---@param question guided.CodeQuestion
---@return string? code nil where the reply was cut short or holds none
function Dialogue:code(question)
  local plea = space.model.info().opening and "" or "\nStart your reply with:\n" .. question.opening
  local reply, details = self:ask({
    prompt = question.prompt .. plea,
    opening = question.opening,
    max_tokens = question.max_tokens,
    enough = function(text)
      return fenced(text) ~= nil or question.enough ~= nil and text:find(question.enough) ~= nil
    end,
  }, question.attempt)
  local code = fenced(reply .. "\n") or not details.cut and reply:match("```[^\n]*\n(.*)")
  return code and code:find("%S") and code:gsub("\r\n", "\n"):gsub("^%s*\n", ""):gsub("%s+$", "") or nil
end

---@return string # the request, for the end of a question
function Dialogue:restated()
  -- A model drops details when it writes a plan.
  local step = self.whole and ("Do only this part of it: %s\n"):format(self.prompt) or ""
  return ("My request: %s\n%s"):format(results.cut(self.whole or self.prompt, MAX_EARLIER_BYTES), step)
end

---Streams an answer to the user.
---@param prompt string
function Dialogue:say(prompt)
  local think = space.session.state().think
  local question = { prompt = prompt, max_tokens = not think and MAX_ANSWER_TOKENS or nil, think = think, show = true }
  local text, details = self:ask(question)
  if text:find(ECHO) then
    -- A small model may go on sorting requests, so it is asked again without the examples.
    space.session.retry("the model named a kind of job in place of an answer")
    self.preamble, self.messages[#self.messages] = { self.preamble[1] }, nil
    text, details = self:ask(question)
  end
  if not text:find("%S") or text:find(ECHO) then
    dialogue.give_up("the model gave no answer")
  elseif details.cut then
    space.notice("The answer was cut off. --workflow agent allows longer ones.")
  end
end

---Has the model name the kind of the request, or a tool that does it.
---@return string?
function Dialogue:kind()
  local names = lists.map(lists.extend(lists.slice(KINDS, 1, #KINDS), self.tools), function(kind)
    return kind.name or kind[1]
  end)
  -- A step has no steps, and one such as "leave the rest alone" is no note for later conversations.
  names = lists.filter(names, function(name)
    return not (self.whole and (name == "steps" or name == "remember"))
  end)
  local kind = self:choose(nil, "kind", names)
  table.insert(self.messages, { role = "assistant", content = REPLY:format(kind) })
  return kind
end

---A dialogue about one step of a plan.
---@param step string
---@return guided.Dialogue
function Dialogue:for_step(step)
  local part = { prompt = step, request = step, messages = { { role = "user", content = step } }, whole = self.prompt }
  return setmetatable(part, { __index = self })
end

---The user's own tools, those that the request names, and the one that keeps a note.
---@param job space.Job
---@return space.ToolSummary[]
local function tools_on_offer(job)
  local tools = { space.tools.find("remember") }
  for _, tool in ipairs((space.tools.shown())) do
    local is_named = tool.name:find("_") and job.prompt:find(tool.name, 1, true)
    if is_named or tool.source ~= "built-in" and tool.name ~= "remember" then
      table.insert(tools, is_named and 1 or #tools + 1, tool)
    end
  end
  if #tools > MAX_TOOLS and job.prompt ~= "" then
    space.notice(("guided offers the model %d tools. Name any other that you want used."):format(MAX_TOOLS))
  end
  return table.move(tools, 1, MAX_TOOLS, 1, {})
end

---@param label string
---@param text string
---@param bytes integer
---@return string
local function fit(label, text, bytes)
  if #text > bytes then
    space.notice(("guided shows the model only the start and the end of %s."):format(label))
  end
  return results.cut(output.trim(text), bytes)
end

---The prompt before this one and its answer, which a follow-up refers to.
---@param job space.Job has no prompt in a warm-up
---@return space.Message[]
local function earlier_exchange(job)
  local exchange, prompt, answer = {}, nil, nil
  local messages = space.session.messages()
  if job.prompt == "" then
    table.insert(messages, { role = "user", content = "", prompt = "" })
  end
  for _, message in ipairs(messages) do
    if message.prompt then
      exchange = answer and { { role = "user", content = prompt }, { role = "assistant", content = answer } }
        or exchange
      prompt, answer = results.cut(message.prompt, MAX_EARLIER_BYTES), nil
    elseif prompt and message.role == "assistant" and message.content ~= "" then
      answer = results.cut(message.content, MAX_EARLIER_BYTES)
    end
  end
  return exchange
end

---@param job space.Job
---@return guided.Dialogue
function dialogue.new(job)
  local tools, lines = tools_on_offer(job), { SYSTEM }
  for _, kind in ipairs(KINDS) do
    table.insert(lines, ("%s: %s"):format(kind[1], kind[2]))
  end
  for _, tool in ipairs(tools) do
    table.insert(lines, ("%s: %s"):format(tool.name, output.clip(tool.description)))
  end
  for _, field in ipairs({ "instructions", "notes", "personality" }) do
    if job[field] ~= "" then
      table.insert(lines, fit("the " .. field, job[field], MAX_GUIDANCE_BYTES))
    end
  end
  local attachments = space.json.array()
  for index, attachment in ipairs(job.attachments) do
    attachments[index] = { label = attachment.label, text = fit(attachment.label, attachment.text, MAX_ATTACHED_BYTES) }
  end
  local preamble, messages = { { role = "system", content = table.concat(lines, "\n") } }, earlier_exchange(job)
  for example = 3, 5 do
    for _, kind in ipairs(KINDS) do
      if kind[example] then
        table.insert(preamble, { role = "user", content = kind[example] })
        table.insert(preamble, { role = "assistant", content = REPLY:format(kind[1]) })
      end
    end
  end
  local request = space.session.render("request", { prompt = job.prompt, attachments = attachments })
  table.insert(messages, { role = "user", content = request })
  local talk = { job = job, prompt = job.prompt, request = request, tools = tools }
  talk.preamble, talk.messages, talk.count = preamble, messages, { requests = 0, logic = 0 }
  return setmetatable(talk, Dialogue)
end

return dialogue
