-- Answers a question. What can be found out by running is run, where it can change nothing.

local context = require("space.guided.context")
local locate = require("space.code.locate")
local output = require("space.output")
local project = require("space.project")

local MAX_PROBES = 2
local PROBE_SECONDS = 20
local SHOWN_BYTES = 2000
local SUBJECTS = "What is it about?\n"
  .. "result: what the code gives for an input that I name\n"
  .. "design: how, where or why the code does something\n"
  .. "files: counting or listing files, lines or commits"

---@param language string
---@param code string
---@return space.ProcessResult
local function run_program(language, code)
  if language == "python" then
    local options = { copy = { ["_space_probe.py"] = code }, env = { PYTHONPATH = "src" }, timeout = PROBE_SECONDS }
    return space.process.run({ project.python(), "_space_probe.py" }, options)
  end
  -- Node would print what is nested deep as [Object].
  local copy =
    { ["_space_probe.js"] = code, ["_space_depth.cjs"] = 'require("util").inspect.defaultOptions.depth = 99' }
  local argv = { "node", "-r", "./_space_depth.cjs", "_space_probe.js" }
  return space.process.run(argv, { copy = copy, timeout = PROBE_SECONDS })
end

---Has the model write a command or a program that prints the answer, and runs it.
---@param talk guided.Dialogue
---@param language string
---@param start string
---@return string? evidence the code and what it printed, as Markdown
local function probe(talk, language, start)
  local order = language == "bash"
      and "Write one shell command that prints just the answer. It runs in the project's root."
    or "Write a very short program that calls the project's code with my input, and prints the whole result."
  local prompt = talk:restated() .. order
  for attempt = 1, MAX_PROBES do
    local opening = ("```%s\n%s"):format(language, start)
    local code = talk:code({ prompt = prompt, opening = opening, max_tokens = 200, attempt = attempt })
    local result
    if code and language == "bash" then
      result = space.process.run(code, { read_only = true, timeout = PROBE_SECONDS, ask = talk.job.interactive })
    elseif code then
      result = run_program(language, code)
    end
    if result and result.code == 0 and result.stdout:find("%S") then
      return ("```%s\n%s\n```\nprints\n```\n%s\n```"):format(language, code, context.quote(output.ending(result, 11)))
    elseif result then
      prompt = ("%s\nYour last one printed no answer:\n%s"):format(prompt, output.ending(result, 3))
    end
  end
end

---@param talk guided.Dialogue
return function(talk)
  local ranked = locate.pick(context.rank(talk), math.maxinteger)
  local language, import = context.import(ranked[1])
  local about = talk:choose(talk:restated() .. SUBJECTS, "about", { "result", "design", "files" })
  -- The model prefers reading, and is then often wrong. A number or a quotation is likely an input.
  local has_input = about == "result" or talk.prompt:find("%f[%w_]%d") or talk.prompt:find("%f[%w'\"]['\"]")
  local evidence
  if about == "files" then
    evidence = probe(talk, "bash", "")
  elseif has_input and language and context.may_run_code(talk) then
    evidence =
      probe(talk, language, import .. (language == "python" and "\n#" or "\n//") .. " The call from the question:\n")
  end
  local shown = evidence and evidence .. "\n" or context.show(context.best(ranked, 3, SHOWN_BYTES))
  if evidence then
    space.session.show(evidence .. "\n\n")
  end
  talk:say(shown .. talk:restated() .. "Now answer my question in plain words, briefly.")
end
