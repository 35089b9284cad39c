-- Runs the programs behind the speech modules. They need the audio devices, so they run outside the sandbox.

local output = require("space.output")

local speech = {}

---Takes a command from this module's settings, if the user set one.
---@param setting string
---@return string[]?
function speech.configured(setting)
  local command = space.settings()[setting]
  if command ~= nil and (type(command) ~= "table" or #command == 0) then
    error(('`%s` in config.toml must be a list of words, such as ["program", "{file}"]'):format(setting), 0)
  end
  return command
end

---Fills each `{name}` in the command from `values`, and runs it with no shell.
---@param command string[]
---@param values table<string, string>
---@param options { timeout: number, stdin: string? }
---@return space.ProcessResult result
---@return string? failure
function speech.run(command, values, options)
  local argv = {}
  for index, word in ipairs(command) do
    argv[index] = tostring(word):gsub("{(%w+)}", values)
  end
  local result = space.process.run(argv, { unconfined = true, timeout = options.timeout, stdin = options.stdin })
  if result.timed_out then
    return result, ("%s took over %d s"):format(argv[1], options.timeout)
  elseif result.code ~= 0 then
    local errors = output.without_blanks(output.lines(result.stderr))
    return result, ("%s failed: %s"):format(argv[1], output.clip(errors[#errors] or ("status " .. result.code)))
  end
  return result
end

return speech
