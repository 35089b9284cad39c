-- Puts quotes around the variables and the commands that a shell script leaves bare.

local source = require("space.guided.source")
local words = require("space.guided.words")

local EXPANSIONS = { "()(%$%b{})", "()(%$[%w_@]+)", "()(%$%b())" }
-- These are meant to split into several words.
local LISTS = "%w*flags|%w*opts|%w*options|%w*args|[%w_]*_flags|[%w_]*_opts|[%w_]*_args"

---@param line string
---@return string
local function quoted(line)
  local is_list = line:find("^%s*for ") or line:find("((", 1, true) or source.is_comment(line)
  line = line:gsub("^(%s*for %S+ in )%$%(ls ([^\n)]*[*][^)]*)%)", "%1%2"):gsub("^(%s*for %S+ in )%$[@*]", '%1"$@"')
  for _, expansion in ipairs(EXPANSIONS) do
    local whole = line
    line = whole:gsub(expansion, function(at, bare)
      local before = whole:sub(1, at - 1):gsub(".*%$%(%f[^(]([^)]*)$", "%1"):gsub('%b""', ""):gsub("%b''", "")
      local is_safe = before:find("[\"']") or before:find("^%s*[%w_]+=%S*$") or is_list and not whole:find("*", 1, true)
      return not (is_safe or words.find(bare, LISTS)) and '"' .. bare .. '"' or nil
    end)
  end
  return line
end

---@param file guided.File
---@return string
return function(file)
  local ending
  return (
    file.text:gsub("[^\n]+", function(line)
      -- A here-document is text.
      local is_text = ending ~= nil
      ending = is_text and line:match("%S+") ~= ending and ending
        or not is_text and line:match("[^<]<<%-? ?[\"']?(%a[%w_]*)")
        or nil
      return not is_text and quoted(line) or nil
    end)
  )
end
