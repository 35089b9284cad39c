-- Decides which kind of job a request is. Its verbs and the project's facts settle most; the model gets the rest.

local ask = require("space.guided.ask")
local request = require("space.guided.request")
local source = require("space.guided.source")
local words = require("space.guided.words")

local sort = {}

local ASKING =
  "what|what's|whats|which|where|why|how|who|when does|when is|is|are|does|do i|do we|did|explain|describe|summari[sz]e|tell me|review|can i|show me"
local MAKING = "create|write|make|build|start|scaffold|generate|set up|need|want|add|give|implement"
local CHANGING =
  "fix|change|update|edit|correct|repair|modify|replace|remove|delete|refactor|rewrite|handle|convert|add|make|implement|put|insert|append|sort it"
local FAULTS =
  "bug|wrong|broken|crash%a*|fails?|should|shouldn't|supposed|instead|throws|raises|typo|doesn't|isn't|never"
local SETTING =
  "set|change|bump|raise|lower|increase|decrease|reduce|switch|turn|enable|disable|update|double|halve|use|make|drop|put"
local FIGURES =
  "how many|how much|count|total|sum|average|mean|median|most|least|highest|lowest|largest|smallest|biggest|max%a*|min%a*|top|number of|calculate|compute|add up|percent%a*|%a%a%a+est"
local GIT = "commit|commits|branch|unstage|stash|git|uncommitted|amend|staged|untrack|stop tracking"
local GIT_VERBS = "stage|tag|merge|check ?out|discard|throw away|push|pull"
local KINDS = { question = "answer", edit = "edit", create = "create", command = "command", chat = "chat" }

---Whether a sentence, or a clause, opens with one of some words, after any politeness.
---@param text string
---@param choices string
---@return boolean
local function opens_with(text, choices)
  for clause in text:lower():gsub(" and ", "."):gsub(" then ", "."):gsub(" %- ", "."):gmatch("[^.,;:!?\n]+") do
    clause = clause:gsub("^%s+", "")
    for _, lead in ipairs({
      "now ",
      "also ",
      "just ",
      "please ",
      "[cw]%a+ you ",
      "can we ",
      "let's ",
      "i'd like to ",
      "i %a+ y?o?u? ?to ",
      "please ",
    }) do
      clause = clause:gsub("^" .. lead, "")
    end
    if words.find(clause, choices) == 1 then
      return true
    end
  end
  return false
end

---@param asked guided.Request
---@return boolean
function sort.is_question(asked)
  local orders = ("%s|%s|create|write|rename|move|commit|get"):format(CHANGING, SETTING)
  local first_word_asks = opens_with(asked.prose:gsub(" and ", " "), ASKING)
  return (first_word_asks or asked.prose:find("%?$") ~= nil and not words.find(asked.prose, "[cw]%a+ you|can we"))
    and not opens_with(asked.prose, orders)
end

---The data file that a request names, or whose name or heading shares a word with it.
---@param asked guided.Request
---@return string?
function sort.data_file(asked)
  for _, path in ipairs(asked.files) do
    if
      source.is_data(path)
      or path:find("%.txt$")
      or path:find("%.json$") and space.fs.read_lines(path, { bytes = 9999 }).text:find("%[%s*[{%d]")
    then
      return path
    end
  end
  local best, most, count = nil, 0, 0
  for _, path in ipairs(asked.files[1] and {} or asked.paths) do
    if count < 20 and (source.is_data(path) or path:find("%.json$")) then
      local ok, head = pcall(space.fs.read_lines, path, { limit = 2, bytes = 400 })
      local stems, shared =
        ok and (source.is_data(path) or head.text:find("^%[")) and words.stems(path .. " " .. head.text) or {}, 0
      for _, term in ipairs(asked.terms) do
        shared = shared + words.match(term, stems)
      end
      best, most, count = shared > most and path or best, math.max(shared, most), count + 1
    end
  end
  return best
end

---@param asked guided.Request
---@param text string
---@return string?
local function chore(asked, text)
  local is_about_code = words.find(text, "function|method|script|class|variable|bug") or opens_with(text, "fix")
  local is_bug_report = words.find(text, "tests?|since|after") and not opens_with(text, "commit|stage|stash|tag")
  if
    (
      words.find(text, GIT) and not is_about_code and not is_bug_report and not words.find(text, "ignore")
      or opens_with(text, "commit")
      or opens_with(text, GIT_VERBS) and not is_about_code
    ) and pcall(space.git.status)
  then
    return "git"
  end
  local object = text:lower():gsub(" the ", " "):gsub(" old ", " "):gsub(" file file", " file")
  if
    asked.files[1]
    and opens_with(object, "move file|rename file|copy file|duplicate file|delete file|remove file")
    and not object:find("file from file")
  then
    return "files"
  elseif
    words.find(text, "rename|renamed|renaming|change the name|be called|be named|call it") and not asked.missing[1]
  then
    return "rename"
  elseif
    opens_with(text, "replace|change")
    and (
      asked.quoted[2] and text:find("QUOTE%s+%a+%s+QUOTE")
      or asked.names[2] and words.find(text, "everywhere|every|all")
    )
  then
    return "rename"
  end
