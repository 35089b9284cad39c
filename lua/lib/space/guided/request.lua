-- What can be read off a request without a model: its files, names, quotations and search terms.

local output = require("space.output")
local words = require("space.guided.words")

local request = {}

request.ORDERS = "fix|change|update|edit|correct|repair|modify|replace|remove|delete|refactor|rewrite|handle|convert"
  .. "|add|make|implement|put|insert|append|set|bump|raise|lower|increase|decrease|reduce|switch|turn|enable|disable"
  .. "|use|double|halve|drop|create|write|rename|move|commit|get|upgrade|scale|give|extend"

request.FAULTS =
  "bugs?|wrong|broken|breaks|crash%a*|fails?|should|shouldn't|supposed|instead|throws|typo|doesn't|isn't|never"

local ASKING = "what|whats|which|where|why|how|who|when does|when is|is|are|does|do i|do we|did|can i"
  .. "|explain|describe|summari[sz]e|tell me|review|show me|find|list|i'm wondering|i wonder|i can't remember|remind me"
local NEGATIONS = "[Dd]on'?t|[Dd]o not|[Ww]ithout|but keep|but not|[Ll]eave|[Nn]o need"
local SPARING = "stays?|leave|leaving|but keep|keeping|keep the %a+ ones|keep my|as they are"
  .. "|as it is|as is|alone|unchanged|untouched|still working|^not"
  .. "|don'?t touch|don'?t change|do not touch|do not change|but not|except|fine|not ready"
  .. "|%a+n't ready|%a+n't done|%a+n't finished|not done|not finished|not yet|unfinished|exclud%a+|skip"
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
  local text = asked.prose:gsub("don't want", "want no"):gsub("%f[%w][Nn]o %a+ing%f[%A]", "")
  for negation in NEGATIONS:gmatch("[^|]+") do
    text = text:gsub("%f[%w]" .. negation .. " [^.,;!?]*", "")
  end
  return text
end

---Splits at the marks that a space follows, outside quotations.
---@param text string
---@param marks string a Lua character class
---@return string[]
function request.clauses(text, marks)
  local found, start = {}, 1
  local masked = text
    :gsub('%b""', function(quoted)
      return ("_"):rep(#quoted)
    end)
    :gsub("e%.g%.", "____")
    :gsub("\n", "\1") .. "\1"
  for at in masked:gsub("(" .. marks .. ")([%s\1])", "\1%2"):gmatch("()\1") do
    local clause = output.trim(text:sub(start, at - 1))
    found[#found + 1], start = clause ~= "" and clause or nil, at + 1
  end
  return found
end

---Whether a clause says what to leave as it is.
---@param clause string
---@return boolean
function request.spares(clause)
  return words.find(clause, SPARING) ~= nil
end

---@param text string
---@return string
function request.without_spared(text)
  local kept = {}
  for _, clause in
    ipairs(
      request.clauses(
        text:gsub(" but ", ", but "):gsub(" and leave ", ", leave "):gsub(" %(([^)]*)%)", ", %1, "),
        "[.,;!?]"
      )
    )
  do
    kept[#kept + 1] = not request.spares(clause) and clause or nil
  end
  return kept[1] and table.concat(kept, ", ") or text
end

---@param asked guided.Request
---@return boolean
function request.is_question(asked)
  local text = asked.prose
  -- A function may be called `find` or `list`.
  text = text:gsub("^[fl]i[ns][dt] should", "it should")
  text = text:gsub("^[Rr]eview %a+:", "")
  -- "Give me the path" after a question says how to answer it.
  text = text:gsub("%?%s+%a* ?%f[%a][Gg]ive [^.?!]*", "?")
  local is_polite = words.find(text, "[cw]%a+ you|can we") and not words.find(text, "you tell|you find|you check")
  if
    words.find(text, "what i want|what i need|what i'd like|and fix|then fix|and change|and correct")
    or words.find(text, "%a+ you fix|can we fix|%a+ you correct|%a+ you update|%a+ you change")
  then
    return false
  end
  ---@type any
  local asks = words.opens(text:gsub(" and ", " "):gsub(", which ", " "), ASKING)
    or text:find("%?%f[%s%z)]") and not is_polite and not text:find("%?%?")
  local is_inverted =
    words.find(text, "how %a+ %a* ?%a* ?does|how %a+ %a* ?%a* ?do|how many|wh[ai][tc]h? %a+ does|wh[ai][tc]h? %a+ do")
  asks = (asks or is_inverted and not words.find(text, request.FAULTS))
    and (
      text:find("%?")
      or words.opens(text:gsub(",.*", ""):gsub(" and ", " "), ASKING)
      or not words.find(text, "should|needs? to|must|want")
    )
  -- "I'd like to delete it. Does anything use it?" gives a reason, and no order.
  local last = text:match("([^.!?]*)%?%s*$") or ""
  text = words.opens(last, ASKING) and text:gsub("I'?d? %a+ to [^.!?]*[.!]", "") or text
  return asks and not words.opens(text:gsub(" and ", " "), request.ORDERS) or false
end

---@param asked guided.Request
---@return boolean # whether its very first words ask
function request.is_question_first(asked)
  return words.opens(asked.prose:match("^[^.,;:!?]*"), ASKING)
end

return request
