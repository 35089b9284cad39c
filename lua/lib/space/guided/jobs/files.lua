-- Moves, copies and deletes files. A moved module's imports follow it.

local change = require("space.guided.change")
local project = require("space.project")
local source = require("space.guided.source")
local words = require("space.guided.words")

local files = {}

---The mentions of a file that was renamed within its folder.
---@param from string
---@param to string
---@return table<string, string>
local function mentions(from, to)
  local old, extension = from:match("([^/]+)(%.%w+)$")
  local new, texts = to:match("([^/]+)%.%w+$"), {}
  if not (old and new) or project.folder(from) ~= project.folder(to) then
    return texts
  end
  for _, match in ipairs(space.fs.search(old, { literal = true }).matches) do
    local file = not texts[match.path] and not source.is_data(match.path) and source.open(match.path)
    if file then
      local is_qualified = file.text:find("import " .. words.whole(old) .. "\n")
      local text = file.text:gsub(words.whole(old .. extension), (to:match("[^/]*$"):gsub("%%", "%%%%")))
      text = text:gsub("[^\n]+", function(line)
        if line:find("^%s*from ") and not is_qualified then
          return (line:gsub(words.whole(old) .. "( import)", new .. "%1"))
        elseif extension == ".py" then
          return is_qualified and line:gsub(words.whole(old) .. (line:find("import ") and "" or "%f[.]"), new) or nil
        end
        return words.find(line, "import|require|from") and line:gsub(words.whole(old) .. "%f[\"']", new) or nil
      end)
      texts[match.path] = text ~= file.text and text or nil
    end
  end
  return texts
end

---@param asked guided.Request
---@param from string
---@return string? # the path that the file is to have
function files.destination(asked, from)
  local rest = (asked.text:match("%f[%w]i?n?to%s+(.+)") or ""):gsub("^an? ", ""):gsub("^the ", ""):gsub("^new ", "")
  local to = asked.missing[1]
    or (rest:match("called (%S+)") or rest:match("^%S+") or ""):gsub("[`'\",]", ""):gsub("%.$", "")
  local is_renaming = words.find(asked.prose, "rename") and not to:find("/")
  local folder = is_renaming and project.folder(from) or not asked.missing[1] and to:gsub("/+$", "") or ""
  return to ~= "" and project.join(folder, (is_renaming or asked.missing[1]) and to or from:match("[^/]*$")) or nil
end

---@param asked guided.Request
---@return string?, string?
function files.run(asked)
  local answers = {}
  if words.find(asked.prose, "delete|remove") and not words.find(asked.prose, "move|rename|copy") then
    for index, path in ipairs(asked.files) do
      answers[index] = change.call("delete_file", { path = path })
    end
    return table.concat(answers, "\n")
  end
  for index, from in ipairs(asked.missing[1] and { asked.files[1] } or asked.files) do
    local target = files.destination(asked, from)
    if not target or asked.missing[1] and asked.files[2] and not words.find(asked.prose, "update|fix") then
      return nil, "Could not tell what goes where. Say it as: move OLD to NEW."
    end
    local is_copy = words.find(asked.prose, "copy|duplicate")
    answers[index] = change.call(is_copy and "copy_file" or "move_file", { source = from, destination = target })
    local texts = is_copy and {} or mentions(from, target)
    change.write(texts)
    answers[index] = answers[index]
      .. (next(texts) and (", and updated %s"):format(table.concat(change.paths(texts), ", ")) or "")
      .. "."
  end
  return table.concat(answers, "\n")
end

return files
