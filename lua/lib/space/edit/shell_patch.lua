-- Reads a command line that calls `apply_patch`, which some models know as a program.

local project = require("space.project")
local syntax = require("space.dialect.syntax")

local shell_patch = {}

local NAMES = { apply_patch = true, applypatch = true, ["apply-patch"] = true }
local SHELLS = { bash = true, sh = true, zsh = true }
local ESCAPES = { n = "\n", t = "\t", r = "\r", ["\\"] = "\\", ["'"] = "'", ['"'] = '"' }
local MAX_NESTING = 3
local ALONE = "Nothing was run: apply_patch is a tool, not a program. Call the apply_patch tool with the patch, and "
  .. "run any other command by itself."

---@class space.ShellCommand
---@field [integer] string its words
---@field input? string from a here-document
---@field is_piped? boolean into the next

---@param line string
---@param start integer of the line after the one with `<<`
---@param delimiter string
---@return string body
---@return integer after
local function read_document(line, start, delimiter)
  for at, text, after in line:gmatch("()([^\n]*)\n?()", start) do
    -- A line of a patch that starts with a space is context.
    if text:match("^\t*(.-)\r?$") == delimiter then
      return line:sub(start, at - 1), after
    end
  end
  return line:sub(start), #line + 1
end

---A part of a word. Nothing in it is expanded, since a model means a patch as it wrote it.
---@param line string
---@param at integer
---@return string? # nil where the word ends, or a quote is left open
---@return integer? after
local function read_part(line, at)
  local delimiter, start = line:match('^"%$%(cat%s*<<%-?%s*[\'"]?([%w_]+)[\'"]?[ \r]*\n()', at)
  if delimiter then
    local body, after = read_document(line, start, delimiter)
    return body, line:match('^%s*%)"()', after)
  end
  local quote = line:match("^%$?'", at) or line:match('^"', at)
  if not quote then
    local escaped, after = line:match("^\\(.)()", at)
    if escaped then
      return escaped:gsub("\n", ""), after
    end
    return line:match("^([^%s'\"\\;&|<>][^%s'\"\\;&|<>$]*)()", at)
  end
  start = at + #quote
  local stop = quote == "'" and line:find("'", start, true) or syntax.closing_quote(line, start, quote:sub(-1))
  local body = stop and line:sub(start, stop - 1)
  if body and quote ~= "'" then
    body = quote == '"' and body:gsub('\\([$`"\\])', "%1") or body:gsub("\\(.)", ESCAPES)
  end
  return body, stop and stop + 1
end

---@param line string
---@param at integer
---@return string? # nil where none starts
---@return integer after
local function read_word(line, at)
  local parts = {}
  while true do
    local part, after = read_part(line, at)
    if not (part and after) then
      return parts[1] and table.concat(parts), at
    end
    table.insert(parts, part)
    at = after
  end
end

---@param line string
---@return space.ShellCommand[]
local function read_commands(line)
  local commands, waiting, at = { {} }, {}, 1
  while at <= #line do
    local command, arrows, start = commands[#commands], line:match("^(<<[<-]?)[ \t]*()", at)
    local word, after = read_word(line, start or at)
    local sign = line:match("^[&|]+", at) or line:sub(at, at)
    if arrows == "<<<" then
      command.input = word
    elseif arrows then
      table.insert(waiting, { command = command, delimiter = word or "" })
    elseif word then
      table.insert(command, word)
    elseif sign:find("^[;&|\n]") then
      command.is_piped, after = sign == "|", at + #sign
      if command[1] then
        commands[#commands + 1] = {}
      end
      while sign == "\n" and waiting[1] do
        local document = table.remove(waiting, 1)
        document.command.input, after = read_document(line, after, document.delimiter)
      end
    else
      -- A redirection counts as a word, which no form below allows.
      if sign:find("%S") then
        table.insert(command, sign)
      end
      after = at + 1
    end
    at = after
  end
  if not commands[#commands][1] then
    table.remove(commands)
  end
  return commands
end

---@param command space.ShellCommand
---@return string? # what it prints, if that is plain to see
local function printed(command)
  if command[1] == "cat" and #command == 1 then
    return command.input
  elseif
    command[1] == "echo" and #command == 2 or command[1] == "printf" and #command == 3 and command[2]:find("^%%s")
  then
    return command[#command]
  end
end

---@param line string
---@param folder? string in which the line runs
---@param depth? integer
---@return { patch: string, cwd?: string }? # the arguments of the tool; nil for a line that doesn't call `apply_patch`
---@return string? problem # it does, but in a way that can't be followed
function shell_patch.read(line, folder, depth)
  if not line:find("apply[_-]?patch") or (depth or 0) > MAX_NESTING then
    return nil
  end
  local commands, calls_it = read_commands(line), false
  for _, command in ipairs(commands) do
    calls_it = calls_it or NAMES[command[1]] ~= nil
  end
  local first = 1
  while commands[first] and commands[first][1] == "cd" and #commands[first] == 2 do
    local to = commands[first][2]
    folder = to:find("^/") and to or project.join(folder or "", to)
    first = first + 1
  end
  local source, last = commands[first] or {}, commands[#commands] or {}
  if source == last and SHELLS[(last[1] or ""):match("[^/]*$")] and #last == 3 and last[2]:find("^%-l?c$") then
    return shell_patch.read(last[3], folder, (depth or 0) + 1)
  end
  local patch
  if source == last then
    patch = #last == 1 and last.input
      or #last == 2 and (last[2] == "-" and last.input or last[2]:find("\n") and last[2])
  elseif first + 1 == #commands and source.is_piped and #last == 1 then
    patch = printed(source)
  end
  if patch and NAMES[last[1]] then
    return { patch = patch, cwd = folder }
  end
  return nil, calls_it and ALONE or nil
end

return shell_patch
