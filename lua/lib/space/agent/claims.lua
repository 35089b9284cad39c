-- Reads an answer for signs of work that it speaks of, or shows, but that no tool did.

local languages = require("space.languages")
local output = require("space.output")
local project = require("space.project")

local claims = {}

-- Only so much of an answer is read.
local MAX_BYTES = 20000
local VERBS = " saved created wrote written updated edited modified changed added fixed deleted removed renamed "
  .. "replaced implemented "
-- Beside those of the languages that space knows.
local TEXT_EXTENSIONS = {}
for extension in ("txt md rst html css xml csv yml yaml ini cfg conf sql"):gmatch("%S+") do
  TEXT_EXTENSIONS[extension] = true
end
local FILLERS = { now = true, just = true, successfully = true, also = true, have = true, has = true }

---The words of a text that look like files' paths.
---@param text string
---@return string[]
function claims.paths_in(text)
  local paths = {}
  for word in output.head(text, MAX_BYTES):gmatch("[%w_./\128-\255-]+") do
    local path = #word < 300 and word:gsub("%.+$", ""):gsub("^%./", ""):match("^.*[^./]%.%a%w*$")
    if path and (languages.of(path) or TEXT_EXTENSIONS[path:match("%w+$")] or project.exists(path)) then
      table.insert(paths, path)
    end
  end
  return paths
end

---@class agent.Claim
---@field paths string[] the files that its sentence names
---@field is_own boolean it is in the first person, so it describes nobody else's change
---@field is_creation boolean
---@field is_sure? boolean it can't be true

---The sentences that report a change. They are found in English only.
---@param answer string
---@return agent.Claim[]
local function find(answer)
  local prose = output.head(answer, MAX_BYTES):gsub("```.-```", "\n"):gsub("’", "'"):gsub("[.!?] ", "\n")
  local found = {}
  for sentence in prose:gmatch("[^\n]+") do
    local before = ""
    for token in sentence:lower():gmatch("[%w'.]+") do
      local word, is_own = token:gsub("%.+$", ""), before == "i" or before == "i've"
      if VERBS:find(" " .. word .. " ", 1, true) and (is_own or before == "" or before == "been") then
        local is_creation = word == "created" or word == "saved" or word == "wrote"
        table.insert(found, { paths = claims.paths_in(sentence), is_own = is_own, is_creation = is_creation })
        break
      elseif not FILLERS[word] then
        before = word
      end
    end
  end
  return found
end

---@param paths string[] as an answer names them, perhaps without their folders
---@param changed string[]
---@return boolean
local function any_among(paths, changed)
  for _, path in ipairs(paths) do
    for _, other in ipairs(changed) do
      if ("/" .. other):sub(-#path - 1) == "/" .. path or path:sub(-#other - 1) == "/" .. other then
        return true
      end
    end
  end
  return false
end

---The first claim of an answer that the changes don't bear out.
---@param answer string
---@param job space.Job
---@param changed string[] the files that the conversation has changed
---@param has_changed boolean this turn has changed some
---@return agent.Claim?
function claims.first_empty(answer, job, changed, has_changed)
  for _, claim in ipairs(find(answer)) do
    local path = claim.paths[1]
    if not path and claim.is_own and not has_changed then
      return claim
    elseif path and not any_among(claim.paths, changed) then
      local exists = project.exists(path) or space.fs.list("", { glob = path:match("[^/]*$"), limit = 1 }).total > 0
      -- A sentence may name a file that it doesn't speak of, as in "I fixed the import of a.py", or no file at all.
      local was_to_be_made = not exists and claim.is_creation
      -- With a diff attached, a claim may describe that, as a commit message does.
      local may_describe = exists and job.attachments[1]
      claim.is_sure = was_to_be_made or claim.is_own and not has_changed
      if not may_describe and (claim.is_sure or not has_changed) then
        return claim
      end
    end
  end
end

---Whether an answer shows code for the project that is in none of its files: a new version of a definition that the
---model has seen, or the text of a file that is named.
---@param answer string
---@param request string
---@param seen string what the tools and the host have shown the model
---@return boolean
function claims.shows_unwritten_code(answer, request, seen)
  answer = output.head(answer, MAX_BYTES)
  if not answer:find("```", 1, true) then
    return false
  end
  local extensions = {}
  for _, path in ipairs(claims.paths_in(request .. "\n" .. answer:gsub("```.-```", "\n"))) do
    extensions[path:match("%w+$"):lower()] = true
    extensions[(languages.of(path) or {}).name or path] = true
  end
  for label, code in answer:gmatch("```(%w*)[^\n]*\n(.-)```") do
    local is_new, is_for_the_project = false, extensions[label:lower()] or label == "diff"
    for line in code:gmatch("%S[^\r\n]*") do
      is_new = is_new or not seen:find(line, 1, true)
      local signature = #line < 300 and line:match("^%l+ [%w_]+[({:]")
      if signature and seen:find(signature, 1, true) then
        is_for_the_project = true
      end
    end
    if is_new and is_for_the_project then
      return true
    end
  end
  return false
end

return claims
