-- Finds what looks like a call in a reply that no dialect could read, so that it is never taken for the answer.

local scanner = require("space.agent.reply.scanner")
local syntax = require("space.dialect.syntax")

local unread = {}

local PROBLEM = { kind = "malformed", reason = "it is written in a form that can't be read" }
local MAX_TRIED = 100
---A call names its tool within so many bytes.
local HEAD_BYTES = 300

---How the tags of calls start, in any family of models. Text is held back from one of these on.
---@type space.reply.Opener[]
unread.OPENERS = {}
-- stylua: ignore
for index, text in ipairs({
  "<tool", "<|tool", "<｜tool", "<TOOL", "[TOOL", "[tool_", "<function", "<|function", "<start_function", "<invoke",
  "<use_", "<|START_ACTION", "<|action", "<seed:tool", "<minimax:tool", "<|python_", "Action: ",
}) do
  unread.OPENERS[index] = { text = text, dialect = "", starts_line = text:find("^%w") ~= nil }
end

---@param word? string
---@return boolean # by its very name, since aliases such as `list` are ordinary words
local function is_tool(word)
  return word ~= nil and word:find("_", 1, true) ~= nil and (space.tools.find(word) or {}).name == word
end

---@param head string # from a tag on
---@return boolean # whether a tool is named as data, and not as a word of a sentence
local function names_tool(head)
  for word, after in head:gmatch("[>\"'=:.%[]\r?\n?([%w_]+)(.?)") do
    if after ~= " " and is_tool(word) then
      return true
    end
  end
  for word in head:gmatch("%f[%w_]([%w_]+) ?[({]") do
    if is_tool(word) then
      return true
    end
  end
  return is_tool(head:match("^Action: ([%w_]+)%s+Action Input"))
end

---@param text string
---@param at integer
---@param is_opener boolean # one of `OPENERS` is there, and not just any tag
---@return boolean
local function looks_like_call(text, at, is_opener)
  local head = text:sub(at, at + HEAD_BYTES)
  if not is_opener then
    return is_tool(head:match("^<([%w_]+)%s*>%s*[<{]") or head:match("^<([%w_]+)%s+[%w_]+="))
  end
  local tag, following = head:lower():match("^[<%[]([^>%]]*)[>%]](.?)")
  local starts_line = at == 1 or text:byte(at - 1) == 10
  -- With no known tool, the tag has to say `call`, and mustn't be the subject of a sentence.
  return names_tool(head)
    or starts_line and tag ~= nil and tag:find("call") ~= nil and (following ~= " " or text:find(">%s*$") ~= nil)
end

---@param text string # the whole reply
---@param known space.reply.Dialects
---@return space.reply.Outcome?
function unread.find(text, known)
  local name = text:match("^%[?([%w_.]+)%s*[({]")
  local is_whole_call = name and is_tool(name:match("^.*%.(.*)") or name) and text:find("[)}%]];?%s*$")
  if is_whole_call and not known.is_quoted(syntax.trim(text)) then
    return { prose = text, problem = PROBLEM }
  end
  local openers = { { text = "<", dialect = "", starts_line = true }, table.unpack(unread.OPENERS) }
  local scan, at = scanner.new(openers, true), 1
  for _ = 1, MAX_TRIED do
    local start, opens = scan:next(text, at)
    if not opens then
      return nil
    end
    -- A call that a dialect reads has been judged an example.
    local names = scanner.match(known.tagged, text, start)
    local example = names and known:read(names, text, start)
    local is_opener = scanner.match(unread.OPENERS, text, start) ~= nil
    if not example and looks_like_call(text, start, is_opener) then
      -- A tag alone on its line could be from anywhere, so the line after it counts too.
      local quote = text:match("^%b<>%s*\n[^\n]*", start) or text:match("^[^\n]*", start)
      if known.is_quoted(syntax.trim(quote)) then
        return nil
      end
      return { prose = is_opener and text:sub(1, start - 1) or text, problem = PROBLEM }
    end
    at = math.max(scan:pass(text, start), start + (example and example.length or 0))
  end
end

return unread
