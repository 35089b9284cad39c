-- Throws away the uncommitted changes to one file. Left to write the command, a small model resets the whole tree.

---@param talk guided.Dialogue
---@return string
return function(talk)
  local named, OTHER = require("space.guided.context").named_files(talk), "other files, or several"
  local question = talk:restated() .. "Which file's changes are to be thrown away?"
  local path = talk:choose(question, "file", require("space.lists").extend(named, { OTHER })) or OTHER
  if path == OTHER then
    return require("space.guided.jobs.shell")(talk)
  end
  local command = "git restore --staged --worktree -- " .. require("space.shell").quote(path)
  return require("space.guided.dialogue").call("run_command", { command = command }) and ("Restored `%s`."):format(path)
end
