local commands = require("space.commands")

local BAR_CELLS = 24
local PARTS = {
  { "system", "System prompt" },
  { "tools", "Tools" },
  { "user", "Your messages" },
  { "assistant", "Answers" },
  { "results", "Tool results" },
}

---@type space.Command
return {
  description = "Show what fills the model's window",
  run = function()
    local context, rows, used = space.session.context(), {}, 0
    local function add(name, tokens)
      local share = math.min(tokens / context.window, 1)
      rows[#rows + 1] = { name, tokens, ("%s %.0f%%"):format(("■"):rep(math.ceil(share * BAR_CELLS)), share * 100) }
    end
    for _, part in ipairs(PARTS) do
      add(part[2], context[part[1]])
      used = used + context[part[1]]
    end
    add("Free", math.max(context.window - used, 0))
    return commands.table({ "Part", "Tokens", "Share" }, rows)
      .. ("\n\nEstimated, for a window of %d tokens. `/compact` makes room."):format(context.window)
  end,
}
