-- Writes new files, one a request, each with those before it in view.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local checks = require("space.guided.checks")
local demands = require("space.guided.demands")
local examples = require("space.guided.examples")
local imports = require("space.guided.imports")
local layout = require("space.guided.layout")
local locate = require("space.guided.locate")
local manifest = require("space.guided.manifest")
local mutants = require("space.guided.mutants")
local output = require("space.output")
local program = require("space.guided.program")
local scratch = require("space.guided.scratch")
local source = require("space.guided.source")
local trial = require("space.guided.trial")
local words = require("space.guided.words")

local create = {}

local PROMPT = "%s%s\n\nWrite the complete file %s, in one code block. Keep it short. Reply with only the code."
local MARKUP = words.set("htm html md php svg vue xml")
local ADDRESS = "[%w._+-]+@[%w.-]*%w"
local ATTEMPTS = 5
local MAX_SHOWN_BYTES = 1200

---@param asked guided.Request
---@param neighbours guided.File[]
---@return string
local function show(asked, neighbours)
  local shown = ""
  for _, file in ipairs(neighbours) do
    local region = #file.text > MAX_SHOWN_BYTES and locate.regions(asked, { file })[1]
    local text = source.is_data(file.path) and source.slice(file, 1, 3)
      or region and source.slice(file, region.first, region.last)
      or file.text
    local own = ("%s:\n%s\n\n"):format(file.path, ask.block(file.path, output.head(text, MAX_SHOWN_BYTES)))
    shown = shown .. (file.path:find("package%.json$") and "" or own)
  end
  return shown
end

