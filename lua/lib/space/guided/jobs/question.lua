-- Answers a question. What can be found out by running is run, where it can change nothing.

local context = require("space.guided.context")
local locate = require("space.code.locate")
local output = require("space.output")

local PROBE_SECONDS, SHOWN_BYTES = 20, 2000
local COMMAND = "Write one shell command that prints just the answer. It runs in the project's root."
local SUBJECTS = "What is it about?\n"
  .. "result: what the code gives for an input that I name\n"
  .. "design: how, where or why the code does something\n"
  .. "files: counting or listing files, lines or commits"

---@param talk guided.Dialogue
return function(talk)
  local ranked = locate.strong(context.rank(talk))
  local about = talk:choose(talk:restated() .. SUBJECTS, "about", { "result", "design", "files" })
  -- The model prefers reading, and is then often wrong. A number or a quotation is likely an input.
  local has_input = about == "result" or talk.prompt:find("%f[%w_]%d") or talk.prompt:find("%f[%w'\"]['\"]")
  local run, printed
  if about == "files" then
    local code = talk:code({ prompt = talk:restated() .. COMMAND, opening = "```bash\n", max_tokens = 200 })
    local options = { read_only = true, timeout = PROBE_SECONDS, ask = talk.job.interactive }
    local result = code and space.process.run(code, options)
    if result and result.code == 0 and result.stdout:find("%S") then
      run, printed = { language = "bash", script = code }, output.ending(result, 11)
    end
  elseif has_input and context.may_run_code(talk) then
    run, printed = require("space.guided.script")(talk, ranked[1], "question")
  end
  local shown = run and context.evidence(run, printed) .. "\n" or context.show(context.best(ranked, 3, SHOWN_BYTES))
  if run then
    space.session.show(shown .. "\n")
  end
  talk:say(shown .. talk:restated() .. "Now answer my question briefly, in plain words and not in JSON.")
end
