-- Adds an entry to a project's changelog, in the form of the newest one.

local endings = require("space.endings")
local files = require("space.files")
local lists = require("space.lists")
local output = require("space.output")

local changelog = {}

local NAMES = { changelog = true, changes = true, history = true, news = true, releases = true }
local EXTENSIONS = { [""] = true, md = true, markdown = true, rst = true, txt = true }
local NUMBER = "%d+%.%d[%w.+-]*"

---@return string
local function find()
  for _, path in ipairs(space.fs.list("", { depth = 1 }).paths) do
    local name, extension = path:lower():match("^(%a+)%.?(%a*)$")
    if NAMES[name] and EXTENSIONS[extension] then
      return path
    end
  end
  error("The project's top folder has no changelog, so nothing was changed. Leave out the note.", 0)
end

---@param line? string
---@return boolean
local function is_underline(line)
  return line ~= nil and #line >= 3 and line:find("^[-=~^+*]+%s*$") ~= nil
end

---@param lines string[]
---@return integer? # the first line that heads a version's entry
local function newest_heading(lines)
  for number, line in ipairs(lines) do
    local is_heading = line:find("^#") or is_underline(lines[number + 1]) or line:find("^%[?v?%d+%.%d")
    if is_heading and line:find(NUMBER) then
      return number
    end
  end
end

---@param lines string[]
---@param at integer the heading of the entry to imitate
---@param version string
---@param note string
---@return string[]
local function entry(lines, at, version, note)
  -- A link would lead to the older version.
  local heading = lines[at]:gsub("%[(.-)%]%b()", "%1"):gsub(NUMBER, version, 1)
  local new, body = { (heading:gsub("%d%d%d%d%-%d%d%-%d%d", os.date("%Y-%m-%d"))) }, at + 1
  if is_underline(lines[body]) then
    new[2], body = lines[body]:sub(1, 1):rep(utf8.len(new[1]) or #new[1]), body + 1
  end
  local bullet = table.concat(lines, "\n", body - 1):match("\n( *[-*] )") or "- "
  lists.extend(new, lines[body] == "" and { "" } or {})
  lists.extend(new, { bullet .. note, "" })
  return lists.extend(new, lines[at - 2] == "" and lines[at - 1] == "" and { "" } or {})
end

---Raises an error where the project has no changelog with an entry.
---@param version string
---@param note string
---@return space.Step? # nil where the newest entry has that note already
function changelog.step(version, note)
  local path = find()
  local was = files.read(path)
  local lines = endings.split(was)
  local at = newest_heading(lines)
  note = output.trim((note:gsub("%s+", " ")))
  if not at then
    error(path .. " has no entry to imitate, so nothing was changed. Leave out the note, and edit that file.", 0)
  elseif lines[at]:match(NUMBER) == version then
    local advice = " has an entry for that version, so nothing was changed. Leave out the note, and edit that entry."
    return not was:find(note, 1, true) and error(path .. advice, 0) or nil
  end
  local new = lists.extend(lists.slice(lines, 1, at - 1), entry(lines, at, version, note))
  local text = table.concat(lists.extend(new, lists.slice(lines, at, #lines)), "\n") .. (was:find("\n$") and "\n" or "")
  return { path = path, text = endings.adopt(text, was), was = was }
end

return changelog
