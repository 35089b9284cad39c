-- Looks for one small change to a suspect line that makes the oracle pass.

local languages = require("space.languages")
local mutate = require("space.code.mutants_operators")
local project = require("space.project")
local quality = require("space.quality")
local regions = require("space.code.regions")
local splice = require("space.code.splice")

local CONFIRM_SECONDS, MAX_LINES, BATCH = 10, 120, 3000
-- After a mutant passes, the search goes on for so long, since a less destructive one may pass too.
local LINGER_SECONDS = 0.7

---@alias space.Mutant { path: string, line: integer, last: integer, lines: string[], [string]: any }

---@param suspects { path: string, line: integer }[]
---@return space.Mutant[] # in the order to try them
---@return table<string, string> # the texts that they change
local function generate(suspects)
  local found, sources, files, seen = {}, {}, {}, {}
  for rank = 1, math.min(#suspects, MAX_LINES) do
    local path, line = suspects[rank].path, suspects[rank].line
    if not files[path] then
      sources[path] = project.read(path) or ""
      local file = regions.open(path) or { lines = {}, comments = {} }
      -- Comments and docstrings are blanked, so that their words aren't taken for names.
      for number in pairs(file.comments) do
        file.lines[number] = ""
      end
      files[path] = { lines = file.lines, tokens = {}, is_python = (languages.of(path) or {}).name == "python" }
    end
    mutate(files[path], line, function(cost, lines, last)
      local key = ("%s:%d:%s"):format(path, line, table.concat(lines, "\n"))
      if not seen[key] and lines[1] ~= files[path].lines[line] then
        local mutant = { path = path, line = line, last = last or line, lines = space.json.array(lines) }
        -- A weak test is passed by many mutants, most easily by those that delete.
        mutant.harm = lines[1] and cost or math.maxinteger
        seen[key], mutant.order = true, cost ^ 2 * (rank + 5) + #found / 1e9
        table.insert(found, mutant)
      end
    end)
  end
  table.sort(found, function(a, b)
    return a.order < b.order
  end)
  return found, sources
end

local mutants = {}

---@param judge space.Oracle
---@param suspects { path: string, line: integer }[] best first; the first 120 are used
---@param seconds number
---@param accept fun(files: table<string, string>): boolean has the last word
---@return table<string, string>? files
---@return space.Mutant?
function mutants.search(judge, suspects, seconds, accept)
  local deadline, latest = os.time() + seconds, os.time() + 3 * seconds
  local waiting, sources = generate(suspects)
  local job = { mode = "search", sources = sources, linger = LINGER_SECONDS }
  local is_batched = judge.language == "python" or judge.script ~= nil
  while waiting[1] and os.time() < deadline do
    job.mutants, job.seconds = is_batched and table.move(waiting, 1, BATCH, 1, {}), deadline - os.time()
    local results, candidates, rest = is_batched and judge:harness(job) or {}, {}, {}
    is_batched = results[1] ~= nil
    -- The harness only sifts. Where it can't, each mutant in turn is a candidate.
    for _, result in ipairs(is_batched and results or { { index = 1, passed = true } }) do
      waiting[result.index].passed = result.passed
    end
    for _, mutant in ipairs(waiting) do
      if mutant.passed ~= false then
        table.insert(mutant.passed and candidates or rest, mutant)
      end
    end
    table.sort(candidates, function(a, b)
      return a.harm < b.harm or a.harm == b.harm and a.order < b.order
    end)
    for index, mutant in ipairs(candidates) do
      local text = splice.replace(sources[mutant.path], mutant.line, mutant.last, table.concat(mutant.lines, "\n"))
      local files, left = { [mutant.path] = text }, deadline - os.time()
      local is_valid = not quality.syntax(mutant.path, text) or quality.syntax(mutant.path, sources[mutant.path])
      local passes = is_valid and (index == 1 or left > 0) and judge:run(files, math.max(left, CONFIRM_SECONDS))
      if passes and accept(files) then
        return files, mutant
      end
      -- Where wrong mutants pass, the right one is likely among them, so refusing one costs the search no time.
      deadline = passes and math.min(os.time() + math.max(left, 1), latest) or deadline
    end
    waiting = rest
  end
end

return mutants
