-- Adds a function or a method. The model writes it alone, and the host finds its place.

local ask = require("space.guided.ask")
local change = require("space.guided.change")
local checks = require("space.guided.checks")
local imports = require("space.guided.imports")
local locate = require("space.guided.locate")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local trial = require("space.guided.trial")
local words = require("space.guided.words")

local add = {}

local ATTEMPTS, ATTEMPTS_ON_A_GUESS, ATTEMPTS_ON_AN_EXAMPLE = 6, 3, 16
local MAX_EXAMPLE_LINES = 14
local MAX_CLASS_LINES = 20
local SCRIPTED = words.set("python javascript")
local COMMENTS = { python = "#", lua = "--" }
local CONSTRUCTORS = words.set("__init__ constructor new")

---@param asked guided.Request
---@param files guided.File[]
---@return string? # the first name in the request that is not yet defined
local function new_name(asked, files)
  local names = { asked.prose:match("%f[%w]called ([%a_][%w_]*)") or asked.prose:match("%f[%w]named ([%a_][%w_]*)") }
  names[#names + 1] = asked.text:match("([%a_][%w_]*)%(")
  for _, name in ipairs(table.move(asked.names, 1, #asked.names, #names + 1, names)) do
    local is_known = false
    for _, file in ipairs(files) do
      is_known = is_known or source.definition(file, name) ~= nil and (#files == 1 or not asked.text:find(name .. "%("))
    end
    if not is_known and name ~= "QUOTE" then
      return name
    end
  end
end

---@param asked guided.Request
---@param files guided.File[]
---@return guided.File?
---@return space.Definition? class
local function place(asked, files)
  local is_method = words.find(asked.prose, "method|class|property|getter")
  for _, text in ipairs({ asked.prose, is_method and asked.prose:lower() }) do
    for _, file in ipairs(files) do
      for _, class in ipairs(file.outline) do
        local is_named = text:find(words.whole(text == asked.prose and class.name or class.name:lower()))
        if
          is_named
          and (class.kind == "class" or class.kind == "type")
          and (is_method or not words.find(asked.prose, "function"))
        then
          return file, class
        end
      end
    end
  end
  for _, region in ipairs(locate.regions(asked, files)) do
    if region.file.grammar or region.file.outline[1] then
      return region.file,
        is_method and region.definition and source.definition(region.file, region.definition.parent or "") or nil
    end
  end
  return files[1] and files[1].grammar and files[1] or nil
end

---The request's words that the file uses as fields or keys, each with a line that does.
---@param asked guided.Request
---@param file guided.File
---@return { use: string, example: string }[]
local function fields(asked, file)
  local found = {}
  for word in asked.prose:gmatch("[%a_][%w_][%w_]+") do
    local use = "[.'\"]" .. word:gsub("s$", "") .. "s?%f[^%w_(]"
    for _, line in ipairs(words.terms(word)[1] and file.lines or {}) do
      local is_better = line:find(use)
        and not source.is_comment(line)
        and (not found[word] or found[word].example:find("^[st][eh][li][fs]%."))
      if is_better then
        found[#found + 1] = not found[word] and { use = use } or nil
        found[word] = found[word] or found[#found]
        found[word].example = line:gsub("^%s+", "")
      end
    end
  end
  return found
end

---What the new code is to look like and work with, and the function that it will follow.
---@param asked guided.Request
---@param file guided.File
---@param class? space.Definition
---@param attempt integer
---@return string shown
---@return space.Definition? last
local function surroundings(asked, file, class, attempt)
  local chosen, last, top, samples = {}, nil, math.huge, 0
  -- A short class is shown whole: its other methods show what its fields mean.
  -- Another function is shown less often, since the model then tends to copy it or to call it.
  local wanted = class and (class.last_line - class.first_line < MAX_CLASS_LINES and math.huge or 1)
    or (attempt == 3 or not file.grammar or not SCRIPTED[file.grammar]) and 1
    or 0
  for _, region in ipairs(locate.regions(asked, { file })) do
    local definition = region.definition
    if
      definition
      and (class and definition.parent == class.name or not class and (not definition.parent or file.grammar == "lua"))
    then
      local is_short = region.last - region.first < MAX_EXAMPLE_LINES
      if
        CONSTRUCTORS[definition.name]
        or words.index(asked.names, definition.name)
        or is_short and samples < wanted
      then
        chosen[#chosen + 1], samples =
          { region = region, score = -region.first }, samples + (CONSTRUCTORS[definition.name] and 0 or 1)
      end
      last = (not last or definition.line > last.line and definition.name ~= "main") and definition or last
      top = math.min(top, source.top(region))
    end
  end
  local parts = {
    class and source
      .slice(file, class.first_line, math.min(top - 1, class.last_line, class.line + MAX_EXAMPLE_LINES))
      :gsub("\n+$", "\n") or nil,
  }
  for _, record in ipairs(class and {} or file.outline) do
    local is_short = record.last_line - record.first_line < MAX_EXAMPLE_LINES
    local is_meant = (record.kind == "class" or record.kind == "type")
      and words.index(asked.terms, words.stems(record.name)[1])
    parts[#parts + 1] = is_short and is_meant and source.slice(file, record.first_line, record.last_line) or nil
  end
  for _, entry in ipairs(locate.best_first(chosen)) do
    parts[#parts + 1] = source.slice(file, entry.region.first, entry.region.last)
  end
  local shown = table.concat(parts, "\n")
  shown = shown .. (class and file.grammar:find("script") and last and "}\n" or "")
  for _, field in ipairs(fields(asked, file)) do
    shown = shown:find(field.use) and shown
      or ("%s\n%s %s"):format(shown, COMMENTS[file.grammar] or "//", field.example)
  end
  return source.constants(file, shown .. asked.text) .. shown, last
end

---The function's first words, so that the model doesn't start by copying what it was shown.
---@param asked guided.Request
---@param file guided.File
---@param name string
---@param class? space.Definition
---@return string?
local function opening(asked, file, name, class)
  local parameters = asked.text:match(words.whole(name) .. "%(([%a_][%w_, ]*)[)=]")
  if file.grammar == "python" then
    local own = class and not (parameters or ""):find("^self") and (parameters and "self, " or "self") or ""
    return "def " .. name .. ((own ~= "" or parameters) and "(" .. own .. (parameters or "") or "")
  elseif (file.grammar or ""):find("script") and not words.find(asked.prose, "async|getter|static") then
    return (class and "" or "function ") .. name .. (parameters and "(" .. parameters or "")
  end
  return file.path:find("sh$") and name or nil
end

---@param file guided.File
---@param code string
---@param name? string
---@param class? space.Definition
---@param last? space.Definition
---@return string? text
---@return string # the new function's name, or the fault
local function insert(file, code, name, class, last)
  local reply, new = splice.read(file, code), nil
  for _, definition in ipairs(reply.outline) do
    local fits = definition.name == name or not name and not source.definition(file, definition.name)
    new = new or fits and source.is_function(definition) and definition or nil
  end
  if not new then
    return nil, "it lacked " .. (name or "a new function")
  end
  local text, after = splice.fitted(reply, new, file, last), (last or class or {}).last_line or #file.lines
  if class and not last and class.kind == "class" then
    text, after = source.indent(text, "    "), file.grammar == "python" and after or after - 1
  end
  if class and file.grammar == "python" and not (text:find("%(self") or text:find("^%s*@")) then
    return nil, "it was not a method"
  end
  local owner = file.grammar == "lua" and last and file.lines[last.line]:match("^function ([%w_]+[.:])")
  text = owner and text:gsub("^local ", ""):gsub("^function [%w_.:]+", "function " .. owner .. new.name) or text
  local gap = after == 0 and "" or file.grammar == "python" and not class and "\n\n" or "\n"
  text = splice.lines(file, after + 1, after, gap .. (class and "" or splice.helpers(reply, file, text)) .. text)
  local is_shared = not class and (file.text:find("export") or file.text == "")
  text =
    imports.complete(file.path, is_shared and imports.export(source.parse(file.path, text), new.name) or text, code)
  local fault = splice.fault(file, text)
  return not fault and text or nil, fault or new.name
end

---@param asked guided.Request
---@param files guided.File[] of which one has code
---@param attempt integer
---@return string? text the file's
---@return string outcome the new function's name, or the fault
---@return string? lead how the question started
function add.draft(asked, files, attempt)
  local file, class = place(asked, files)
  if not file then
    return nil, "no file has code"
  end
  local name, shown, last = new_name(asked, { file }), surroundings(asked, file, class, attempt)
  local what = (class and "method" or "function") .. (name and " " .. name or "")
  space.status("Writing the " .. what)
  local lead = (shown:find("%S") and ask.block(file.path, shown:gsub("^\n", "")) .. "\n\n" or "")
    .. asked.text
    .. "\n\n"
  local code = ask.code(asked, {
    prompt = ("%sWrite only the new %s."):format(lead, what),
    attempt = attempt,
    path = file.path,
    opening = name and opening(asked, file, name, class),
    max_tokens = 500,
    enough = name and splice.is_past(file, name),
  })
  local text, outcome = insert(file, code or "", name, class, last)
  return text, outcome, lead
end

---Writes the file, unless that breaks tests.
---@param path string
---@param text string
---@param before? guided.Tests
---@param checked string what else is known of it
---@return string? verdict
local function keep(path, text, before, checked)
  change.try({ [path] = text })
  local after = before and trial.test(path)
  if before and not (after and after.passed >= before.passed) then
    change.restore()
    return nil
  end
  change.keep()
  return before and after and after.passed > before.passed and after.ok and "The tests pass." or checked
end

---@param asked guided.Request
---@return string?, string?
function add.run(asked)
  local files = locate.files(asked)
  local file = place(asked, files)
  if not file then
    return (asked.files[1] and require("space.guided.jobs.edit") or require("space.guided.jobs.create").run)(asked)
  end
  local before, check, fault = trial.test(file.path), nil, nil
  ---@type { text: string, name: string, holds: boolean }?
  local first
  for attempt = 1, ATTEMPTS_ON_AN_EXAMPLE do
    local text, outcome, lead = add.draft(asked, files, attempt)
    local draft
    fault = outcome
    if text and lead then
      check = check
        or not first
          and (checks.given(asked, file.path, outcome) or checks.guess(
            asked,
            source.parse(file.path, text),
            outcome,
            lead,
            1
          ))
      local status = check and checks.run(check, file.path, text)
      check = status and not (check and check.guessed and status == checks.BROKEN) and check or nil
      draft = { text = text, name = outcome, holds = status == 0 }
      first = first or draft
      -- The model's own assertion is wrong more often than its function, so that only counts where it crashes.
      if check and (check.guessed and status == checks.CRASHED or not check.guessed and status ~= 0) then
        draft, fault = check.guessed and attempt >= ATTEMPTS_ON_A_GUESS and first, "it got the example wrong"
      end
    end
    local verdict = draft and keep(file.path, draft.text, before, checks.verdict(check, draft.holds))
    if draft and verdict then
      return ("Added %s to %s. %s"):format(draft.name, file.path, verdict)
    end
    fault = draft and "it broke tests" or fault
    if attempt >= ATTEMPTS and not (check and not check.guessed) then
      break
    end
  end
  return nil, ("The model wrote no usable function for %s: %s. The file is as it was."):format(file.path, fault)
end

return add
