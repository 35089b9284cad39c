-- Choose it with `engine = "NAME"` under [voice] in config.toml.
---@type space.Speech
return {
  description = "Speaks with eSpeak NG.",
  risk = "external",
  synthesize = function(request)
    local command = { "espeak-ng", "--stdin", "-w", request.file }
    local result = space.process.run(command, { stdin = request.text, unconfined = true })
    if result.code ~= 0 then
      return nil, "espeak-ng failed: " .. result.stderr
    end
    return true
  end,
}
