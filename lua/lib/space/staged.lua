-- The staged changes, in parts that a small model can read.

local staged = {}

local MAX_PART_BYTES = 6000

---@class space.StagedPart
---@field path string
---@field diff string

---One part a file, or several for a long diff, cut between lines.
---@return space.StagedPart[]
function staged.parts()
  local parts = space.json.array()
  for _, file in ipairs(space.git.status().files) do
    local diff = file.staged and space.git.diff({ path = file.path, staged = true }) or ""
    while diff ~= "" do
      local part = diff:sub(1, MAX_PART_BYTES)
      part = #part < #diff and part:match("^.*\n") or part
      table.insert(parts, { path = file.path, diff = part })
      diff = diff:sub(#part + 1)
    end
  end
  return parts
end

staged.NOTHING = "Nothing is staged. Stage the changes with `git add` first."

return staged
