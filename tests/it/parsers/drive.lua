-- A tool that runs one of the Lua parsers over many inputs, which spares a process for each.

local hunks = require("space.edit.hunks")
local output = require("space.output")
local patch = require("space.patch")
local replace = require("space.edit.replace")

local parsers = {}

function parsers.patch(input)
  return hunks.apply("f", input.text, patch.parse(input.patch)[1].hunks)
end

function parsers.replace(input)
  local replaced, problem = replace("f", input.text, input.old, input.new, input.all)
  return replaced and replaced.text or error(problem, 0)
end

function parsers.provider(input)
  local function stream()
    local sent = 0
    local function messages()
      sent = sent + 1
      return input.events[sent]
    end
    return { status = 200, url = "/", headers = {}, messages = messages }
  end
  rawset(space, "http", { stream = stream })
  local heard = { text = "", thinking = "", calls = space.json.array(), done = false }
  local request = { model = "m", messages = { { role = "user", content = "Hi" } }, options = {} }
  require("providers." .. input.provider).chat(request, function(piece)
    if piece.type == "call" then
      local arguments = piece.arguments
      local is_json, decoded = pcall(space.json.decode, arguments)
      table.insert(heard.calls, { piece.name, is_json and decoded or arguments })
    elseif piece.type == "done" then
      heard.done = true
    else
      heard[piece.type] = heard[piece.type] .. piece.text
    end
  end)
  return heard
end

function parsers.test_log(input)
  return require("space.testing." .. input.framework).command("").parse(output.lines(input.log)) or false
end

return {
  description = "Run a parser over many inputs.",
  risk = "shell",
  timeout = 600,
  parameters = { { name = "parser", type = "string" }, { name = "inputs", type = "string" } },
  run = function(args)
    local results = space.json.array()
    for index, input in ipairs(space.json.decode(args.inputs)) do
      local ok, result = pcall(parsers[args.parser], input)
      -- A refusal is worded for the model. A fault of the parser's own names its line.
      local kind = ok and "read" or tostring(result):find("%.lua:%d+:") and "fault" or "refused"
      if not ok then
        result = tostring(result)
      end
      results[index] = { [kind] = result }
    end
    return results
  end,
}
