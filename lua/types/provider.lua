---@meta
-- A provider turns a neutral request into its server's, and that server's stream into neutral pieces.

---@class space.provider.Request
---@field model string
---@field messages space.Message[]
---@field tools? { name: string, description: string, parameters: table }[]
---@field schema? table # a JSON Schema that the reply must fit
---@field window integer
---@field max_tokens? integer
---@field think? boolean|string
---@field options table<string, any> # sampling, from the profile
---@field watched boolean # a person sees `space.status`

---@class space.provider.Piece
---@field type "text"|"thinking"|"call"|"done" # a reply without `done` broke off, and is tried again
---@field text? string
---@field id? string
---@field name? string
---@field arguments? table|string
---@field cut? boolean # done: the reply hit a limit on its length
---@field input_tokens? integer
---@field output_tokens? integer
---@field seconds? number # spent writing the reply

---@class space.provider.Failure
---@field message string
---@field kind? "unreachable"|"missing_model"|"busy"|"overflow"|"no_tools"|"bad_call"|"other" # only `busy` is retried
---@field retry_after? number # seconds

---@class space.provider.Facts
---@field family? string
---@field parameters? number
---@field context? integer # the length that it was trained for
---@field tools? boolean
---@field thinking? boolean
---@field remote? boolean

---@class space.Provider: space.Module
---@field address? string
---@field address_variable? string # a variable that overrides the address
---@field default_model? string
---@field warm_up? boolean # worth loading, and filling its cache, while the user types
---@field chat fun(request: space.provider.Request, emit: fun(piece: space.provider.Piece)): true?, space.provider.Failure?
---@field describe? fun(model: string, consent: { allow_cloud: boolean }): space.provider.Facts?, space.provider.Failure?
---@field models? fun(): { name: string, bytes?: integer, remote?: boolean }[]?, space.provider.Failure?
