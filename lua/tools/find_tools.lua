local catalog = require("space.catalog")
local lists = require("space.lists")

local MOST = 5

---@type space.Tool
return {
  description = "Get more tools: git, tests, lint, symbols, web, memory.",
  parameters = { { name = "need", type = "string", aliases = { "query" } } },
  ---@param args { need: string }
  run = function(args)
    local tools = space.tools.list()
    local found = lists.slice(catalog.search(tools, args.need), 1, MOST)
    local names = {}
    for index, tool in ipairs(#found > 0 and found or tools) do
      names[index] = tool.name
    end
    if #found == 0 then
      return "Nothing fits. Ask for one of these by name: " .. table.concat(names, ", ")
    end
    space.tools.suggest(names)
    return "You can now call:\n" .. catalog.lines(found)
  end,
}
