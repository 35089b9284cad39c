-- Reads a unified diff, or a `*** Begin Patch` envelope. Line counts are ignored, since models get them wrong.

local endings = require("space.endings")

local patch = {}

---@class space.PatchLine
---@field mark " "|"-"|"+"
---@field text string
---@field bare? boolean it had no mark, so it may be prose or a gap
---@field unended? boolean "\ No newline at end of file" follows it

---@class space.Hunk
---@field [integer] space.PatchLine
---@field start? integer the line that the header names
---@field anchors string[] lines that come before it, from `@@ text`
---@field at_end? boolean

---@class space.FilePatch
---@field action "add"|"update"|"delete"
---@field path string
---@field to? string
---@field hunks space.Hunk[]
---@field mode? string a mode that it asks for

local ESCAPES = { n = "\n", t = "\t", r = "\r" }
-- Two long paths fit. It bounds the time that the patterns for headers can take.
local MAX_HEADER_BYTES = 10000
local USAGE = "Send a unified diff: `--- a/PATH`, `+++ b/PATH`, `@@`, then lines that start with a space, - or +."

---@param line string
---@return string line
local function header(line)
  if #line > MAX_HEADER_BYTES then
    error(("A header line of the patch is over %d bytes. %s"):format(MAX_HEADER_BYTES, USAGE), 0)
  end
  return line
end

---A name as diff and git write it: quoted with escapes, or followed by a tab and a date.
---@param name string
---@return string
local function unquote(name)
  local quoted = header(name):match('^"(.*)"')
  if not quoted then
    return (name:gsub("\t.*", ""):gsub(" +$", ""))
  end
  return (
    quoted:gsub("\\(.)([0-7]?[0-7]?)", function(first, digits)
      local code = #digits == 2 and first:find("[0-3]") and tonumber(first .. digits, 8)
      return code and string.char(code) or (ESCAPES[first] or first) .. digits
    end)
  )
end

---@param old string
---@param new string
---@return space.FilePatch
local function from_names(old, new)
  if (old:find("^a/") or old == "/dev/null") and (new:find("^b/") or new == "/dev/null") then
    old, new = old:gsub("^a/", ""), new:gsub("^b/", "")
  end
  if old == "/dev/null" or new == "/dev/null" then
    return { action = new == "/dev/null" and "delete" or "add", path = new == "/dev/null" and old or new, hunks = {} }
  end
  -- `diff file.orig file` names two files and means one.
  return { action = "update", path = old ~= new and not space.fs.info(new) and old or new, hunks = {} }
end

---Takes in one of git's lines between `diff --git` and the first hunk.
---@param file space.FilePatch
---@param line string
local function read_git_header(file, line)
  if line:find("^Binary files ") or line == "GIT binary patch" or line:find("^copy from ") then
    error(("The patch for %s is binary or a copy, which apply_patch can't do. Nothing changed."):format(file.path), 0)
  end
  local from, to = line:match("^rename from (.+)"), line:match("^rename to (.+)")
  file.path = from and unquote(from) or file.path
  file.to = to and unquote(to) or file.to
  file.action = line:find("^new file") and "add" or line:find("^deleted file") and "delete" or file.action
  file.mode = line:match("^new mode (%d+)") or line:match("^new file mode (100755)") or file.mode
end

---@param file space.FilePatch
---@param line string
local function read_hunk_line(file, line)
  local hunk, mark = file.hunks[#file.hunks], line:sub(1, 1)
  local is_header = line:find("^@@")
  if not hunk or is_header and hunk[1] then
    hunk = { anchors = {} }
    table.insert(file.hunks, hunk)
  end
  if is_header then
    hunk.start = math.tointeger(tonumber(line:match("^@@+ *%-(%d+)") or ""))
    -- After numbers, git's own label follows, which may be cut short.
    local anchor = not hunk.start and header(line):gsub("@@+ *$", ""):match("^@@+ *(.*%w.*)")
    if anchor then
      table.insert(hunk.anchors, anchor)
    end
  elseif line == "*** End of File" then
    hunk.at_end = true
  elseif line:find("^\\ ") and hunk[1] then
    hunk[#hunk].unended = true
  elseif mark == " " or mark == "-" or mark == "+" then
    hunk[#hunk + 1] = { mark = mark, text = line:sub(2) }
  else
    hunk[#hunk + 1] = { mark = " ", text = line, bare = true }
  end
end

---Drops the gaps, fences and prose after each hunk.
---@param file space.FilePatch
local function trim_hunks(file)
  for index = #file.hunks, 1, -1 do
    local hunk = file.hunks[index]
    -- In a new file, an unmarked line can only be content.
    while hunk[1] and hunk[#hunk].bare and (file.action ~= "add" or hunk[#hunk].text:find("^`*$")) do
      hunk[#hunk] = nil
    end
    if not hunk[1] then
      table.remove(file.hunks, index)
    end
  end
  if file.action == "update" and not (file.hunks[1] or file.to or file.mode) then
    error(("The patch names %s but changes nothing in it. %s"):format(file.path, USAGE), 0)
  end
end

---@param text string
---@return space.FilePatch[]
function patch.parse(text)
  local lines, parsed = endings.split(text), {}
  ---@type space.FilePatch?, boolean, boolean
  local file, in_git_header, in_envelope = nil, false, false
  local index = 1
  while lines[index] do
    local line, previous = lines[index], file
    local verb, name = line:match("^%*%*%* (%a+) File: *(%S.*)")
    -- In a hunk, such a pair may also turn the line `-- a` into `++ b`.
    local is_header = line:find("^%-%-%- ")
      and (lines[index + 1] or ""):find("^%+%+%+ ")
      and (not file or in_git_header or (lines[index + 2] or ""):find("^@@") or lines[index + 1]:find("^%+%+%+ b/"))
    if verb == "Add" or verb == "Update" or verb == "Delete" then
      file, in_git_header = { action = verb:lower(), path = name:match(".*%S"), hunks = {} }, false
    elseif line:find("^%*%*%* Begin Patch") or line:find("^%*%*%* End Patch") then
      file, in_envelope = nil, line:find("Begin") ~= nil
    elseif file and line:find("^%*%*%* Move to: *%S") then
      file.to = line:match(": *(.*%S)")
    elseif line:find("^diff %-%-git ") then
      local path = unquote(line:match(' ("b/.*)') or line:match(" (b/.*)") or line:match(".* (.*)")):gsub("^b/", "")
      file, in_git_header = { action = "update", path = path, hunks = {} }, true
    elseif is_header and not (in_envelope and file) then
      local named = from_names(unquote(line:sub(5)), unquote(lines[index + 1]:sub(5)))
      if file and in_git_header then
        file.action, file.path = named.action, file.to and file.path or named.path
      else
        file = named
      end
      index, in_git_header = index + 1, false
    elseif file and in_git_header and not line:find("^@@") then
      read_git_header(file, line)
    elseif file then
      in_git_header = false
      read_hunk_line(file, line)
    elseif line:find("^@@") then
      error("A hunk comes before any file's name. " .. USAGE, 0)
    end
    if file and file ~= previous then
      table.insert(parsed, file)
    end
    index = index + 1
  end
  if not parsed[1] then
    error("The patch names no file. " .. USAGE, 0)
  elseif in_envelope then
    error("The patch has no `*** End Patch` line, so it may be cut off. Nothing changed.", 0)
  end
  for _, each in ipairs(parsed) do
    trim_hunks(each)
  end
  return parsed
end

return patch
