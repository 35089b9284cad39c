-- What the command tools share: starting a command, and wording its result for a model.

local output = require("space.output")

local shell = {}

shell.START_SECONDS = 10

local KEPT_BYTES = 1000000
local UNKEPT_BYTES = 32000
local LEFT_RUNNING = "What it left in the background ended with it. To keep a program running, give it to "
  .. "start_command, without `&`."
local CLOSED = "Only commands reach its port %d. %s"

---@param word string
---@return string # what bash reads as that one word
function shell.quote(word)
  return word:find("[^%w@=+./_-]") and "'" .. word:gsub("'", "'\\''") .. "'" or word
end

---The bytes of each stream to return. A conversation keeps a long result for read_result, and shows the model its two
---ends. Any other caller gets all of the result at once.
---@return integer
function shell.limit()
  return output.result_bytes() > 0 and KEPT_BYTES or UNKEPT_BYTES
end

---The two streams, kept apart, then `status` and what the sandbox has to say.
---@param result space.ProcessResult
---@param status? string
---@return string
function shell.describe(result, status)
  local parts = {}
  local stdout, stderr = output.plain(result.stdout), output.plain(result.stderr)
  if stdout ~= "" then
    parts[#parts + 1] = stdout
  end
  if stderr ~= "" then
    parts[#parts + 1] = "[stderr]\n" .. stderr
  end
  if status then
    parts[#parts + 1] = "[" .. status .. "]"
  end
  if result.blocked then
    table.insert(parts, result.blocked)
  end
  if result.left_running then
    parts[#parts + 1] = LEFT_RUNNING
  end
  return #parts > 0 and table.concat(parts, "\n") or "[exit status 0, no output]"
end

---A background command's news, as a tool's result: a failure if the command has failed.
---@param id integer
---@param result space.ProcessResult
---@return string? text
---@return string? failure
function shell.background(id, result)
  if not result.code then
    local lines = { shell.describe(result, ("command %d is running"):format(id)) }
    for _, port in ipairs(space.process.ports(id)) do
      lines[#lines + 1] = port.url and ("The user reaches its port %d at %s"):format(port.port, port.url)
        or CLOSED:format(port.port, port.problem or "Opening it with open_port needs the user's approval.")
    end
    return table.concat(lines, "\n")
  end
  local text = shell.describe(result, ("command %d ended with exit status %d"):format(id, result.code))
  if result.code ~= 0 then
    return nil, text
  end
  return text
end

---Starts a command in the background, and waits until it listens on a port or ends.
---@param args { command: string, cwd?: string, wait?: number, network?: boolean }
---@return string? text
---@return string? failure
function shell.start(args)
  local options = { cwd = args.cwd, network = args.network or nil, max_output = shell.limit(), serve = true }
  local id = space.process.start(args.command, options)
  space.process.ports(id, args.wait or shell.START_SECONDS)
  return shell.background(id, space.process.read(id))
end

---The last output of each server that has ended since the model heard of it.
---@return string # empty, or lines to add to a result
function shell.ended_servers()
  local news = ""
  for _, job in ipairs(space.process.list()) do
    if job.died then
      local last = output.ending(space.process.read(job.id), 10)
      news = ("%s\n[background command %d ended with exit status %d]\n%s"):format(news, job.id, job.code, last)
    end
  end
  return (news:gsub("\n$", ""))
end

---The background command that a call without an `id` means: the newest that runs, else the newest.
---@return integer
function shell.latest()
  local commands = space.process.list()
  for index = #commands, 1, -1 do
    if not commands[index].code then
      return commands[index].id
    end
  end
  return #commands
end

return shell
