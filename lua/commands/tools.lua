local commands = require("space.commands")

---@type space.Command
return {
  description = "List the tools",
  run = function()
    -- Which tools are shown depends on the model, and its server may be down.
    local is_known, context = pcall(space.session.context)
    local shown, rows = {}, {}
    for _, name in ipairs(is_known and context.shown or {}) do
      shown[name] = true
    end
    for index, tool in ipairs(space.tools.list()) do
      local source = tool.source == "built-in" and "" or (" (%s)"):format(tool.source)
      local name = (shown[tool.name] and "**`%s`** •" or "`%s`"):format(tool.name)
      rows[index] = { name, commands.literal(tool.description:match("^[^\n]*") .. source) }
    end
    return commands.table({ "Tool", "What it does" }, rows)
      .. (
        is_known and "\n\nThe model is shown those with a •, and can find the others. `/preset` changes that." or ""
      )
  end,
}
