-- What can be read off a request without a model: its files, names, quotations and search terms.

local output = require("space.output")
local words = require("space.guided.words")

local request = {}

request.ORDERS = "fix|change|update|edit|correct|repair|modify|replace|remove|delete|refactor|rewrite|handle|convert"
  .. "|add|make|implement|put|insert|append|set|bump|raise|lower|increase|decrease|reduce|switch|turn|enable|disable"
  .. "|use|double|halve|drop|create|write|rename|move|commit|get|upgrade"

local ASKING = "what|whats|which|where|why|how|who|when does|when is|is|are|does|do i|do we|did|can i"
  .. "|explain|describe|summari[sz]e|tell me|review|show me|find|list|i'm wondering|i wonder|i can't remember|remind me"
local NEGATIONS = "[Dd]on'?t|[Dd]o not|[Ww]ithout|but keep|but not|[Ll]eave|[Nn]o need"
local MAX_BYTES_READ = 4000
local MAX_FILES = 20000
local EXTENSIONS = words.set([[
  c cc cfg conf cpp cs css csv env go h hpp htm html ini java js json jsonl jsx kt log lua md mjs cjs php pl py rb rs
  rst scss sh sql svg swift toml ts tsv tsx txt vue xml yaml yml
]])
local BARE_FILES = words.set("Makefile Dockerfile LICENSE .gitignore .dockerignore .editorconfig .env .env.example")

---@class guided.Request
---@field text string
---@field prose string the text without its quotations and file names, for reading its intent
---@field files string[] the project's files that it names
---@field missing string[] the files that it names and the project lacks
---@field names string[] the words that look like identifiers
---@field quoted string[]
---@field terms string[]
---@field paths string[] all the project's files
---@field recent string[] the files that the conversation last changed
---@field job space.Job

---@param text string
---@return string[] quoted
---@return string rest
local function quotations(text)
  local quoted = {}
  local function take(inner)
    quoted[#quoted + 1] = inner
    return " QUOTE "
  end
  local rest = (" " .. text .. " "):gsub("```.-```", " "):gsub("“(.-)”", take):gsub('"([^"\n]+)"', take)
  return quoted, (rest:gsub("[%s(=]'([^\n]-)'%f[^%w']", take):gsub("`", ""))
end

---@param word string
---@param paths string[]
---@return string[]
local function files_called(word, paths)
  if word:find("[./]") then
    local ok, info = pcall(space.fs.info, word)
    if ok and info and info.kind == "file" then
      return { info.path }
    end
  end
  local found, ending = {}, "/" .. word:lower()
  if
    word:find(".", 1, true)
    or BARE_FILES[word]
    or ending:find("^/%a+file$")
    or word:find("^%u+$")
    or ending == "/readme"
  then
    for _, path in ipairs(paths) do
      local lower = "/" .. path:lower()
      local is_document = lower:gsub("%.md$", ""):gsub("%.rst$", "") == ending
      found[#found + 1] = (lower:sub(-#ending) == ending or is_document) and path or nil
    end
  end
  return found
end

---@param word string
---@return boolean
local function looks_like_file(word)
  local is_library = word:find("^%u%l+%.js$") or word == "node.js" or word == "console.log" or word == "process.env"
  return BARE_FILES[word] or EXTENSIONS[word:match("[%w_]%.(%w+)$")] and not is_library and not word:find("//") or false
end

---@param text string
---@param job space.Job
---@param recent? string[]
---@return guided.Request
function request.read(text, job, recent)
  local paths, head = space.fs.list("", { limit = MAX_FILES }).paths, output.head(text, MAX_BYTES_READ):gsub("’", "'")
  local files, missing, names = {}, {}, {}
  for _, path in ipairs(paths) do
    files[#files + 1] = path:find(" ") and head:find(path, 1, true) and path or nil
    head = path == files[#files] and head:gsub(words.escape(path), "FILE") or head
  end
  local function note_file(token)
    local word = token:gsub("%.+$", ""):gsub("^%./", "")
    local found = files_called(word, paths)
    for _, path in ipairs(found) do
      words.include(files, path)
    end
    if not found[1] and looks_like_file(word) then
      words.include(missing, word)
    end
    return (found[1] or looks_like_file(word)) and "FILE" .. token:match("%.*$") or nil
  end
  local bare = head:gsub("[%w_./\128-\255-]+", note_file)
  for _, attachment in ipairs(job.attachments) do
    if attachment.is_file and words.index(paths, attachment.label) then
      words.include(files, attachment.label)
    end
  end
  for before, name, after in bare:gmatch("(`?)([%a_][%w_]*)([(`]?)") do
    if name ~= "FILE" and (before ~= "" or after ~= "" or name:find("_") or name:find("%l%u")) then
      words.include(names, name)
    end
  end
  return {
    text = text,
    prose = output.trim((select(2, quotations(bare)))),
    files = files,
    missing = missing,
    names = names,
    quoted = (quotations(head)),
    terms = words.terms((bare:gsub("FILE", ""))),
    paths = paths,
    recent = recent or {},
    job = job,
  }
end

---The prose without the clauses that say what not to do.
---@param asked guided.Request
---@return string
function request.wanted(asked)
  local text = asked.prose:gsub("don't want", "want no")
  for negation in NEGATIONS:gmatch("[^|]+") do
    text = text:gsub("%f[%w]" .. negation .. " [^.,;!?]*", "")
  end
  return text
end

---@param asked guided.Request
---@return boolean
function request.is_question(asked)
  local text = asked.prose
  local is_polite = words.find(text, "[cw]%a+ you|can we") and not words.find(text, "you tell|you find|you check")
  if words.find(text, "what i want|what i need|what i'd like|and fix|then fix|and change|and correct") then
    return false
  end
  local asks = words.opens(text:gsub(" and ", " "):gsub(", which ", " "), ASKING) or text:find("%?") and not is_polite
  return asks and not words.opens(text:gsub(" and ", " "), request.ORDERS) or false
end

return request
