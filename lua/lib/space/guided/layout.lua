-- The files that a new project needs: those that the request names, or else the model's choice.

local ask = require("space.guided.ask")
local examples = require("space.guided.examples")
local project = require("space.project")
local words = require("space.guided.words")

local layout = {}

local DATA = words.set("csv json jsonl log tsv txt")
local MAX_FILES = 6

---@param asked guided.Request
---@param pattern string captures a module's name
---@return string? # the name, unless the module is only used, as a library is
local function own_module(asked, pattern)
  local name = asked.text:match(pattern)
  local is_asked_for = name
    and (words.find(asked.prose, "package") or select(2, asked.text:gsub(words.whole(name), "")) > 1)
  return is_asked_for and name or nil
end

---@param asked guided.Request
---@param path string
---@return boolean # whether it is data that the request names only as an argument of a command
function layout.is_input(asked, path)
  local rest = asked.text
  for _, example in ipairs(DATA[path:match("[^.]*$")] and examples.commands(asked.text, true) or {}) do
    rest = rest:gsub(words.escape(example.given), "")
  end
  return not rest:find(path, 1, true)
end

---@param asked guided.Request
---@return string? # the path that the request gives to a Go module
function layout.go_module(asked)
  local name = asked.text:match("[Mm]odule[%a :]-[`\"']?%f[%w]([%w.-]+/[%w./_-]*%w)")
  return words.find(asked.prose, "go|golang") and name or nil
end

---@param asked guided.Request
---@return string[]
function layout.paths(asked)
  if asked.missing[1] or own_module(asked, "python3? %-m ([%w_]+)") then
    local folder = asked.prose:match("folder called ([%w_-]+)")
      or asked.prose:match("directory called ([%w_-]+)")
      or asked.prose:match(" ([%w_-]+)/[%s,]")
    local paths = {}
    for _, path in ipairs(asked.missing) do
      -- What the new program will read or write is not for this job to make.
      local before = paths[1] and asked.text:match("(%a+ %a+) `?" .. words.escape(path)) or ""
      local is_its_data = words.find(before, "should create|should write|should read|creates|writes|reads|saves")
        or DATA[path:match("[^.]*$")] and words.find(before, "in$|to$|into$|from$|file$") and not path:find("package")
        or layout.is_input(asked, path)
      local package = path == "__init__.py"
        and (asked.text:match("from ([%w_]+) import") or asked.prose:match("called ([%w_]+)"))
      path = (package or folder) and not path:find("/") and (package or folder) .. "/" .. path or path
      paths[#paths + 1] = not is_its_data and path or nil
    end
    local imported = own_module(asked, "from ([%w_]+) import")
    if
      imported
      and not (project.exists(imported) or project.exists(imported .. ".py"))
      and not (" " .. table.concat(paths, " ")):find("[ /]" .. imported .. "[./]")
    then
      table.insert(paths, 1, imported .. (words.find(asked.prose, "package") and "/__init__.py" or ".py"))
    end
    local package = own_module(asked, "python3? %-m ([%w_]+)")
    if
      package
      and not (project.exists(package) or words.find(package, "unittest|pytest") or table.concat(paths):find(package))
    then
      table.insert(paths, 1, package .. "/__main__.py")
    end
    if words.find(asked.prose, "npm start|npm test|npm run") and not project.exists("package.json") then
      words.include(paths, (folder and folder .. "/" or "") .. "package.json")
    end
    if layout.go_module(asked) and not project.exists("go.mod") then
      words.include(paths, "go.mod")
    end
    return paths
  end
  local schema = {
    type = "object",
    required = { "files" },
    properties = { files = { type = "array", items = { type = "string" }, minItems = 1, maxItems = MAX_FILES } },
  }
  local paths = {}
  for _, path in
    ipairs(
      ask.fields(asked.text .. "\n\nName the fewest source files that this needs, with their extensions.", schema).files
        or {}
    )
  do
    if path:find("^[%w_][%w_/-]*%.%w+$") and not space.fs.info(path) then
      words.include(paths, path)
    end
  end
  return paths
end

return layout