---The request, up to where it turns to a file of tests that is yet to come. The model would write those too.
---@param asked guided.Request
---@param path string
---@param paths string[]
---@return string
local function own_part(asked, path, paths)
  local last = paths[#paths]
  local before = last ~= path and source.is_test(last) and asked.text:match("^(.*)" .. words.escape(last))
  before = before and (before:match("^(.*%w%)?)[.,;]%s") or before:match("^(.*) and "))
  return before and before:find(path, 1, true) and before .. "." or asked.text
end

---What the request names and the text lacks, and the packages that the text needs and nobody asked for.
---@param asked guided.Request
---@param path string
---@param paths string[]
---@param text string
---@return integer
local function omissions(asked, path, paths, text)
  local wanted, count = {}, 0
  for _, other in ipairs(path:find("%.html$") and paths or {}) do
    wanted[#wanted + 1] = (other:find("%.css$") or other:find("%.js$")) and other:match("[^/]*$") or nil
  end
  if path == paths[1] then
    for _, name in ipairs(#paths == 1 and asked.names or {}) do
      wanted[#wanted + 1] = not examples.PROGRAMS[name] and name or nil
    end
    for _, name in ipairs(program.subcommands(asked, path)) do
      wanted[#wanted + 1] = name
    end
    for _, quoted in ipairs(path:find("%.html$") and asked.quoted or {}) do
      wanted[#wanted + 1] = quoted
    end
  end
  for _, package in ipairs(imports.packages(path, text)) do
    count = count + (words.find(asked.text, words.escape(package:lower())) and 0 or 3)
  end
  for _, piece in ipairs(wanted) do
    count = count + (text:find(piece, 1, true) and 0 or 1)
  end
  return count
end

---The model seldom knows `mailto:`.
---@param asked guided.Request
---@param page string
---@return string
local function with_mail_links(asked, page)
  page = page:gsub('href="(' .. ADDRESS .. ')"', 'href="mailto:%1"')
  local is_lacking = words.find(asked.prose, "link") and not page:find("mailto:")
  return is_lacking and page:gsub("([%s>])(" .. ADDRESS .. ")", '%1<a href="mailto:%2">%2</a>', 1) or page
end

---@param asked guided.Request
---@param path string
---@param prompt string
---@param neighbours guided.File[]
---@param attempt integer
---@param has_missed? boolean the drafts so far fail the request's example
---@return string? # the file's text, if it parses
local function draft(asked, path, prompt, neighbours, attempt, has_missed)
  space.status("Writing " .. path)
  local opening = program.opening(asked, path)
  local code = has_missed and attempt ~= 3 and program.around_a_function(asked, path, attempt - 1)
    or ask.code(asked, { prompt = prompt, attempt = attempt, max_tokens = 1200, path = path, opening = opening })
  code = code and path:find("package%.json$") and manifest(asked, code) or code
  if not (code and source.parses(path, code)) or code:find("^%s*<") and not MARKUP[path:match("[^.]*$")] then
    return nil
  end
  code = imports.complete(path, imports.prune(path:find("%.html?$") and with_mail_links(asked, code) or code))
  for _, neighbour in ipairs(neighbours) do
    code = imports.borrow(path, code, neighbour)
  end
  if
    path:find("%.js$")
    and not words.find(asked.prose, "esm|es modules?|import|browser|page")
    and not imports.is_module(source.parse(path, ""))
  then
    code = code
      :gsub("\nexport default ([%w_]+);?\n", "\nmodule.exports = %1;\n")
      :gsub("\nexport ({[%w_, ]*})", "\nmodule.exports = %1")
  end
  -- A function that is asked for by name is exported by name.
  local file = source.parse(
    path,
    code:gsub("\nmodule%.exports = ([%w_]+);?\n", function(name)
      local is_named = asked.text:find(name .. "%(")
        or asked.text:find("{ ?" .. name)
        or words.find(asked.prose, "function")
      return is_named and not words.find(asked.prose, "default") and ("\nmodule.exports = { %s };\n"):format(name)
        or nil
    end)
  )
  for _, definition in ipairs(words.find(asked.prose, "export%a*|module|library") and file.outline or {}) do
    if not definition.parent and definition.kind ~= "variable" and asked.text:find(words.whole(definition.name)) then
      file = source.parse(path, imports.export(file, definition.name))
    end
  end
  return file.text
end

---The request's examples, if they are about this file.
---@param asked guided.Request
---@param path string
---@param code string
---@return guided.Check?
local function check_for(asked, path, code)
  local check = not source.is_test(path) and checks.given(asked, path, path)
  local called = check and check.text:match("^assert[%w.]*[ (]([%w_]+)%(")
  local is_own = called and source.definition(source.parse(path, code), called)
    or check and check.text:find(path:gsub("^(.*)/__main__.py", "-m %1"), 1, true)
  -- An example can't be run without the file that it reads.
  for _, missing in ipairs(check and asked.missing or {}) do
    is_own = is_own and not (layout.is_input(asked, missing) and check and check.text:find(missing, 1, true))
  end
  return is_own and check or nil
end

---A draft is often one slip from meeting a clause or an example.
---@param asked guided.Request
---@param path string
---@param code string
---@param check? guided.Check
---@return string
local function mended(asked, path, code, check)
  local regions, unmet = source.regions(source.parse(path, code)), #demands.unmet(asked, path, code)
  for _, mutant in ipairs(unmet > 0 and regions[1] and mutants.reported(asked, regions) or {}) do
    if #demands.unmet(asked, path, mutant.text) < unmet then
      return mutant.text
    end
  end
  local versions = check and not checks.is_weak(check) and mutants.likely(regions) or {}
  table.insert(versions, 1, { path = path, text = code })
  return versions[check and versions[2] and (scratch.try(check, versions) or {}).passed or 1].text
end

---@param asked guided.Request
---@param path string
---@param paths string[] all that the job makes
---@return string?, string?
function create.file(asked, path, paths)
  local ignored = path == ".gitignore" and asked.text:match("gitignore%a* [fw][oi][rt]h? ([%w_.*/-]*[%w_*/])")
  if ignored then
    return require("space.guided.jobs.append").lines(path, { ignored })
  elseif path == "go.mod" and layout.go_module(asked) then
    change.call("write_file", { path = path, content = ("module %s\n\ngo 1.21\n"):format(layout.go_module(asked)) })
    return "Created go.mod."
  end
  local neighbours = locate.files(asked, table.move(paths, 1, #paths, #asked.files + 1, { table.unpack(asked.files) }))
  -- Shown code, the model copies it into a document.
  local prompt = PROMPT:format(
    source.is_prose(path) and not asked.files[1] and "" or show(asked, neighbours),
    own_part(asked, path, paths) .. program.hint(asked, path),
    path
  )
  local best, fewest, check, holds, unmet = nil, math.huge, nil, nil, {}
  for attempt = 1, ATTEMPTS do
    -- With the rest of the request in view, the model builds more than one file's part of it.
    local clause = attempt > 1 and paths[2] and asked.text:match(".*(" .. words.escape(path) .. " %a+ .-)%.?%f[%z]")
    local code = draft(
      asked,
      path,
      clause and attempt % 2 == 0 and PROMPT:format("", "Write " .. clause .. program.hint(asked, path), path)
        or prompt .. demands.reminder(unmet),
      neighbours,
      attempt,
      check ~= nil and not holds
    )
    local own = code and check_for(asked, path, code)
    code = code and mended(asked, path, code, own)
    local status = own and code and checks.run(own, path, code)
    unmet = code
        and path == paths[1]
        and not source.is_prose(path)
        and not path:find("json$")
        and demands.unmet(asked, path, code)
      or {}
    local count = code
      and #unmet * 3
        + omissions(asked, path, paths, code)
        + (imports.undefined(path, code) and 2 or 0)
        + (status or 0) * 2
    if count and count < fewest then
      best, fewest, check, holds = code, count, status and own, status == 0
    end
    if fewest == 0 or best and attempt > 1 and fewest < 3 and (holds or not check) then
      break
    end
  end
  if not best then
    return nil, ("The model wrote nothing usable for %s, so it was not made."):format(path)
  end
  if path:find("README") then
    -- What the request spells out is what a reader will look for.
    local usage = (examples.commands(asked.text, true)[1] or {}).given or asked.text:match("[%a_][%w_]*%([%w_, ]*%)")
    local name = usage and (usage:match("[%w_/-]+%.%a+") or usage:match("^[%w_]+"))
    best = name and not best:find(name, 1, true) and ("%s\n## Usage\n\n    %s\n"):format(best, usage) or best
  end
  change.call("write_file", { path = path, content = best })
  if best:find("^#!") and (words.find(asked.prose, "executable") or asked.text:find("./" .. path, 1, true)) then
    change.call("run_command", { command = "chmod +x ./" .. path:gsub("[^%w_./-]", "\\%0") })
  end
  local tests = source.is_test(path) and trial.test(path)
  for attempt = 2, tests and ATTEMPTS - 1 or 0 do
    local code = tests and not tests.ok and draft(asked, path, prompt, neighbours, attempt)
    if code then
      change.write({ [path] = code })
      tests = trial.test(path)
    end
  end
  if tests and not tests.ok then
    return nil, ("Created %s, but tests fail.%s"):format(path, tests.report)
  end
  local verdict = tests and "The tests pass."
    or check and checks.verdict(check, holds)
    or "It may be wrong: it was not run."
  local summary = ("Created %s. %s"):format(path, verdict)
  return not (check and not holds) and summary or nil, summary
end

---@param asked guided.Request
---@return string?, string?
function create.run(asked)
  local paths, answers = layout.paths(asked), {}
  for index, path in ipairs(paths) do
    local answer, reason = create.file(asked, path, paths)
    answers[index] = answer or reason
    if not answer then
      return nil, table.concat(answers, "\n")
    end
  end
  if not paths[1] then
    return nil, "The model named no new file. Say what the file should be called."
  end
  return table.concat(answers, "\n")
end

return create
