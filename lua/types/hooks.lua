---@meta
-- Modules in `hooks/`. A handler returns nothing, `false, "reason"` to refuse, or a table of changes.

---@class space.hook.Call
---@field name string
---@field arguments table # checked, and with their defaults

---@class space.hook.Result: space.hook.Call
---@field ok boolean
---@field output string # the result, or why the tool failed

---@class space.hook.Request
---@field model string
---@field provider string
---@field remote boolean # the request leaves this machine
---@field messages space.Message[]

---@class space.hook.Turn
---@field prompt string
---@field answer string
---@field reason "done"|"failed"|"limit"|"unfinished"

---@class space.hook.Compaction
---@field messages space.Message[] # those that a summary would replace
---@field words string # what it should dwell on, or empty
---@field is_full boolean # the window is full, so a refusal fails the turn

---@class space.hook.Changes
---@field context? string # text for the model; docs/extending.md says which handlers may return it
---@field prompt? string # from `input` and `turn_start`
---@field handled? boolean # from `input`: the prompt goes no further
---@field summary? string # from `before_compaction`: in place of the model's
---@field arguments? table # from `before_tool`
---@field output? string # from `after_tool`
---@field follow_up? string # from `turn_end`: another prompt, at most three times a turn

---@alias space.hook.Verdict space.hook.Changes|boolean|nil

---@class space.Hook: space.Module
---@field guard? boolean # whether a handler that fails refuses, or is skipped with a notice
---@field input? fun(input: { prompt: string }): space.hook.Verdict, string?
---@field conversation_start? fun(conversation: { id: string, resumed: boolean }): space.hook.Verdict, string?
---@field turn_start? fun(turn: { prompt: string }): space.hook.Verdict, string?
---@field before_request? fun(request: space.hook.Request): space.hook.Verdict, string?
---@field before_tool? fun(call: space.hook.Call): space.hook.Verdict, string?
---@field after_tool? fun(result: space.hook.Result): space.hook.Verdict, string?
---@field turn_end? fun(turn: space.hook.Turn): space.hook.Verdict, string?
---@field conversation_end? fun(conversation: { id: string })
---@field before_clear? fun(conversation: { id: string }): space.hook.Verdict, string?
---@field before_resume? fun(wanted: { id: string }): space.hook.Verdict, string?
---@field before_compaction? fun(compaction: space.hook.Compaction): space.hook.Verdict, string?
---@field files_changed? fun(change: { files: { path: string, exists: boolean }[] }): space.hook.Changes?
---@field model_changed? fun(choice: { model: string, provider: string, remote: boolean })
---@field event? fun(event: { name: string, from: string, data: any }) # from `space.session.emit`, and `conversation_shown` from the TUI
