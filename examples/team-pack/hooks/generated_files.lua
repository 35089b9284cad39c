local EDITORS = { write_file = true, edit_file = true, append_to_file = true, batch_edit = true, apply_patch = true }
local LOCK_FILES = { "%.lock$", "%-lock%.json$", "%-lock%.yaml$", "go%.sum$" }

---@param call space.hook.Call
---@return string[]
local function paths_of(call)
  if call.name ~= "apply_patch" then
    return call.arguments.paths or { call.arguments.path }
  end
  local paths = {}
  for _, file in ipairs(require("space.patch").parse(call.arguments.patch)) do
    paths[#paths + 1] = file.path
  end
  return paths
end

---@param path string
local function is_generated(path)
  for _, pattern in ipairs(LOCK_FILES) do
    if path:find(pattern) then
      return true
    end
  end
  local info = space.fs.info(path)
  if not info or info.kind ~= "file" or info.secret then
    return false
  end
  local start = space.fs.read_lines(path, { limit = 5 }).text
  return start:find("@generated") ~= nil or start:find("DO NOT EDIT") ~= nil
end

---@type space.Hook
return {
  description = "Keep the model from editing generated files.",
  risk = "filesystem-read",
  before_tool = function(call)
    for _, path in ipairs(EDITORS[call.name] and paths_of(call) or {}) do
      if is_generated(path) then
        return false, path .. " is generated. Change its source, then run the generator."
      end
    end
  end,
}