end

---@param asked guided.Request
---@return string? # nil where the words don't settle it
function sort.by_signals(asked)
  local text = request.wanted(asked)
  local is_question, is_making = sort.is_question(asked), words.find(text, MAKING)
  local is_writing_tests = words.find(text, "add [%a ]-tests?|write [%a ]-tests?")
  local is_code = words.find(text, "function|method|script|program|class|helper|module|tool")
  local has_tests = words.find(text, "tests?|pytest|suite|specs?|ci|test_[%w_]+")
    or source.is_test(asked.files[1] or "")
  if
    has_tests
    and words.find(text, "fail%a*|pass%a*|red|green|broken?|fix")
    and not is_writing_tests
    and not asked.missing[1]
  then
    return is_question and not words.find(text, "fail%a*|red|broken?") and "command"
      or is_question and "answer"
      or "repair"
  end
  local kind = chore(asked, text)
  if kind and (kind == "git" or not is_question) then
    return kind
  elseif
    (is_question or words.find(text, FIGURES))
    and not is_code
    and not opens_with(text, "fix|change|set|remove|update|raise|increase|bump|lower")
  then
    local is_sum = not asked.files[1]
      and (
        text:find("%d%s*[*+/^%%x]%s*%(?%d")
        or text:find("%d")
          and words.find(text, "calculate|compute|times|divided|square root|factorial|sum of|%d+%% of")
      )
    if is_sum or sort.data_file(asked) and (words.find(text, FIGURES) or source.is_data(asked.files[1] or "")) then
      return "compute"
    end
  end
  if is_question then
    return "answer"
  elseif
    asked.missing[1]
      and (is_making or not asked.files[1] and not words.find(text, CHANGING .. "|" .. SETTING))
      and not text:find(" to FILE%W*$")
    or asked.missing[1] and is_making and not asked.files[1] and not opens_with(text, "set|change|update")
  then
    return "create"
  elseif
    is_making
    and (
      words.find(text, "an? [%w_(), ]-function|an? [%w_(), ]-method|an? [%w_(), ]-helper|add function|add method")
        and not words.find(text, "[ti][on] the [%w_() ]-function|docstring|comment|parameter to|argument to")
      or text:find("[Aa]dd a?n? ?[%w_.]+%(")
    )
  then
    return "add"
  elseif
    opens_with(text, MAKING .. "|i need|i want")
      and words.find(
        text,
        "an? [%w -]-script|an? [%w -]-program|an? [%w -]-app|an? [%w -]-page|an? [%w -]-project|an? [%w -]-game|an? [%w -]-website"
      )
      and not asked.files[1]
      and not opens_with(text, "add")
    or is_making and not asked.paths[1]
  then
    return "create"
  elseif
    words.find(text, "turn %a* ?%a* ?o[nf]f?|switch o[nf]f?|enable|disable")
    or (opens_with(text, SETTING) or words.find(text, "should be %d+|instead of %d+"))
      and not words.find(text, "function|method|returns?|so that|when|if|fix")
      and (text:find(" to ") and not opens_with(text, "make|use|put") or text:find("%d") or opens_with(
        text,
        "double|halve"
      ))
  then
    return "value"
  elseif words.find(text, CHANGING .. "|" .. FAULTS) or opens_with(text, SETTING) then
    return "edit"
  elseif opens_with(text, "run|execute|install|list") then
    return "command"
  elseif opens_with(text, "hi|hello|hey|thanks|thank you|ok|okay|good %a+|say") and #asked.terms <= 3 then
    return "chat"
  end
end

---@param asked guided.Request
---@return string
function sort.by_model(asked)
  space.status("Reading the request")
  local prompt = "Kinds of message:\nquestion: asks about the code\nedit: wants existing code changed or fixed\n"
    .. "create: wants a new file\ncommand: wants a shell command run\nchat: anything else\n\nMessage: %s\n\nWhich kind is it?"
  return KINDS[ask.choice(prompt:format(asked.text), { "question", "edit", "create", "command", "chat" })] or "chat"
end

return sort
