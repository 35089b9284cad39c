-- Adds a function or a method. The model writes it alone, and the host finds its place.

local ask = require("space.guided.ask")
local candidates = require("space.guided.candidates")
local change = require("space.guided.change")
local checks = require("space.guided.checks")
local demands = require("space.guided.demands")
local imports = require("space.guided.imports")
local locate = require("space.guided.locate")
local source = require("space.guided.source")
local splice = require("space.guided.splice")
local surroundings = require("space.guided.surroundings")
local trial = require("space.guided.trial")
local words = require("space.guided.words")

local add = {}

local ADJECTIVES = "new|small|little|short|simple|tiny|quick|helper|utility|second|similar|matching|public|private"
  .. "|static|class|async|pure|recursive|exported|python|javascript|js|go|rust|lua|shell|bash"
local PREFACE = "Here's how you can implement the `%s` %s:\n\n"

---@param asked guided.Request
---@param files guided.File[]
---@return string? # the first name in the request that is not yet defined
local function new_name(asked, files)
  local names = { asked.prose:match("%f[%w]called ([%a_][%w_]*)") or asked.prose:match("%f[%w]named ([%a_][%w_]*)") }
  names[#names + 1] = asked.text:match("([%a_][%w_]*)%([%a_][%w_, ]*%)")
  names[#names + 1] = asked.text:match("([%a_][%w_]*)%(")
  table.move(asked.names, 1, #asked.names, #names + 1, names)
  -- "A median function" gives a name, and "a new function" none.
  local word = asked.prose:match("%f[%w]an? (%l+) function") or asked.prose:match("%f[%w]an? (%l+) method")
  names[#names + 1] = word and not words.find(word, ADJECTIVES) and word or nil
  for _, name in ipairs(names) do
    local is_known = name:find("^%u%a*Error$") ~= nil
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

---The function's first words, so that the model doesn't start by copying what it was shown.
---@param asked guided.Request
---@param file guided.File
---@param name string
---@param class? space.Definition
---@return string?
local function opening(asked, file, name, class)
  local parameters = asked.text:match(words.whole(name) .. "%(([%a_][%w_, ]*)[)=]")
  -- Left open, the list gets parameters that the request doesn't have.
  local is_whole = parameters
    and asked.text:find(name .. "(" .. parameters .. ")", 1, true)
    and not words.find(asked.prose, "default%a*|optional%a*")
  if file.grammar == "python" then
    parameters = is_whole and not file.text:find(") ->", 1, true) and parameters .. "):" or parameters
    local own = class and not (parameters or ""):find("^self") and (parameters and "self, " or "self") or ""
    return "def " .. name .. ((own ~= "" or parameters) and "(" .. own .. (parameters or "") or "")
  elseif (file.grammar or ""):find("script") and not words.find(asked.prose, "async|getter|static") then
    parameters = is_whole and file.grammar == "javascript" and parameters .. ") {" or parameters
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
---@param unmet? string[] the clauses that the last draft skipped
---@return string? text the file's
---@return string outcome the new function's name, or the fault
---@return string? lead how the question started
function add.draft(asked, files, attempt, unmet)
  local file, class = place(asked, files)
  if not file then
    return nil, "no file has code"
  end
  local name, shown, last = new_name(asked, { file }), surroundings(asked, file, class, attempt, files)
  local what = (class and "method" or "function") .. (name and " " .. name or "")
  space.status("Writing the " .. what)
  local lead = (shown:find("%S") and ask.block(file.path, shown:gsub("^\n", "")) .. "\n\n" or "")
    .. asked.text
    .. "\n\n"
  -- Asked for bare code, the model writes clever one-liners. It is sounder in the voice of a tutorial.
  local is_tutorial = name and attempt % 2 == 1
  local order = is_tutorial and "" or ("Write only the new %s."):format(what)
  local code = ask.code(asked, {
    prompt = (lead .. order .. demands.reminder(unmet or {})):gsub("%s+$", ""),
    preface = is_tutorial and PREFACE:format(name, class and "method" or "function") or nil,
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
  local before = trial.test(file.path)
  local found, check, fault = candidates(asked, file.path, function(attempt, unmet)
    return add.draft(asked, files, attempt, unmet)
  end)
  for _, draft in ipairs(found) do
    if not check or check.guessed or draft.status == 0 then
      local verdict = keep(file.path, draft.text, before, checks.verdict(check, draft.status == 0))
      if verdict then
        return ("Added %s to %s. %s%s"):format(draft.name, file.path, verdict, demands.warning(draft.unmet))
      end
      fault = "it broke tests"
    end
  end
  return nil, ("The model wrote no usable function for %s: %s. The file is as it was."):format(file.path, fault)
end

return add
