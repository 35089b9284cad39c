local lists = require("space.lists")
local symbols = require("space.symbols")

local MAX_LINES = 15
local DEFINING_WORDS =
  " class def define defp enum fn fun func function interface module struct sub trait type val var "

---@param hits space.Hit[]
---@param wanted fun(hit: space.Hit): boolean?
---@return space.Hit[] # those wanted, or all of them where none is
local function prefer(hits, wanted)
  local kept = lists.filter(hits, wanted)
  return kept[1] and kept or hits
end

---Without a grammar: the name follows a word such as `def`, or begins a body as in `int total(…) {`.
---@param line string
---@param name string
---@return boolean
local function looks_defining(line, name)
  local start, finish = line:find(name, 1, true)
  local before = start and line:sub(1, start - 1):match("([%w_]+)[%s*&]+$")
  if before and DEFINING_WORDS:find(" " .. before .. " ", 1, true) then
    return true
  end
  return before ~= nil and before ~= "return" and line:find("^%s*%b()[^;]*$", finish + 1) ~= nil
end

return {
  description = "Find where a function, class or variable is defined.",
  -- `shell` is for a language server.
  risk = { "filesystem-read", "shell" },
  aliases = { "find_symbol", "goto_definition" },
  parameters = {
    { name = "symbol", type = "string", aliases = { "name" } },
    { name = "path", type = "string", optional = true },
  },
  ---@param args { symbol: string, path?: string }
  run = function(args)
    local name, parent = symbols.split(args.symbol)
    local found = symbols.definitions(name, args.path)
    found.hits = prefer(found.hits, function(hit)
      return not parent or hit.definition.parent == parent
    end)
    found.hits = found.hits[1] and found.hits or symbols.origins(name, args.path)
    local likely = prefer(found.unparsed, function(hit)
      return looks_defining(hit.text, name)
    end)
    -- Beside a real definition, mere mentions are noise.
    found.unparsed = found.hits[1] and likely == found.unparsed and {} or likely
    return symbols.describe(found, MAX_LINES) or ("No definition of %s in the project."):format(name)
  end,
}
