local speech = require("space.speech")

---@type space.Speech
return {
  description = "Speaks with Piper, on the CPU.",
  risk = "external",
  synthesize = function(request)
    local command = speech.configured("command")
    if not command and not request.voice_file then
      return nil, ("the voice is not installed; run `space voices install %s`"):format(request.voice)
    end
    local program = space.process.which("piper") or request.data .. "/piper/bin/piper"
    command = command or { program, "--model", "{voice}", "--output_file", "{file}" }
    -- On standard input, since Piper would take an argument that starts with a dash for a flag.
    local options = { stdin = request.text:gsub("%s+", " "), timeout = 120 }
    local result, failure =
      speech.run(command, { voice = request.voice_file or request.voice, file = request.file }, options)
    if result.code == 127 and command[1] == program then
      return nil, ("Piper is not installed; run `space voices install %s`"):format(request.voice)
    end
    return not failure, failure
  end,
}
