---@meta
-- Needs the risk `external`. Each function passes the gate.

space.mcp = {}

---Starts the server if it isn't running.
---@param server string
---@param tool string # the server's own name for it
---@param arguments? table
---@return string? text
---@return string? reason # why it failed
function space.mcp.call(server, tool, arguments) end

---Saves a server in the user's `mcp.json` and starts it. A person is always asked.
---@param name string
---@param target { command?: string, url?: string }
---@return string[] # the names of its tools
function space.mcp.add(name, target) end

---A person is always asked.
---@param name string
function space.mcp.remove(name) end
