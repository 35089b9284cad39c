-- Whether a word in a comment, in the docs or in a string speaks of a symbol.

local targets = require("space.refactor.targets")

local mentions = {}

local DOCS = { md = true, mdx = true, rst = true, txt = true, adoc = true }
-- What stands before a name in examples and in the markup of docs.
local BEFORE_CODE = { "[`.=]$", ">>>", ":: $", "[@:]param[^:]* $", "from %S+ import " }

---Where the name stands as a whole word.
---@param text string
---@param name string
---@return integer[]
function mentions.find(text, name)
  -- Beyond ASCII, all is taken for letters but the usual quotes, dashes and spaces.
  local words, found = text:gsub("\226\128.", "   "):gsub("\194[\160\171\187]", "  "), {}
  for first in words:gmatch("%f[%w_$\128-\255]()" .. name:gsub("%p", "%%%0") .. "%f[^%w_$\128-\255]") do
    table.insert(found, first)
  end
  return found
end

---Whether a mention in a comment or in docs is the name, and not the word that it is spelt like.
---@param text string
---@param first integer
---@param last integer
---@return boolean
local function reads_as_code(text, first, last)
  local before = text:sub(math.max(first - 80, 1), first - 1):match("[^\n]*$")
  for _, pattern in ipairs(BEFORE_CODE) do
    if before:find(pattern) then
      return true
    end
  end
  local is_plain_word = text:sub(first, last):find("^%u?%l*$")
  local is_alone = not before:find("%S") and text:find("^\r?\n", last + 1)
  local is_proper_name = before:find("%l $") and text:find("^%u", first)
  return not is_plain_word or (text:find("^[(`]", last + 1) or is_alone or is_proper_name) ~= nil
end

---@param file space.UsageFile
---@param symbol space.Symbol
---@param is_unique boolean
---@return fun(first: integer, last: integer, line: integer): boolean # whether a mention that is no identifier follows
function mentions.in_prose(file, symbol, is_unique)
  local comments = file.family and space.code.comments(file.text, file.grammar) or {}
  -- A changelog tells of the names as they were.
  local is_doc = DOCS[file.path:match("%.(%w+)$")] and not file.path:lower():find("change[sl][^/]*$")
  local own = symbol.use.definition or symbol.use.within or { first_line = 1, last_line = math.huge }
  return function(first, last, line)
    local is_near = file == symbol.file and line >= own.first_line - 1 and line <= own.last_line
    for _, comment in ipairs(comments) do
      if comment.first <= first and last <= comment.last then
        local is_heading = is_near and line == own.first_line - 1 and symbol.kind ~= "local"
        return is_heading or (is_unique or is_near) and reads_as_code(file.text, first, last)
      end
    end
    return is_unique and is_doc and reads_as_code(file.text, first, last) or false
  end
end

---Whether a Python string names the symbol: in `__all__`, or as in `mock.patch("shop.cart.total")`.
---@param file space.UsageFile
---@param symbol space.Symbol
---@param first integer
---@param has_variable boolean the file's own top-level variable of that name is being renamed
---@return boolean
function mentions.in_string(file, symbol, first, has_variable)
  if symbol.kind ~= "global" or file.family ~= "python" then
    return false
  end
  for start, list in file.text:gmatch("__all__[^=\n]*= *()([%[(][^%])]*)") do
    if start < first and first < start + #list then
      -- A package may list what it imports with `*`.
      return has_variable or not file.uses[1] and targets.depth(targets.of_file(file.path), symbol.file.path) ~= nil
    end
  end
  local module = file.text:sub(math.max(first - 200, 1), first - 1):match("[\"']([%w_.]+)[.:]$")
  return module ~= nil and targets.depth(targets.of_module(file.path, module), symbol.file.path) ~= nil
end

return mentions
