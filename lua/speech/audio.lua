local speech = require("space.speech")

local MAX_SECONDS = 300
local PLAYERS = {
  { "pw-play", "{file}" },
  { "paplay", "{file}" },
  { "aplay", "-q", "{file}" },
  { "afplay", "{file}" },
  { "play", "-q", "{file}" },
  { "ffplay", "-nodisp", "-autoexit", "-loglevel", "error", "{file}" },
}
local RECORDERS = {
  { "pw-record", "--rate", "16000", "--channels", "1", "{file}" },
  { "parecord", "--rate=16000", "--channels=1", "--latency-msec=50", "--file-format=wav", "{file}" },
  { "arecord", "-q", "-f", "S16_LE", "-r", "16000", "-c", "1", "{file}" },
  { "rec", "-q", "-b", "16", "{file}", "rate", "16000", "channels", "1" },
}

---Tries each program that is installed: one may be there while its sound server isn't.
---@param setting "play"|"record"
---@param usual string[][]
---@param file string
---@return boolean?, string?
local function first_that_works(setting, usual, file)
  local configured = speech.configured(setting)
  local reason = "there is no program to %s sound; install sox or alsa-utils, or set `%s` in [modules.audio]"
  reason = reason:format(setting, setting)
  for _, command in ipairs(configured and { configured } or usual) do
    if configured or space.process.which(command[1]) then
      local result, failure = speech.run(command, { file = file }, { timeout = MAX_SECONDS })
      if not failure or result.timed_out then
        return true
      end
      reason = failure .. "; check the audio device"
    end
  end
  return nil, reason
end

---@type space.Speech
return {
  description = "Plays and records sound with the system's own programs.",
  risk = "external",
  play = function(request)
    return first_that_works("play", PLAYERS, request.file)
  end,
  record = function(request)
    return first_that_works("record", RECORDERS, request.file)
  end,
}
