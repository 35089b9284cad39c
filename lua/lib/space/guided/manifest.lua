-- Makes the model's package.json say what the request says, without the dependencies that it makes up.

local project = require("space.project")
local words = require("space.guided.words")

---@param asked guided.Request
---@param code string
---@return string
return function(asked, code)
  local parsed, fields = pcall(space.json.decode, code)
  if not parsed or type(fields) ~= "table" then
    return code
  end
  local start = words.find(asked.prose, "start script|npm start") and asked.text:match("[%w_/-]+%.[cm]?js%f[%W]")
  local wanted = {
    name = asked.text:match("called [\"'`]?([%w@/_-]+)") or asked.text:match("named [\"'`]?([%w@/_-]+)") or fields.name,
    version = asked.text:match("%d+%.%d+%.%d+") or fields.version,
    type = words.find(asked.prose, "esm|es modules?") and "module" or nil,
    scripts = start and not project.section(fields.scripts).start and { start = "node " .. start } or fields.scripts,
  }
  for key, field in pairs(fields) do
    local is_asked = key == "main"
      or key == "description"
      or words.find(asked.prose, key:lower():gsub("%W", ".")) and type(field) ~= "table"
    wanted[key] = wanted[key] or (is_asked or key == "bin") and field or nil
  end
  local lines = {}
  for _, key in ipairs(project.keys(wanted)) do
    table.insert(lines, key == "name" and 1 or #lines + 1, ('  "%s": %s'):format(key, space.json.encode(wanted[key])))
  end
  return "{\n" .. table.concat(lines, ",\n") .. "\n}\n"
end
