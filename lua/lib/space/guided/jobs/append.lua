-- Adds lines to a file that is a list, such as .gitignore. The lines are the request's own words.

local change = require("space.guided.change")
local project = require("space.project")
local words = require("space.guided.words")

local append = {}

local FILLER =
  words.set("the a an all any my our and git file files folder folders directory directories line too also gitignore")

---@param asked guided.Request
---@param path string
---@return string[]
local function entries(asked, path)
  local found = {}
  local text = asked.text:gsub(words.escape(path), ""):gsub("[`,]", ""):gsub("[.?!]+%f[%s%z]", " .")
  local part = text:match("[Aa]dd (.-) to ") or text:match("[Ii]gnores? (.+)") or text
  -- "Have git ignore both" points back.
  part = words.find(part, "both|them|those|these|it") == 1 and text or part:gsub(" %. .*", "")
  for _, pattern in ipairs({ "^%S*[./*_]%S*%w%S*$", "^%w%S*[/*]$", "^[%w=<>.-]+$" }) do
    local is_wanted = not pattern:find("=") or not found[1] and part ~= text
    for word in part:gmatch("%S+") do
      local is_folder = part:find(words.escape(word) .. " folder") or part:find(words.escape(word) .. " director")
      if (is_wanted and word:find(pattern) or is_folder) and word ~= "." and not FILLER[word] then
        local is_extension = path:find("ignore$") and word:find("^%.%w+$") and part:find(word .. " files", 1, true)
        words.include(found, is_extension and "*" .. word or word)
      end
    end
  end
  return found
end

---@param path string
---@param lines string[] those that it has already are left out
---@return string
function append.lines(path, lines)
  local text = (project.read(path) or ""):gsub("([^\n])$", "%1\n")
  for _, line in ipairs(lines) do
    text = text .. (("\n" .. text):find("\n" .. words.escape(line) .. "\r?\n") and "" or line .. "\n")
  end
  change.write({ [path] = text })
  return ("%s now lists %s."):format(path, table.concat(lines, ", "))
end

---@param asked guided.Request
---@return string?, string?
function append.run(asked)
  local path = ".gitignore"
  for _, named in ipairs(words.find(asked.prose, "g?i?t?ignor%a+") and {} or asked.files) do
    path = (named:find("ignore$") or named:find("%.txt$")) and named or path
  end
  local lines = asked.quoted[1] and asked.quoted or entries(asked, path)
  if not lines[1] or #lines > 4 then
    return require("space.guided.jobs.edit")(asked)
  end
  return append.lines(path, lines)
end

return append
