local output = require("space.output")

local MAX_FILES_A_GROUP = 40

---@param status space.GitStatus
---@return string
local function heading(status)
  local place = status.branch and "On branch " .. status.branch or "Detached at " .. status.commit
  local operation = status.operation and (", with a %s under way"):format(status.operation)
  return ("%s%s."):format(place, operation or status.commit and "" or ", with no commits yet")
end

return {
  description = "Show the git branch and the changed files.",
  risk = "filesystem-read",
  parameters = {},
  run = function()
    local status = space.git.status()
    local groups = { Conflicted = {}, Staged = {}, ["Not staged"] = {}, Untracked = {} }
    for _, file in ipairs(status.files) do
      if file.staged then
        table.insert(
          groups.Staged,
          ("  %s %s%s"):format(file.staged, file.from and file.from .. " -> " or "", file.path)
        )
      end
      if file.unstaged == "untracked" or file.unstaged == "conflicted" then
        table.insert(file.unstaged == "untracked" and groups.Untracked or groups.Conflicted, "  " .. file.path)
      elseif file.unstaged then
        table.insert(groups["Not staged"], ("  %s %s"):format(file.unstaged, file.path))
      end
    end
    local lines = { heading(status) }
    for _, name in ipairs({ "Conflicted", "Staged", "Not staged", "Untracked" }) do
      if groups[name][1] then
        lines[#lines + 1] = name .. ":\n" .. output.first(groups[name], MAX_FILES_A_GROUP, "run git status --short")
      end
    end
    return table.concat(lines, "\n") .. (status.files[1] and "" or " Nothing has changed.")
  end,
}
