-- A file as regions: its definitions, and the rest in blocks.

local endings = require("space.endings")
local languages = require("space.languages")

local regions = {}

local MAX_FILE_BYTES, MIN_BLOCK_LINES, MAX_BLOCK_LINES = 1000000, 6, 24

---@class space.Region
---@field path string
---@field first integer
---@field last integer inclusive
---@field text string exactly those lines, with LF between them
---@field comments? integer[] as in its file
---@field name? string such as `Cache.clear`; nil for a block
---@field kind? string as in `space.code.outline`
---@field partial? boolean a window of a definition that is too long to send whole
---@field is_test? boolean
---@field score number

---`comments` has, for each line of a comment or a docstring, the line at which that begins.
---@alias space.SourceFile { bytes: integer, lines: string[], comments: integer[], regions: space.Region[] }

---@param path string
---@return boolean
function regions.is_test(path)
  local words = "/" .. path:gsub("(%l)(Tests?%.)", "%1_%2"):lower()
  return (words:find("[/_.-]tests?[/_.-]") or words:find("[/_.]spec[/.]") or words:find("/conftest%.py$")) ~= nil
end

---@param path string
---@return space.SourceFile? # nil for what is missing, secret, unreadable, binary or over 1 MB
function regions.open(path)
  local readable, text = pcall(function()
    local info, cells = assert(space.fs.info(path)), path:find("%.ipynb$") and require("space.files").editable
    return not info.secret and (cells or info.size <= MAX_FILE_BYTES) and (cells or space.fs.read)(path)
  end)
  if not (readable and text) or #text > MAX_FILE_BYTES then
    return nil
  end
  local lines, comments, in_string, is_docstring = endings.split(text), {}, false, false
  for number, line in ipairs(lines) do
    local head = line:match("^%s*(.?.?.?.?)") .. " "
    if not in_string then
      is_docstring = head:find('^r?"""') ~= nil
    end
    if is_docstring or head:find("^[#*] ") or head:find("^/[/*]") or head:find("^%*/") or head:find("^%-%-[- ]") then
      comments[number] = comments[number - 1] or number
    end
    if line:find('"""', 1, true) and select(2, line:gsub('"""', "")) % 2 == 1 then
      in_string = not in_string
    end
  end
  local file, next_line, is_test =
    { bytes = #text, lines = lines, comments = comments, regions = {} }, 1, regions.is_test(path)
  local function add(region, first, last)
    while last > first and not lines[last]:find("%S") do
      last = last - 1
    end
    region.first, region.last, region.text, region.comments =
      first, last, table.concat(lines, "\n", first, last), comments
    -- Rust keeps tests in the file that they test.
    region.path, region.score, region.is_test = path, 0, is_test or region.text:find("^%s*#%[[%w:]*test") ~= nil
    if region.text:find("[%w\128-\255]") then
      table.insert(file.regions, region)
    end
    next_line = last + 1
  end
  local function add_blocks(last)
    for number = next_line, last do
      local size, is_blank = number - next_line + 1, not lines[number]:find("%S")
      if is_blank and not lines[next_line]:find("%S") then
        next_line = number + 1
      elseif number == last or size >= MAX_BLOCK_LINES or is_blank and size > MIN_BLOCK_LINES then
        add({}, next_line, number)
        next_line = number + 1
      end
    end
  end
  -- Without a grammar this fails, and the whole file comes in blocks.
  local parsed, outline = pcall(space.code.outline, table.concat(lines, "\n"), (languages.of(path) or {}).grammar)
  for index, definition in ipairs(parsed and outline or {}) do
    local first, last, kind = definition.first_line, math.min(definition.last_line, #lines), definition.kind
    if first >= next_line then
      -- A function keeps what is nested in it. Anything else ends before its first member that isn't a variable.
      local inner = index + 1
      while outline[inner] and outline[inner].line <= last and outline[inner].kind == "variable" do
        inner = inner + 1
      end
      local member = kind ~= "function" and kind ~= "method" and outline[inner] and outline[inner].first_line
      if member and definition.line < member and member <= last then
        last = math.max(definition.line, (comments[member - 1] or member) - 1)
      end
      add_blocks((comments[first - 1] or first) - 1)
      add(
        { name = (definition.parent and definition.parent .. "." or "") .. definition.name, kind = kind },
        first,
        last
      )
    end
  end
  add_blocks(#lines)
  return file
end

---@param path string
---@return space.Region[] # in order; the comment above a definition is in none
function regions.of(path)
  return (regions.open(path) or { regions = {} }).regions
end

return regions
