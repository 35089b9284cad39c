-- Answers a question. What can be found out by running is run, where it can change nothing.

local context = require("space.guided.context")
local locate = require("space.code.locate")
local oracle = require("space.code.oracle")
local output = require("space.output")

local MAX_PROBES = 2
local PROBE_SECONDS = 20
local SHOWN_BYTES = 2000
local COMMAND = "Write one shell command that prints just the answer. It runs in the project's root."
local PROGRAM = "Write a very short program that calls the project's code with my input, and prints the whole result."
local SUBJECTS = "What is it about?\n"
  .. "result: what the code gives for an input that I name\n"
  .. "design: how, where or why the code does something\n"
  .. "files: counting or listing files, lines or commits"

---Has the model write a command or a program that prints the answer, runs it, and shows the user both.
---@param talk guided.Dialogue
---@param language "bash"|"python"|"javascript"
---@param prompt string
---@param opening string
---@return string? evidence the code and what it printed, as Markdown
local function probe(talk, language, prompt, opening)
  for attempt = 1, MAX_PROBES do
    local code = talk:code({ prompt = prompt, opening = opening, max_tokens = 200, attempt = attempt })
    local _, printed, kind = false, "", "broken"
    if code and language == "bash" then
      local result = space.process.run(code, { read_only = true, timeout = PROBE_SECONDS, ask = talk.job.interactive })
      printed, kind = output.ending(result, 11), result.code == 0 and result.stdout:find("%S") and "passed" or kind
    elseif code then
      -- An exception that the project raises is a result too.
      _, printed, kind = oracle.of_script(language --[[@as "python"]], code):run()
    end
    if kind ~= "broken" and printed:find("%S") then
      local evidence = ("```%s\n%s\n```\nprints\n```\n%s\n```\n"):format(language, code, context.quote(printed))
      space.session.show(evidence .. "\n")
      return evidence
    end
    prompt = ("%s\nYour last one printed no answer:\n%s"):format(prompt, context.quote(printed))
  end
end

---@param talk guided.Dialogue
return function(talk)
  local ranked = locate.strong(context.rank(talk))
  local about = talk:choose(talk:restated() .. SUBJECTS, "about", { "result", "design", "files" })
  -- The model prefers reading, and is then often wrong. A number or a quotation is likely an input.
  local has_input = about == "result" or talk.prompt:find("%f[%w_]%d") or talk.prompt:find("%f[%w'\"]['\"]")
  local evidence
  if about == "files" then
    evidence = probe(talk, "bash", talk:restated() .. COMMAND, "```bash\n")
  elseif has_input and context.may_run_code(talk) then
    local language, opening = require("space.guided.script")(talk.prompt, ranked[1], "question")
    evidence = language and probe(talk, language, talk:restated() .. PROGRAM, opening)
  end
  local shown = evidence or context.show(context.best(ranked, 3, SHOWN_BYTES))
  talk:say(shown .. talk:restated() .. "Now answer my question briefly, in plain words and not in JSON.")
end
