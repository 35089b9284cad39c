-- Decides which kind of job a request is. A small model sorts badly, so verbs and the project's facts settle most.

local ask = require("space.guided.ask")
local locate = require("space.guided.locate")
local request = require("space.guided.request")
local source = require("space.guided.source")
local words = require("space.guided.words")

local sort = {}

local has, opens = words.find, words.opens

local MAKING = "create|write|make|build|start|scaffold|generate|set up|needs?|want|add|give|implement|missing"
  .. "|put|like|should have|should export"
local FAULTS = request.FAULTS
local FIGURES = "how many|how much|how often|count|total|sum|average|mean|median|most|least|max%a*|min%a*|top"
  .. "|number of|calculate|compute|add up|percent%a*|%a%a%a+est|distinct|unique"
  .. "|added up|different|tally|work out|summed|worth|combined|altogether"
local RESULTS = words.set("csv json jsonl log tsv txt")
local TALKING = "say|greet|introduce yourself|tell me an?|reply|respond|answer|repeat after"
local CODE = "function|method|script|program|class|helper|module"
local WHOLES = "script|program|app|application|page|project|game|website|package|library|tool|server"

---Whether the text has "a", perhaps a few words, and one of some nouns.
---@param text string
---@param nouns string
---@return boolean
local function has_a(text, nouns)
  for phrase in text:lower():gsub("%b()", ""):gmatch("%f[%w]an? ([%w_ .-]+)") do
    if has(phrase:sub(1, (has(phrase, "to|in|for|of|on|that|which|from|when") or 0) - 1), nouns) then
      return true
    end
  end
  return false
end

