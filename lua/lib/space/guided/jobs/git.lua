-- Git chores. The request's verbs pick the commands, in their order, and its words fill them.

local append = require("space.guided.jobs.append")
local ask = require("space.guided.ask")
local change = require("space.guided.change")
local files = require("space.guided.jobs.files")
local locate = require("space.guided.locate")
local output = require("space.output")
local project = require("space.project")
local request = require("space.guided.request")
local words = require("space.guided.words")

local FILLER = words.set([[
  a an the new this that my it to and for from off on called named git current as with commit head latest last branch
  tag annotated local old back create make please just you also now then
]])

local ONLY = "only|just|nothing else|under"

---@param ... string
---@return string
local function git(...)
  local line = { "git" }
  for index, word in ipairs({ ... }) do
    line[index + 1] = word:find("^[%w_./~=-]+$") and word or "'" .. word:gsub("'", "'\\''") .. "'"
  end
  -- The sandbox keeps git's settings as they are, so the user is asked to let these out of it.
  local is_setting = line[2] == "config" or line[2] == "remote"
  change.call("run_command", { command = table.concat(line, " "), unconfined = is_setting or nil })
  return ("Ran `%s`."):format(table.concat(line, " "))
end

---The name of a branch or a tag.
---@param asked { text: string }
---@param noun string
---@return string
local function reference(asked, noun)
  local text, name = asked.text:gsub("[`'\"]", ""), "(%w[%w_./-]*)"
  local patterns = {
    "called " .. name,
    "named " .. name,
    "call it " .. name,
    noun .. ":? " .. name,
    noun .. " it " .. name,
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

---@param asked guided.Request
---@return string # the tag's name, which may be the version in a file that the request names
local function tag_name(asked)
  local text = not asked.text:find("%d%.%d") and asked.files[1] and project.read(asked.files[1]) or ""
  local version = text:match("^%s*(%d+%.[%w.-]+)%s*$") or text:lower():match("version[_\"'%s:=]+(%d+%.[%w.-]+)")
  return version and (words.find(asked.text, "v") and "v" or "") .. version or reference(asked, "tag")
end

---The changed files that the request means: those it names, or all but those it rules out.
---@param asked guided.Request
---@return string[] paths
---@return boolean named
local function meant(asked)
  local text = asked.text:gsub('%b""', ""):gsub("%s'.-'", ""):gsub("[Mm]e?s+a?ge?:.*", "")
  local wanted, named, others =
    request.without_spared((text:gsub(" except ", ", except "):gsub(" without ", ", except "))), {}, {}
  for _, file in ipairs(space.git.status().files) do
    local name = file.path:match("([^/]*)/?$"):lower()
    local function is_in(part)
      local stem = words.escape(name:match("^%.?[^.]*"))
      local folder = file.path:match("^([^/]+)/")
      return words.find(part, words.escape(name))
        or words.terms(stem)[1] and words.find(part:gsub("%S+%.%a+", ""), stem .. "s?")
        or folder
          and (part:find(words.escape(folder) .. "/%f[%s%z,.]") or words.find(
            part,
            words.escape(folder:lower()) .. " folder"
          ))
    end
    for _, path in ipairs(file.path:find("/$") and asked.files or {}) do
      named[#named + 1] = path:sub(1, #file.path) == file.path and wanted:find(path:match("[^/]*$"), 1, true) and path
        or nil
    end
    named[#named + 1] = is_in(wanted) and file.path or nil
    others[#others + 1] = (is_in(wanted) or not is_in(text)) and file.path or nil
  end
  if words.find(wanted, "everything|all|includ%a+|incl|too|as well") and not words.find(wanted, ONLY) then
    return others, false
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
  local given = asked.text:match("[Mm]essage:? +(.-)%.?$")
    or asked.text:match("msg:? +(.-)%.?$")
    or asked.text:match("saying:? +(.-)%.?$")
  if
    given and not words.find(asked.prose, "good|suitable|sensible|descriptive|short|fitting|pick|choose|any|whatever")
  then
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
    or select(2, meant(asked)) and not words.find(asked.prose, "delete|remove|rm|move|mv|rename|untrack|tracking")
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
  if words.find(wanted, "rename|be named|be called") and not words.find(wanted, "new|create") then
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

---@param asked guided.Request
---@return string
local function unstage(asked)
  return git("restore", "--staged", "--", table.unpack((meant(asked))))
end

---Changes that are thrown away are gone, so a file that is named rules out every other.
---@param asked guided.Request
---@return string
local function discard(asked)
  local wanted, exact, paths, named = request.without_spared(asked.text:gsub(" except ", ", except ")), {}, meant(asked)
  for _, path in ipairs(asked.files) do
    exact[#exact + 1] = wanted:find(path:match("[^/]*$"), 1, true) and path or nil
  end
  local is_all = not named and words.find(wanted, "all|everything") and not words.find(wanted, "changes to|edits to")
  if not (exact[1] or is_all or named and not paths[2]) then
    error("Name the files whose changes should go, or say all of them.", 0)
  end
  return git("restore", "--", table.unpack(exact[1] and exact or paths))
end

---@param asked guided.Request
---@return string
local function stash(asked)
  if words.find(asked.prose, "pop|apply|restore|from %a+ stash|unstash") then
    return git("stash", "pop")
  end
  local line, paths, named = { "stash", "push" }, meant(asked)
  line[#line + 1] = (named or words.find(request.wanted(asked), "untracked|new|everything|all|clean")) and "-u" or nil
  table.move(asked.quoted[1] and { "-m", asked.quoted[1] } or {}, 1, 2, #line + 1, line)
  if #paths < #space.git.status().files then
    line[#line + 1] = "--"
    table.move(paths, 1, #paths, #line + 1, line)
  end
  return git(table.unpack(line))
end

---@param asked guided.Request
---@return string
local function remote(asked)
  local address = asked.text:match("%a+://[^%s`'\"]*[%w/]")
    or asked.text:match("[^%s`'\"]+%.git%f[%W]")
    or asked.text:match("[%w_]+@[%w.-]+:[^%s`'\"]*%w")
  local rest = asked.text:gsub(words.escape(address or error("Give the remote's address.", 0)), "")
  local name = rest:match("origin") or rest:match("upstream") or reference({ text = rest }, "remote")
  return git("remote", words.find(rest, "change|update|point|moved") and "set-url" or "add", name, address)
end

---@param asked guided.Request
---@return string
local function identity(asked)
  local name = asked.text:match("name %a* ?[\"'`]?(%u[^\"'`,.<]*)") or ""
  local values = { name = output.trim(name:gsub(" and .*", "")), email = asked.text:match("[%w._+-]+@[%w.-]*%w") or "" }
  local answers = {}
  for _, key in ipairs({ "name", "email" }) do
    answers[#answers + 1] = values[key] ~= "" and git("config", "user." .. key, values[key]) or nil
  end
  return answers[1] and table.concat(answers, "\n") or error("Say it as: set my git name to NAME.", 0)
end

---Each with the words that ask for it. One that is `alone` rules out the rest.
---@type { words: string, alone?: boolean, run: fun(asked: guided.Request): string }[]
local CHORES = {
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
    words = "amend|reword|change the last commit|add [^.]-to th[ea]t? %a* ?commit|into th[ea]t? %a* ?commit",
    alone = true,
    run = function(asked)
      return asked.quoted[1] and git("commit", "--amend", "-m", message(asked))
        or stage(asked) and git("commit", "--amend", "--no-edit")
    end,
  },
  {
    words = "stop tracking|untrack|from git|from version control",
    run = function(asked)
      local paths = {}
      for word in asked.text:gmatch("[%w_./-]*[%w_/]") do
        local is_there = word ~= ".gitignore" and select(2, pcall(space.fs.info, word))
        paths[#paths + 1] = type(is_there) == "table"
            and (word:find("[./]") or is_there.kind == "folder")
            and not words.index(paths, word)
            and word
          or nil
      end
      if not paths[1] then
        error("Name the file that git should stop tracking.", 0)
      end
      local answer = git("rm", "-r", "--cached", "--", table.unpack(paths))
      return answer .. (asked.text:find("ignor") and " " .. append.lines(".gitignore", paths) or "")
    end,
  },
  { words = "restore [%a ]-stash%a*|unstash|from %a+ stash", alone = true, run = stash },
  { words = "undo [%a ]-git add|undo [%a ]-stag%a+", alone = true, run = unstage },
  { words = "discard|throw away|restore|revert|undo|put [%a ]-back|roll back|reset", alone = true, run = discard },
  { words = "unstage", run = unstage },
  { words = "stash|shelve", run = stash },
  { words = "remote|upstream url", run = remote },
  { words = "git name|git email|user%.name|user%.email|author name|git user%a*|git identity", run = identity },
  {
    words = "merge",
    alone = true,
    run = function(asked)
      return git("merge", "--no-edit", reference(asked, "branch"))
    end,
  },
  {
    words = "move file|mv file|rename file",
    run = function(asked)
      local from = asked.files[1] or error("Name the file to move.", 0)
      local to = files.destination(asked, from) or error("Say where it goes: move OLD to NEW.", 0)
      change.call("move_file", { source = from, destination = to })
      change.call("git_add", { paths = { from, to } })
      return ("Moved %s to %s."):format(from, to)
    end,
  },
  {
    words = "delete file|remove file|rm file",
    run = function(asked)
      return git("rm", "--", asked.files[1] or error("Name the file to delete.", 0))
    end,
  },
  { words = "branch|switch to|check ?out", run = branch },
  { words = "stage|git add", run = stage },
  { words = "commit|check in|get [%a ]-committed|check %a+ in", run = commit },
  {
    words = "tag",
    run = function(asked)
      local name, note = tag_name(asked), asked.quoted[#asked.quoted]
      return (note and note ~= name or words.find(asked.prose, "annotated"))
          and git("tag", "-a", name, "-m", note or name)
        or git("tag", name)
    end,
  },
}

---@param asked guided.Request
---@return string?, string?
return function(asked)
  local wanted, due =
    request.wanted(asked):gsub("I'll [^.,;]*", ""):gsub("I will [^.,;]*", ""):gsub("[Mm]e?s+a?ge?:.*", ""), {}
  if request.is_question(asked) or words.opens(wanted, "show|list|git status|git log|git diff") then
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
