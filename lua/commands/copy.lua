---@param text string
---@return string? # the body of the last fenced block
local function last_block(text)
  local found, fence, lines = nil, nil, {}
  for line in (text .. "\n"):gmatch("(.-)\r?\n") do
    local marks, rest = line:match("^%s*(```+)(.*)")
    if not fence then
      fence, lines = marks, {}
    elseif marks and #marks >= #fence and not rest:find("%S") then
      found, fence = table.concat(lines, "\n"), nil
    else
      lines[#lines + 1] = line
    end
  end
  return found
end

---@type space.Command
return {
  description = "Copy the last answer, or with code, its last block of code",
  risk = "filesystem-read",
  run = function(argument)
    if argument ~= "" and argument ~= "code" then
      return nil, "Use /copy, or /copy code."
    end
    local answer
    for _, message in ipairs(space.session.history()) do
      if message.role == "assistant" and message.content:find("%S") then
        answer = message.content
      end
    end
    if not answer then
      return "There is no answer to copy yet."
    end
    local text = argument == "" and answer or last_block(answer)
    if not text then
      return "The last answer has no block of code."
    end
    space.ui.copy(text)
    local sent = ("Sent the last %s to the terminal's clipboard."):format(argument == "" and "answer" or "block")
    return sent .. (space.env("TMUX") and " tmux takes it with `set -s set-clipboard on`." or "")
  end,
}
