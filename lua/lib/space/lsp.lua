-- What a language server knows: an edit's new errors, and what a name refers to.
--
-- Nothing here fails or asks. Without a server, a sandbox or the risk `shell`, there is no answer.

local languages = require("space.languages")
local lists = require("space.lists")
local output = require("space.output")
local project = require("space.project")
local with_client = require("space.lsp.client")

local lsp = {}

local MAX_FILES = 10
local MAX_ERRORS = 8
local MAX_TEXT_BYTES = 1000000
local ERROR = 1
local METHOD_NOT_FOUND = -32601

---@param path string
---@return space.Server?
local function server_for(path)
  for _, server in ipairs((languages.of(path) or {}).servers or {}) do
    if project.program(server.command[1], path) and (not server.needs or project.nearest(path, server.needs)) then
      return space.process.protection() ~= "none" and server or nil
    end
  end
end

---@param path string
---@return space.Server? # the one that is installed for this file
function lsp.serves(path)
  local known, server = pcall(server_for, path)
  return known and server or nil
end

---@generic T
---@param path string
---@param work fun(client: space.lsp.Client): T
---@return T?
local function ask(path, work)
  local server = lsp.serves(path)
  if not server then
    return nil
  end
  local worked, result = pcall(with_client, server, path, work)
  return worked and result or nil
end

---Asks for them where the server can be asked, and else waits until it sends those of the text that it was shown.
---@param client space.lsp.Client
---@param path string
---@return table[]
local function diagnostics(client, path)
  if client.server.diagnose then
    return client.server.diagnose(client, path)
  elseif not client.state.only_pushes then
    local report, failure = client:request("textDocument/diagnostic", { textDocument = { uri = client:uri(path) } })
    if not (failure and failure.code == METHOD_NOT_FOUND) then
      return report and report.items or error(failure and failure.message or "it gave no diagnostics", 0)
    end
    client.state.only_pushes = true
  end
  while true do
    local pushed = client.published[path]
    if pushed and (type(pushed.version) ~= "number" or pushed.version == client.state.open[path]) then
      return pushed.diagnostics
    end
    client:receive()
  end
end

---@alias space.lsp.Error { line: integer, message: string, source: string }

---@param client space.lsp.Client
---@param path string
---@param text string
---@return space.lsp.Error[]
local function errors_in(client, path, text)
  local errors, lines = {}, output.lines(text)
  for _, found in ipairs(diagnostics(client, path)) do
    if (found.severity or ERROR) == ERROR then
      local line, message = found.range.start.line + 1, found.message:gsub("\u{a0}", " "):gsub("%s+", " ")
      table.insert(errors, { line = line, message = message, source = output.trim(lines[line] or "") })
    end
  end
  return errors
end

---@param errors space.lsp.Error[]
---@param others space.lsp.Error[] each cancels one error that is the same
---@param by_source boolean the lines have to read the same too
---@return space.lsp.Error[]
local function subtract(errors, others, by_source)
  local left = {}
  local function count(found, change)
    local key = found.message .. (by_source and found.source or "")
    left[key] = (left[key] or 0) + change
    return left[key]
  end
  for _, found in ipairs(others) do
    count(found, 1)
  end
  return lists.filter(errors, function(found)
    return count(found, -1) < 0
  end)
end

---@alias space.lsp.Edit { path: string, text: string, was?: string }

---@param client space.lsp.Client
---@param edits space.lsp.Edit[]
---@return string[]
local function compare(client, edits)
  local errors, lines = { was = {}, text = {} }, {}
  for _, version in ipairs({ "was", "text" }) do
    for _, edit in ipairs(edits) do
      client:show(edit.path, edit[version] or "")
    end
    for index, edit in ipairs(edits) do
      errors[version][index] = edit[version] and errors_in(client, edit.path, edit[version]) or {}
    end
  end
  for index, edit in ipairs(edits) do
    -- Lines move, so an old error is known by its message: first on a line that reads the same, then on any.
    local now, before = errors.text[index], errors.was[index]
    for _, found in ipairs(subtract(subtract(now, before, true), subtract(before, now, true), false)) do
      table.insert(lines, ("%s:%d: error: %s"):format(edit.path, found.line, found.message))
    end
  end
  return lines
end

---The errors that the files have now that they are written, and didn't have before.
---@param edits space.lsp.Edit[]
---@return string?
function lsp.new_errors(edits)
  local groups, by_server, lines = {}, {}, {}
  for _, edit in ipairs(edits) do
    local server = lsp.serves(edit.path)
    if server and #edit.text <= MAX_TEXT_BYTES then
      if not by_server[server] then
        by_server[server] = {}
        table.insert(groups, by_server[server])
      end
      table.insert(by_server[server], { path = project.relative(edit.path), text = edit.text, was = edit.was })
    end
  end
  for _, group in ipairs(groups) do
    local found = ask(group[1].path, function(client)
      return compare(client, lists.slice(group, 1, MAX_FILES))
    end)
    if found and #group > MAX_FILES then
      table.insert(found, ("[Only %d of %d files were checked for types]"):format(MAX_FILES, #group))
    end
    lists.extend(lines, found or {})
  end
  return lines[1] and output.first(lines, MAX_ERRORS)
end

---@class space.lsp.Place
---@field path string Absolute for a file outside the project.
---@field line integer
---@field character integer From 0, in UTF-16 units.

---@param text string
---@param use { line: integer, first: integer }
---@return integer # as `space.lsp.Place` counts it
function lsp.character(text, use)
  local start = use.first
  while start > 1 and text:byte(start - 1) ~= 10 do
    start = start - 1
  end
  -- A character of four bytes is two units.
  return #text:sub(start, use.first - 1):gsub("[\128-\191]", ""):gsub("[\240-\247]", "..")
end

---@param kind "definition"|"references" references include the definition
---@param path string
---@param name string
---@param line integer
---@return space.lsp.Place[]? # nil where no server knows any
function lsp.find(kind, path, name, line)
  return ask(path, function(client)
    local text, position, places = space.fs.read(path), nil, {}
    for _, use in ipairs(space.code.occurrences(text, languages.of(path).grammar, name)) do
      position = position or use.line == line and { line = line - 1, character = lsp.character(text, use) }
    end
    client:show(path, text)
    local params = { textDocument = { uri = client:uri(path) }, position = position }
    if kind == "references" then
      params.context = { includeDeclaration = true }
    end
    local found = position and client:request("textDocument/" .. kind, params) or {}
    for index, location in ipairs(found.uri and { found } or found) do
      local start = location.range.start
      places[index] = { path = client:path_of(location.uri), line = start.line + 1, character = start.character }
    end
    return places[1] and places
  end)
end

return lsp
