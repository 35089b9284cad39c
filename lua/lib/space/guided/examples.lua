-- Runs the examples that a request gives, such as `half(8) should return 4`, against a Python or JavaScript file.

local project = require("space.project")

local examples = {}

local SECONDS = 5
local LINKS = { "should %a+ ", "expected ", "^%s*%-> ", "^%s*=> ", "^%s*== ", "^%s*→ " }
local PLAIN_LINKS = { "^%s*returns ", "^%s*gives ", "^%s*is " }
local LITERALS =
  { '^"[^"]*"', "^'[^']*'", "^%b[]", "^%b{}", "^%-?%d+%.%d+", "^%-?%d+", "^[Tt]rue", "^[Ff]alse", "^None" }
local PYTHON = [[
import importlib, sys
scope = vars(importlib.import_module(sys.argv[1]))
try: print("\n", eval(sys.argv[2], scope) == eval(sys.argv[3]))
except NameError: raise
except Exception: print("\n", False)]]
local NODE = [[
const [path, call, wanted] = process.argv.slice(1)
import(require("url").pathToFileURL(path)).then((module) => {
  const same = require("util").isDeepStrictEqual
  with ({ ...module.default, ...module }) console.log(same(eval(call), eval(`(${wanted})`)))
})]]

---@param text string
---@param links string[]
---@return string? # the literal after the first link
local function literal_after(text, links)
  for _, link in ipairs(links) do
    for _, literal in ipairs(text:find(link) and LITERALS or {}) do
      local found = text:match(literal, select(2, text:find(link)) + 1)
      if found then
        return found
      end
    end
  end
end

---@param request string
---@param path string
---@param is_new? boolean the function is new, so "returns" says what it should do
---@return boolean # whether an example ran and gave something else
function examples.fail(request, path, is_new)
  local text = request:gsub("`", "")
  local program = path:find("%.py$") and { project.python(), "-B", "-c", PYTHON, (path:sub(1, -4):gsub("/", ".")) }
    or path:find("%.[cm]?js$") and { "node", "-e", NODE, "--", path }
  for call, at in (program and text or ""):gmatch("([%a_][%w_]*%b())()") do
    local rest = text:sub(at):gsub("[%a_][%w_]*%(.*", "")
    local wanted = call:find("%(%s*[%d\"'[{-]")
      and (literal_after(rest, LINKS) or is_new and literal_after(rest, PLAIN_LINKS))
    if program and wanted then
      local argv = table.move({ call, wanted }, 1, 2, #program + 1, { table.unpack(program) })
      local result = space.process.run(argv, { timeout = SECONDS, read_only = true, ask = false })
      if result and result.stdout:lower():find("false%s*$") then
        return true
      end
    end
  end
  return false
end

return examples
