---@meta

---The screen. Only slash commands have it.
space.ui = {}

---A module in `commands/`. What `run` returns is shown as Markdown.
---@class space.Command: space.Module
---@field run fun(argument: string): string?, string?

---Lets the user choose from a list, which they can narrow by typing.
---@param title string
---@param items { label: string, detail?: string }[]
---@param selected? integer # the item to start on
---@return integer? index # nil if the user backed out
function space.ui.pick(title, items, selected) end

---Puts text in the draft, before anything typed meanwhile.
---@param text string
function space.ui.draft(text) end

---Shows text as it is. Past 200 lines the rest is in the pager, under `title`.
---@param title string
---@param text string
function space.ui.show_text(title, text) end

---Shows diffs.
---@param changes space.Change[]
function space.ui.show_changes(changes) end

---Opens a file in the user's editor, and returns when it closes. Needs `external`.
---@param path string
function space.ui.edit_file(path) end

---The first key of each action of `[keys]`, such as `newline = "ctrl+j"`.
---@return table<string, string>
function space.ui.keys() end
