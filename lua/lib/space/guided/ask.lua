-- The questions that are put to the model. Each is fresh and short, since reading it is the main cost.

local output = require("space.output")

local ask = {}

ask.SYSTEM = "You are an expert programmer."

local MAX_GUIDANCE_BYTES = 600
local MAX_ATTACHED_BYTES = 2400
local TEMPERATURES = { 0, 0.5, 0.7, 0.9 }

---@param attempt? integer
---@return table
local function sampling(attempt)
  return { temperature = TEMPERATURES[math.min(attempt or 1, #TEMPERATURES)] }
end

---@param job space.Job
---@param tone? string
---@return string
local function system(job, tone)
  local parts = { ask.SYSTEM }
  for _, text in ipairs({ job.instructions, job.notes, tone }) do
    parts[#parts + 1] = text ~= "" and output.head(output.trim(text), MAX_GUIDANCE_BYTES) or nil
  end
  return table.concat(parts, "\n")
end

---What the longest of the questions start with, for the server to read ahead.
---@param job space.Job
---@return space.Message[]
function ask.first_messages(job)
  return { { role = "system", content = system(job, job.personality) }, { role = "user", content = "" } }
end

---What was attached, apart from the project's files, which are read by region.
---@param asked guided.Request
---@return string
function ask.attached(asked)
  local text = ""
  for _, attachment in ipairs(asked.job.attachments) do
    local ok, info = pcall(space.fs.info, attachment.label)
    if not (attachment.is_file and ok and info and not info.secret) then
      local head = output.head(attachment.text, MAX_ATTACHED_BYTES)
      text = ("%s%s:\n%s\n\n"):format(text, attachment.label, head .. (#head < #attachment.text and "\n[cut]" or ""))
    end
  end
  return text
end

---@param path string
---@param text string
---@return string
function ask.block(path, text)
  local names = {
    py = "python",
    js = "javascript",
    mjs = "javascript",
    cjs = "javascript",
    ts = "typescript",
    rs = "rust",
    sh = "bash",
  }
  local extension = path:match("%.(%w+)$") or ""
  return ("```%s\n%s\n```"):format(names[extension] or extension, (text:gsub("\n+$", "")))
end

---The first fenced block, once it is closed. One that names a language opens a block inside it.
---@param reply string
---@return string?
local function fenced(reply)
  local lines, depth = {}, 0
  for line in (reply .. "\n"):gmatch("(.-)\r?\n") do
    local label = line:match("^%s*```+%s*(%S*)")
    if label and depth == 1 and label == "" then
      return table.concat(lines, "\n") .. "\n"
    end
    lines[#lines + 1] = depth > 0 and line or nil
    depth = depth + (not label and 0 or (depth == 0 or label ~= "") and 1 or -1)
  end
end

---@class guided.CodeQuestion
---@field prompt string
---@field attempt integer later ones are sampled warmer
---@field max_tokens integer
---@field opening? string how the code should start
---@field preface? string words to put in the model's mouth before that
---@field path? string of the file that it is for
---@field enough? fun(code: string): boolean sees the whole lines so far

---@param asked guided.Request
---@param question guided.CodeQuestion
---@return string? code nil where the reply was cut short or empty
function ask.code(asked, question)
  local early
  local opening = question.opening
    and (question.preface or "") .. ask.block(question.path or "", ""):match("^.-\n") .. question.opening
  local reply, details = space.model.ask({
    system = system(asked.job),
    prompt = ask.attached(asked) .. question.prompt,
    max_tokens = question.max_tokens,
    opening = opening,
    options = sampling(question.attempt),
    enough = function(text)
      local code = question.enough and text:match("```[^\n]*\n(.*\n)")
      early = code and question.enough(code) and code or nil
      -- Only a whole line tells a closing fence from one that opens a block inside.
      return early ~= nil or fenced(text:match("^.*\n") or "") ~= nil
    end,
  })
  local code = fenced(reply) or early or not details.cut and (reply:match("```[^\n]*\n(.*)") or reply)
  return code and code:find("%S") and code:gsub("^%s*\n", ""):gsub("%s+$", "") .. "\n" or nil
end

---@param prompt string
---@param fields space.Parameter[]|table
---@param attempt? integer
---@return table # empty where the reply doesn't fit
function ask.fields(prompt, fields, attempt)
  local question =
    { system = ask.SYSTEM, prompt = prompt, schema = fields, max_tokens = 300, options = sampling(attempt) }
  return space.model.ask(question) or {}
end

---@param prompt string
---@param choices string[]
---@return string?
function ask.choice(prompt, choices)
  return ask.fields(prompt, { { name = "answer", type = "string", enum = choices } }).answer
end

---Streams an answer to the user.
---@param asked guided.Request
---@param prompt string
---@param earlier? space.Message[]
---@return string
function ask.aloud(asked, prompt, earlier)
  return (
    space.model.ask({
      system = system(asked.job, asked.job.personality),
      messages = earlier,
      prompt = ask.attached(asked) .. prompt,
      max_tokens = 400,
      show = true,
    })
  )
end

return ask
