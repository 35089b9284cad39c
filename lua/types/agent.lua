---@meta
-- The conversation and the model, and the kinds of module that drive them.

---@class space.ToolCall
---@field id string
---@field name string
---@field arguments table

---@class space.Message
---@field role "system"|"user"|"assistant"|"tool"
---@field content string
---@field thinking? string
---@field calls? space.ToolCall[]
---@field call? { id: string, name: string, ok: boolean } # for a result: the call that it answers
---@field prompt? string # what the user typed, where they did
---@field attached? boolean # a workflow added it to go with the prompt before it
---@field images? space.Image[]
---@field replay? any # what the provider wants back with this reply

---@class space.PromptContext
---@field model string
---@field protocol "native"|"fence"|"constrained"
---@field tools { name: string, description: string, signature: string }[] # those that are shown
---@field os string
---@field shell? "bash"|"Git Bash"|"PowerShell" # what runs a command line

---@class space.Preset
---@field description? string
---@field tools string[]|"*"
---@field open? boolean # also show the user's own tools, and let any tool be found and called

---@class space.ProfileSettings
---@field workflow? string # the one that `auto` starts with
---@field fallback? string # the one that goes on when that stalls
---@field protocol? "native"|"fence"|"constrained"
---@field window? integer # tokens; the model's own limit still applies
---@field think? boolean|string
---@field think_tokens? integer # a thought is closed past this
---@field options? table<string, any> # sampling, in the provider's terms
---@field named? string # in `variants`: applies where the model's name holds this
---@field below? number # in `sizes`: applies under this many billion parameters

---@class space.Profile: space.ProfileSettings
---@field sizes? space.ProfileSettings[]
---@field variants? space.ProfileSettings[]

---@class space.Job
---@field prompt string
---@field attachments { label: string, text: string, is_file: boolean }[] # a project file's label is its path
---@field planning boolean # the user asked for a plan, and nothing can change until one is approved
---@field instructions string # the project's AGENTS.md, or empty
---@field notes string
---@field personality string
---@field max_steps integer
---@field interactive boolean # a person is there to be asked
---@field allow_run boolean # commands in the sandbox need no question
---@field is_sub_agent boolean
---@field schema? table # what `--output-schema` says that the answer has to fit
---@field fallback? string # under `auto`: the workflow to hand over to after a stall
---@field stalled? space.Stop # why the workflow before this one handed over

---Ends a turn with status 3.
---@class space.Stop
---@field kind "unfinished"|"limit" # the reason of the `done` event
---@field message string # for the user
---@field stalled? boolean # the model got nowhere, so another workflow may do better

---@class space.Workflow: space.Module
---@field images? boolean # it shows the model a prompt's images
---@field internal? boolean # only other code calls it, so it isn't offered to the user
---@field warm_up? space.Message[]|fun(job: space.Job): space.Message[]|space.model.Request # how its next request starts, for the server's cache
---@field run fun(job: space.Job): string?, string|space.Stop|nil # the answer; or nil and why it failed, or why it is unfinished

---Adds tools to those that the model is shown.
---@param names string[]
function space.tools.show(names) end

---As `show`, for guesses: those that the model doesn't call are dropped at the next `suggest`.
---@param names string[]
function space.tools.suggest(names) end

space.model = {}

---@class space.model.Question
---@field system? string
---@field messages? space.Message[] # between `system` and `prompt`
---@field prompt? string
---@field schema? space.Parameter[]|table # the fields of the reply, declared like a tool's parameters
---@field max_tokens? integer
---@field opening? string # how the reply should start; only some providers and models can be held to it
---@field options? table<string, any> # sampling, over the profile's
---@field think? boolean|string # off by default
---@field show? boolean # stream the reply to the user, as the assistant's
---@field enough? fun(text: string): boolean # sees the reply so far, and ends it by returning true

---One fresh request, apart from the conversation. Raises an error if it doesn't fit the window.
---@param question space.model.Question
---@return any reply # text; with a schema, a table, or nil if the reply doesn't fit it
---@return { cut: boolean, text: string } details
function space.model.ask(question) end

---@return { name: string, bytes?: integer, remote?: boolean }[]
function space.model.list() end

space.agent = {}

