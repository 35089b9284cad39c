local files = require("space.files")
local lists = require("space.lists")
local output = require("space.output")
local quality = require("space.quality")

local MAX_FINDINGS = 30

---A linter may cover a whole package, so the lines about `path` come first.
---@param findings string[]
---@param path string
---@return string[]
local function own_first(findings, path)
  local own, others = {}, {}
  for _, line in ipairs(findings) do
    local file = line:match("^([^:]+):%d")
    table.insert(file and path:sub(-#file) == file and own or others, line)
  end
  return lists.extend(own, others)
end

return {
  description = "Run the language's linter on a file.",
  risk = { "filesystem-write", "shell" },
  parameters = {
    { name = "path", type = "string" },
    { name = "fix", type = "boolean", default = false, description = "Repair what can be repaired" },
  },
  ---@param args { path: string, fix: boolean }
  run = function(args)
    local errors = quality.syntax(args.path, files.read(args.path))
    local prefix = ""
    if args.fix and not errors then
      local changed, problem = quality.fix(args.path)
      if changed == nil then
        return nil, problem
      end
      prefix = changed and ("Fixed what could be fixed in %s.\n"):format(args.path) or "Nothing could be fixed.\n"
    end
    local findings, linter = quality.lint(args.path)
    if not findings then
      return nil, errors and errors .. "\n" .. linter or linter
    elseif findings[1] then
      return prefix .. output.first(own_first(findings, args.path), MAX_FINDINGS, "fix these, then lint again")
    end
    return ("%s%s: %s found no problems."):format(prefix:find("^Fixed") and prefix or "", args.path, linter)
  end,
}