---@param asked guided.Request
---@param text string
---@return string?
local function tests(asked, text)
  local is_named = has(text, "tests?|pytest|unittest|suite|specs?|ci is|test_[%w_]+") ~= nil
  for _, path in ipairs(asked.files) do
    is_named = is_named or source.is_test(path)
  end
  local is_other = opens(text, "add|write|commit|create|rename|set|remove|delete|drop|move|update the test|change")
    or opens(text, "run|execute") and not has(text, "fix|make|get")
  if not is_named or is_other and not has(text, "so|fail%a*|pass%a*|red|green|expects?") then
    return nil
  elseif request.is_question(asked) and not has(text, "fix|look|repair|make|get") then
    return has(text, "pass|passing|failing|green") and "command" or nil
  elseif asked.missing[1] and source.is_test(asked.missing[#asked.missing]) and has(text, MAKING) then
    return nil
  end
  return "repair"
end

---The names and the files in an error, or in a call that goes wrong, are not to be renamed or made.
---@param asked guided.Request
---@param text string
---@return string?
local function report(asked, text)
  local called = has(text, FAULTS .. "|expected") and asked.text:match("([%a_][%w_]*)%([\"']")
  local is_report = asked.text:find("%aError: ") or called and require("space.symbols").definitions(called).hits[1]
  -- A ticket's steps are not orders.
  if has(text, "^bug|expected") and has(text, "^bug|actual") and text:find(":") then
    return not request.is_question(asked) and "change" or nil
  end
  return is_report and not request.is_question(asked) and not opens(text, MAKING) and "change" or nil
end

---@param asked guided.Request
---@param text string
---@return string?
local function git(asked, text)
  local is_for_git = has(text, "git") or asked.text:find("gitignore", 1, true)
  if has(text, "untrack|stop tracking|from git|from version control") then
    return "git"
  elseif
    opens(text, "ignore") and not has(text, "case|" .. CODE)
    or is_for_git and has(text, "g?i?t?ignor%a+")
    or asked.text:find("%f[%w]to t?h?e? ?%.?gitignore")
  then
    return not request.is_question(asked) and "append" or nil
  end
  local is_order = opens(text, "commit|stage|unstage|stash|amend|check out|check in|git|use git")
    or opens(text, "discard|throw away|revert") and has(text, "changes?|edits?")
    or opens(text, "set") and has(text, "git")
  local is_hinted = has(text, "commits?|committed|stash|git|uncommitted|staged|unstaged")
    or has(text, request.is_question(asked) and "wh%a+ branch%a*|current branch|branches" or "branch|branches")
    or has(text, "remote") and asked.text:find("%.git%f[%W]")
    or opens(text, "tag|discard|throw away")
    or asked.files[1] and opens(text, "revert|restore|undo")
  local is_about_code = has(text, CODE .. "|variable|bug|since")
    or has(text, "should") and not has(text, "branch")
    or opens(text, "fix|set")
  local is_git = is_order
    or has_a(text, "branch|tag") and has(text, "branch|git|annotated|release|v?%d+%.%d+")
    or is_hinted and not is_about_code
  return is_git and pcall(space.git.status) and "git" or nil
end

---@param asked guided.Request
---@param text string
---@return string?
local function figures(asked, text)
  local is_export = asked.missing[1]
    and RESULTS[asked.missing[1]:match("[^.]*$")]
    and not has(text, (request.is_question(asked) and "" or CODE) .. "|rename|move|config%a*|settings")
  if
    is_export
    and (asked.files[1] or has(text, FIGURES .. "|save|export|list|extract") or request.is_question(asked))
    and not text:find("^[Cc]opy FILE to FILE%.?$")
    and locate.data_files(asked)[1]
  then
    return "compute"
  elseif opens(text, request.ORDERS) and not opens(text, "add up|get|give|write the|put the|use file") then
    return nil
  elseif has(text, CODE) and not (source.is_data(asked.files[1] or "") and request.is_question(asked)) then
    return nil
  end
  local is_question, path = request.is_question(asked), asked.files[1]
  local is_arithmetic = text:find("%d%s*[*+^]%s*%(?%d")
    or text:find("%d [/x] %d")
    or text:find("%d%% of")
    or text:find("%d") and has(text, "calculate|compute|times %d+|divided|square root|factorial|sum of")
  if not path and is_arithmetic and not has(text, FAULTS) then
    return "compute"
  end
  local wants_figure = has(text, FIGURES) and not has(text, FAULTS)
    or source.is_data(path or "") and (is_question or not has(text, FAULTS .. "|" .. request.ORDERS))
  return wants_figure and locate.data_files(asked)[1] and "compute" or nil
end

---"How many" and "where" also come up in the description of something to make.
---@param asked guided.Request
---@param text string
---@return string?
local function question(asked, text)
  local is_new = asked.missing[1] or has_a(text, CODE) or text:find("%f[%w]an? %a* ?[%w_]+%(")
  local is_making = has(text, MAKING) and is_new and not text:find("?", 1, true)
  return request.is_question(asked) and not (is_making and not request.is_question_first(asked)) and "answer" or nil
end

---@param asked guided.Request
---@param text string
---@return string?
local function moving(asked, text)
  -- File names read as FILE.
  local bare = text:gsub(" the ", " "):gsub(" old ", " "):gsub(" file FILE", " FILE")
  local is_file_first = opens(bare, "move file|rename file|copy file|duplicate file|delete file|remove file")
  local is_same_kind = asked.files[1]
    and asked.missing[1]
    and asked.files[1]:match("[^.]*$") == asked.missing[1]:match("[^.]*$")
  local is_move = is_same_kind
    and has(text, "rename%a?|become|called|named|call it|mv|name")
    and not has(text, "create|write|new|add")
  if
    is_move
    or is_same_kind and text:find("FILE ?%-> ?FILE")
    or asked.files[1] and is_file_first and not bare:find("FILE from FILE")
  then
    return "files"
  end
  local is_everywhere =
    has(text, "everywhere|every file|every place|every use|all files|all the %a+|all uses|throughout|wherever|across")
  local is_pair = asked.quoted[2] and text:find("QUOTE%s+%a+%s+QUOTE") or asked.names[2] and is_everywhere
  local is_renaming = has(text:gsub("rename%(", ""), "rename|change the name|be called|be named")
    or text:find("[%a_][%w_]* ?[-=]> ?[%a_]") and not text:find("[()]") and (asked.names[1] or is_everywhere)
    or has(text, "call it") and not has_a(text, CODE)
    or is_pair and opens(text, "replace|change|swap")
    or (
        is_everywhere
        or has(
          text,
          "names?|named|called|call|renam%a+|%a*spel%a+|typo|is now|become|should be|uses|usages?|references|callers"
        )
      )
      and require("space.guided.jobs.rename").is_evident(asked)
  return not asked.missing[1] and is_renaming and "rename" or nil
end

---@param asked guided.Request
---@param text string
---@return string?
local function making(asked, text)
  -- A file that is missing may be a value, or the subject of a fault.
  local is_mentioned = opens(text, "set [%a ]-to|change|update|point|fix")
    or asked.files[1] and has(text, "link to|crash%a*|fails")
  if asked.missing[1] and not is_mentioned then
    local is_bare = not (
      asked.files[1]
      or has(text, FAULTS)
      or has(text, "our file|my file|the file") and asked.paths[1]
    )
    return (has(text, MAKING) or is_bare) and "create" or nil
  end
  local signature = text:match("([%a_][%w_]*)%([%a_][%w_, =]*%)")
    or text:match("([%a_][%w_]*)%(%)")
    or text:match("%f[%w]export an? (%l+[%u_][%w_]+)")
  local is_unknown = signature and not space.fs.search(signature, { literal = true, limit = 1 }).matches[1]
  local is_new = signature and text:find("%f[%w]an? " .. signature)
    or not has(text, "call|use|using|instead|crash%a*|bug")
  if is_unknown and is_new and asked.paths[1] then
    return "add"
  elseif not has(text, MAKING) then
    return nil
  elseif has_a(text, "function|method|helper") or has(text, "add function|add method|new function|new method") then
    return "add"
  end
  local call = text:match("([%a_][%w_]*)%(") or text:match("[Aa]dd ([%a]+_[%w_]+) to FILE")
  local is_code = not asked.files[1] or source.open(asked.files[1]) and source.open(asked.files[1]).grammar
  if call and is_code and opens(text, MAKING) and not require("space.symbols").definitions(call).hits[1] then
    return not has(text, "make|call|check|statement") and "add" or nil
  end
  local is_whole = has_a(text, WHOLES) and not asked.files[1] and not opens(text, "add")
  return (
    is_whole or not asked.files[1] and opens(text, asked.paths[1] and "create|write" or "create|write|make|build")
  )
      and "create"
    or nil
end

---@param asked guided.Request
---@param text string
---@return string?
local function changing(asked, text)
  local is_list = (asked.files[1] or ""):find("ignore$") or (asked.files[1] or ""):find("%.txt$")
  if is_list and opens(text, "add|append|put") then
    return "append"
  elseif opens(text, "run|execute|install") and not has(text, "instead") then
    return "command"
  elseif opens(text, TALKING) and not asked.files[1] and not asked.names[1] and not has(text, FAULTS) then
    return "chat"
  elseif
    opens(text, "hi|hello|hey|thanks|thank you|ok|okay|good %a+|say")
    and #asked.terms <= 2
    and not opens(text, request.ORDERS)
  then
    return "chat"
  end
  return (opens(text, request.ORDERS) or asked.files[1]) and "change" or nil
end

---@param asked guided.Request
---@return string? # nil where the words don't settle it
function sort.by_words(asked)
  local text = request.wanted(asked)
  for _, rule in ipairs({ tests, report, git, figures, question, moving, making, changing }) do
    local kind = rule(asked, text)
    if kind then
      return kind
    end
  end
end

---A statement about something in the project wants it changed. The model sorts the rest.
---@param asked guided.Request
---@return string
function sort.by_subject(asked)
  local best = locate.regions(asked, locate.files(asked))[1]
  if
    best
    and (
      best.score > 0
      or has(asked.prose, FAULTS)
      or asked.text:find("%d") and has(asked.prose, "like|want|should|needs?")
    )
  then
    return "change"
  end
  local prompt = "Message: %s\n\nDoes it ask for a new file, for a shell command, or for a reply in words?"
  local kinds = { ["new file"] = "create", ["shell command"] = "command" }
  space.status("Reading the request")
  return kinds[ask.choice(prompt:format(asked.text), { "reply in words", "new file", "shell command" })] or "chat"
end

return sort
