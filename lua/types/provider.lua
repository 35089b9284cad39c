---@meta
-- A provider turns a neutral request into its server's, and that server's stream into neutral pieces.

---@class space.Image
---@field media_type string
---@field data string # in base64

---@class space.provider.Message: space.Message
---@field replay? any # from this reply's `done`, if this provider and this model made it

---@alias space.provider.Emit fun(piece: space.provider.Piece)

---@class space.provider.Request
---@field model string
---@field messages space.provider.Message[]
---@field tools? { name: string, description: string, parameters: table }[]
---@field schema? table # a JSON Schema that the reply must fit
---@field window integer
---@field max_tokens? integer
---@field opening? string # how the reply should start; a provider that can see to that emits it first
---@field think? boolean|string # never below the model's `least_thinking`
---@field thought? string # one that ran too long and was closed; the model should answer from it
---@field notes table<string, any> # from `describe`
---@field options table<string, any> # sampling, from the profile
---@field watched boolean # a person sees `space.status`

---@class space.provider.Piece
---@field type "text"|"thinking"|"call"|"done" # a reply without `done` broke off, and is tried again
---@field text? string
---@field id? string
---@field name? string
---@field arguments? table|string
---@field cut? boolean # done: the reply hit a limit on its length
---@field endless? boolean # done: the server stopped the reply for repeating itself
---@field input_tokens? integer
---@field output_tokens? integer
---@field seconds? number # spent writing the reply
---@field replay? any # done: stored with the reply, such as signed reasoning

---`busy` and `loading` are tried again as they are, `must_think` with a higher setting, and `other` without earlier images and replays.
---@alias space.provider.FailureKind "unreachable"|"unauthorized"|"missing_model"|"busy"|"loading"|"spent"|"must_think"|"overflow"|"no_tools"|"bad_call"|"other"

---@class space.provider.Failure
---@field message string
---@field kind? space.provider.FailureKind
---@field retry_after? number # seconds
---@field window? integer # with an overflow: the window that the server says it has

---@class space.provider.Facts
---@field family? string
---@field parameters? number
---@field context? integer # the longest window that it can have
---@field window? integer # the one that suits it on this server, where no setting names one
---@field tools? boolean
---@field thinking? boolean # it takes `think`
---@field least_thinking? true|string # for a model that must think, the least that it takes
---@field images? boolean
---@field grammar? boolean # the server can hold a reply to any schema; true unless set
---@field opening? boolean # it holds the model to a request's `opening`
---@field schema_with_tools? boolean # a schema binds only the answer, and tools can still be called
---@field binds_replay? boolean # a replay is left out once anything before it has changed
---@field remote? boolean
---@field provisional? boolean # these are guesses, so `describe` is called again after a reply
---@field notes? table<string, any> # comes back with each request

---@class space.Provider: space.Module
---@field address? string
---@field address_variable? string # a variable that overrides the address
---@field key_variable? string # ends in _KEY or _TOKEN; the host adds the key to requests, and Lua never sees it
---@field key_header? string # `authorization`, with Bearer, unless set
---@field key_optional? boolean
---@field sets_window? boolean # the server gives a model the window that it is asked for
---@field default_model? string
---@field warm_up? boolean # worth loading, and filling its cache, while the user types
---@field chat? fun(request: space.provider.Request, emit: space.provider.Emit): true?, space.provider.Failure?
---@field turn? fun(job: space.backend.Job, emit: fun(piece: space.backend.Piece)): true?, string|space.Stop|nil # a back end has it in place of `chat`
---@field serves? boolean # `turn` starts a server at `job.server`, which a URL that starts with `/` reaches
---@field describe? fun(model: string, context: { allow_cloud: boolean, memory?: integer }): space.provider.Facts?, space.provider.Failure? # `memory` is the machine's, in bytes, where the server is on it
---@field models? fun(): { name: string, bytes?: integer, remote?: boolean, details?: string }[]?, space.provider.Failure?
---@field manage? fun(action: string, argument: any, emit: function): any, space.provider.Failure? # only called in the built-in `ollama`, to set up and examine models
