-- Git chores. The request's verbs pick the commands, in their order, and its words fill them.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local locate = require("space.guided.locate")
local output = require("space.output")
local request = require("space.guided.request")
local words = require("space.guided.words")

local FILLER = words.set([[
  a an the new this that my it to and for from off on called named git current as with commit head latest last branch
  tag annotated local old back create make
]])

---@param ... string
---@return string
local function git(...)
  local line = { "git" }
  for index, word in ipairs({ ... }) do
    line[index + 1] = word:find("^[%w_./~=-]+$") and word or "'" .. word:gsub("'", "'\\''") .. "'"
  end
  change.call("run_command", { command = table.concat(line, " ") })
  return ("Ran `%s`."):format(table.concat(line, " "))
end

---The name of a branch or a tag.
---@param asked guided.Request
---@param noun string
---@return string
local function reference(asked, noun)
  local text, name = asked.text:gsub("[`'\"]", ""), "(%w[%w_./-]*)"
  local patterns = {
    "called " .. name,
    "named " .. name,
    "call it " .. name,
    noun .. ":? " .. name,
    name .. " " .. noun,
    " as " .. name,
    " to " .. name,
    "out " .. name,
    "(v?%d+%.[%w.-]+)",
    "[Mm]erge " .. name,
  }
  for _, pattern in ipairs(patterns) do
    for found in text:gmatch(pattern) do
      if not FILLER[found:lower():gsub("%.$", "")] then
        return (found:gsub("%.$", ""))
      end
    end
  end
  error(("Could not tell the %s's name. Say it as: a %s called NAME."):format(noun, noun), 0)
end

