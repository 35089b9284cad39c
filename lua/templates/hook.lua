---@type space.Hook
return {
  description = "Keeps the model from rewriting lock files.",
  before_tool = function(call)
    local writes = call.name == "write_file" or call.name == "edit_file"
    if writes and call.arguments.path:match("%.lock$") then
      return false, "Lock files are generated. Run the package manager instead."
    end
  end,
}