---@class space.agent.Task
---@field prompt string
---@field preset? string
---@field model? string
---@field workflow? string
---@field max_steps? integer
---@field risk? space.Risk|space.Risk[] # a ceiling below the caller's; it may always read
---@field show? boolean # stream its replies to the user

---Runs a sub-agent in a conversation of its own. Needs `filesystem-read`, and its tools get the caller's ceiling.
---@param task space.agent.Task
---@return string? answer
---@return string? reason # why it failed
function space.agent.run(task) end

space.session = {}

---@class space.session.State
---@field id string
---@field name? string
---@field model string
---@field provider string
---@field workflow string
---@field protocol string
---@field preset string
---@field personality string
---@field planning boolean
---@field goal? string
---@field remote boolean # requests leave this machine
---@field tokens integer # of the latest request and its reply
---@field window integer # 0 until the model is known
---@field result_bytes integer # how much of a tool's result the model is shown at once; 0 until it is known
---@field think? boolean|string # as the user set it
---@field tools? string[] # as a module set them
---@field held boolean # the model's tools are within the ceiling of a module that sent a message
---@field interactive boolean # a person is there to be asked

---@return space.session.State
function space.session.state() end

---What fills the window, in estimated tokens, and the names of the tools shown.
---@return { window: integer, system: integer, tools: integer, user: integer, assistant: integer, results: integer, shown: string[] }
function space.session.context() end

---What the user typed, oldest first. Needs `filesystem-read`, like the next three.
---@return string[]
function space.session.prompts() end

---@return space.Message[]
function space.session.history() end

---The whole result of a call, however it was cut for the model.
---@param id string
---@return string?
function space.session.result(id) end

---@return string notes
---@return string path
function space.session.notes() end

---Adds to the project's lasting notes. Needs `filesystem-write`.
---@param note string
function space.session.remember(note) end

---@class space.session.Step
---@field text string
---@field done boolean

---The plan that was approved last.
---@return space.session.Step[]
function space.session.plan() end

---Shows a numbered plan and asks for approval.
---@param plan string
---@param options? { shown?: boolean } # the user has just read it, as the model's reply
---@return string[]? steps # as the user may have edited them; nil if it isn't approved
---@return string? refusal # nil where nobody was there to ask
function space.session.propose(plan, options) end

---@param number integer
function space.session.finish_step(number) end

---`tools` takes the only tools to show, or nil for the preset's. A prompt that is the same as the goal always gets a plan.
---Only a command may set `workflow`, `window` and `goal`. For any other module the user is asked before it leaves plan
---mode or a closed preset, or changes to another provider or from a local model to a remote one; a no raises an error.
---@param setting "name"|"tools"|"think"|"model"|"provider"|"preset"|"personality"|"workflow"|"window"|"planning"|"goal"
---@param value string|string[]|integer|boolean|nil
function space.session.set(setting, value) end

---Sends a prompt when the model has answered, or the command has ended. Outside a command it takes `filesystem-read`,
---and for the rest of the turn the model's tools get only what the sender's ceiling allows.
---@param prompt string
function space.session.send(prompt) end

---Like `send`, but the text joins the running turn at its next step.
---@param text string
function space.session.steer(text) end

---Summarises the conversation: in a command at once, and otherwise before the next step, which takes `filesystem-read`.
---@param words? string # what the summary should dwell on
function space.session.compact(words) end

---Runs the hooks' `event` handlers, and returns when they have ended.
---@param name string
---@param data? any # a JSON value
function space.session.emit(name, data) end

-- For commands only.

---Attaches a file to the next prompt, or a text under a label.
---@param path_or_label string
---@param text? string
function space.session.attach(path_or_label, text) end

---Goes on in a copy of the conversation.
function space.session.fork() end

---Trusts the project's `.space/`. Only the built-in `/trust` may.
function space.session.trust() end

---Opens a folder outside the project to the tools, until space exits. Only the built-in `/add-dir` may.
---@param path string
---@return string folder # its real path
function space.session.add_folder(path) end

---Starts a new conversation.
function space.session.clear() end

---This project's conversations, last used first.
---@return { id: string, title: string, created: string, project: string, age: string }[] # `title` is the name, if it has one
function space.session.list() end

---@param id string
function space.session.resume(id) end

---Takes back a prompt and all that followed it. Files stay as they are.
---@param prompt integer # its place in `prompts()`
function space.session.rewind(prompt) end