---The changed files that the request means: those it names, or all but those it rules out.
---@param asked guided.Request
---@return string[] paths
---@return boolean named
local function meant(asked)
  local cut = words.find(asked.text, "but not|except|leave|don'?t|do not|without|keep|not the") or #asked.text + 1
  local named, others = {}, {}
  for _, file in ipairs(space.git.status().files) do
    local at
    for _, path in ipairs(asked.files) do
      local is_it = path == file.path or file.path:find("/$") and path:sub(1, #file.path) == file.path
      at = at
        or is_it
          and (asked.text:find(path:match("[^/]*$"), 1, true) or words.find(
            asked.text,
            words.escape(path:lower():match("([^/.]*)[^/]*$"))
          ) or 0)
      if is_it and at < cut then
        words.include(named, path)
      end
    end
    others[#others + 1] = not at and file.path or nil
  end
  return named[1] and named or others, named[1] ~= nil
end

---@param asked guided.Request
---@return string
local function message(asked)
  for index = #asked.quoted, 1, -1 do
    if not words.index(asked.files, asked.quoted[index]) then
      return asked.quoted[index]
    end
  end
  local given = asked.text:match("message:? +(.-)%.?$") or asked.text:match("saying:? +(.-)%.?$")
  if given and not words.find(asked.prose, "good|suitable|sensible|descriptive|short|fitting") then
    return given
  end
  local prompt = ask.block("a.diff", output.head(space.git.diff({ staged = true }), 1200))
    .. "\n\nWrite a one-line commit message for this change."
  return ask.fields(prompt, { { name = "message", type = "string" } }).message
    or error("The model wrote no commit message. Give one in quotes.", 0)
end

---@param asked guided.Request
---@return string
local function stage(asked)
  local paths = meant(asked)
  return paths[1] and change.call("git_add", { paths = paths }) or error("There are no changes to stage.", 0)
end

---@param asked guided.Request
---@return string
local function commit(asked)
  local staged = false
  for _, file in ipairs(space.git.status().files) do
    staged = staged or file.staged ~= nil
  end
  if
    not staged
    or select(2, meant(asked))
    or words.find(asked.prose, "all|everything") and not words.find(asked.prose, "staged")
  then
    stage(asked)
  end
  return change.call("git_commit", { message = message(asked) })
end

---@param asked guided.Request
---@return string
local function branch(asked)
  local name, wanted = reference(asked, "branch"), request.wanted(asked)
  if words.find(wanted, "rename") then
    return git("branch", "-m", (asked.text:match(".* to [`'\"]?([%w_./-]*[%w_])") or name))
  elseif words.find(wanted, "delete|remove") then
    return git("branch", "-d", name)
  elseif not words.find(wanted, "new|create|make|start|open|off") then
    return git("switch", name)
  elseif words.find(asked.prose, "stay|don'?t switch|without switching|do not switch") then
    return git("branch", name)
  end
  return git("switch", "-c", name)
end

---Each with the words that ask for it. One that is `alone` rules out the rest.
---@type { words: string, alone?: boolean, run: fun(asked: guided.Request): string }[]
local CHORES = {
  {
    words = "amend|reword|change the last commit",
    alone = true,
    run = function(asked)
      return asked.quoted[1] and git("commit", "--amend", "-m", message(asked))
        or stage(asked) and git("commit", "--amend", "--no-edit")
    end,
  },
  {
    words = "revert %a+ %a+ commit",
    alone = true,
    run = function()
      return git("revert", "--no-edit", "HEAD")
    end,
  },
  {
    words = "undo %a+ %a+ commit|uncommit",
    alone = true,
    run = function()
      return git("reset", "--soft", "HEAD~1")
    end,
  },
  {
    words = "stop tracking|untrack",
    run = function(asked)
      return git("rm", "--cached", "--", table.unpack(asked.files))
    end,
  },
  {
    words = "discard|throw away|restore|revert|undo|put [%a ]-back|roll back|reset",
    alone = true,
    run = function(asked)
      local paths, named = meant(asked)
      if not (named or words.find(asked.prose, "all|everything")) then
        error("Name the files whose changes should go, or say all of them.", 0)
      end
      return git("restore", "--", table.unpack(named and paths or { "." }))
    end,
  },
  {
    words = "unstage",
    run = function(asked)
      return git("restore", "--staged", "--", table.unpack((meant(asked))))
    end,
  },
  {
    words = "stash",
    run = function(asked)
      return words.find(asked.prose, "pop|apply") and git("stash", "pop")
        or git("stash", "push", table.unpack(asked.quoted[1] and { "-m", asked.quoted[1] } or {}))
    end,
  },
  {
    words = "merge",
    alone = true,
    run = function(asked)
      return git("merge", "--no-edit", reference(asked, "branch"))
    end,
  },
  { words = "branch|switch to|check ?out", run = branch },
  { words = "stage|git add", run = stage },
  { words = "commit|check in", run = commit },
  {
    words = "tag",
    run = function(asked)
      local name, note = reference(asked, "tag"), asked.quoted[#asked.quoted]
      return (note and note ~= name or words.find(asked.prose, "annotated"))
          and git("tag", "-a", name, "-m", note or name)
        or git("tag", name)
    end,
  },
}

---@param asked guided.Request
---@return string?, string?
return function(asked)
  local wanted, due = request.wanted(asked), {}
  if request.is_question(asked) or words.find(wanted, "show|list|git status|git log|git diff") then
    local tool = words.find(wanted, "diff") and "git_diff"
      or words.find(wanted, "commits?|log|history") and "git_log"
      or "git_status"
    return ask.block("", change.call(tool))
  end
  for _, chore in ipairs(CHORES) do
    -- "The last commit" and "this branch" ask for nothing.
    local text = chore.alone and wanted
      or wanted:gsub("%f[%w][lc][au][%a]*t commit", ""):gsub("this commit", ""):gsub("[ot][nh]i?s? this branch", "")
    local at = words.find(text, chore.words)
    if at and chore.alone then
      return chore.run(asked)
    end
    due[#due + 1] = at
        and {
          run = chore.run,
          score = chore.run == branch and words.find(wanted, "[oti][no] a new branch") and 0 or -at,
        }
      or nil
  end
  local answers = {}
  for index, chore in ipairs(locate.best_first(due)) do
    answers[index] = chore.run(asked)
  end
  if not answers[1] then
    return require("space.guided.jobs.command")(asked)
  end
  return table.concat(answers, "\n")
end
