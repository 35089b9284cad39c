-- Runs the tests, or one shell command: the user's own, or else the model's.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local output = require("space.output")
local words = require("space.guided.words")

local MAX_FILES_SHOWN = 15

---@param asked guided.Request
---@return string?, string?
return function(asked)
  local command = asked.text:match("[Rr]un:? +`([^`]+)`")
  if not command and words.find(asked.prose, "tests|test suite") then
    return change.call("run_tests")
  end
  local listing = output.first(asked.files[1] and asked.files or asked.paths, MAX_FILES_SHOWN)
  local prompt = ("Files:\n%s\n\n%s\n\nWrite one bash command that does this, in a code block."):format(
    listing,
    asked.text
  )
  command = command or ask.code(asked, { prompt = prompt, attempt = 1, max_tokens = 150 })
  if not command then
    return nil, "The model wrote no command. Give it in backticks: run `COMMAND`."
  end
  command = output.trim(command):gsub("^%$ ", "")
  return ("Ran `%s`:\n%s"):format(command, ask.block("", change.call("run_command", { command = command })))
end
