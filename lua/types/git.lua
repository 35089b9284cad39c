---@meta

---The project's repository. Each function raises an error where there is none.
space.git = {}

---@alias space.GitChange "added"|"modified"|"deleted"|"renamed"|"untracked"|"conflicted"

---@class space.GitFile
---@field path string An untracked folder is one entry, ending in `/`.
---@field from? string The path before a staged rename.
---@field staged? space.GitChange
---@field unstaged? space.GitChange

---@class space.GitStatus
---@field branch? string Absent on a detached head.
---@field commit? string Abbreviated. Absent before the first commit.
---@field operation? "merge"|"rebase"|"revert"|"cherry-pick"|"bisect" What is under way.
---@field files space.GitFile[]

---@class space.GitCommit
---@field id string Abbreviated.
---@field date string As YYYY-MM-DD.
---@field author string
---@field subject string

---Needs `filesystem-read`.
---@return space.GitStatus
function space.git.status() end

---A unified diff of the unstaged or the staged changes. A secret file is named, without its contents.
---Needs `filesystem-read`.
---@param options? { path?: string, staged?: boolean }
---@return string
function space.git.diff(options) end

---The newest commits that lead to HEAD. Needs `filesystem-read`.
---@param limit integer From 1 to 1,000.
---@return space.GitCommit[]
function space.git.log(limit) end

---Runs `git add` in the sandbox. It is approved like an edit. Needs `filesystem-write`.
---@param paths string[]
---@return space.ProcessResult
function space.git.add(paths) end

---Runs `git commit` in the sandbox, with the user's identity, hooks and signing. It is approved like a command.
---Needs `destructive`.
---@param message string
---@return space.ProcessResult
function space.git.commit(message) end
