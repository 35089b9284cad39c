-- Writes a new file, or adds a definition to one.

local claims = require("space.agent.claims")
local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")
local drafts = require("space.guided.drafts")
local imports = require("space.imports")
local languages = require("space.languages")
local lists = require("space.lists")
local output = require("space.output")
local regions = require("space.code.regions")
local splice = require("space.code.splice")

local MAX_DRAFTS, MAX_FILE_TOKENS, MAX_ADDED_TOKENS = 3, 900, 450
local MAX_IMPORTS, SHOWN_BYTES = 8, 900
local NEW_FILE = "a new file"

---The files to write. The model picks among those that the request names, or else among the likeliest.
---@param talk guided.Dialogue
---@param ranked space.Region[]
---@return string[]
local function targets(talk, ranked)
  local choices = lists.distinct(lists.extend(claims.paths_in(talk.prompt), context.named_files(talk)))
  local most = math.max(#choices, 1)
  if not choices[1] then
    choices = lists.map(lists.slice(ranked, 1, 5), function(region)
      return region.path
    end)
    choices = lists.distinct(lists.extend(choices, { NEW_FILE }))
  end
  local listed = table.concat(choices, ", ")
  local question = ("%sWhich files are to be written to? Choose from: %s."):format(talk:restated(), listed)
  local field = { name = "files", type = "array", items = { enum = choices }, minItems = 1, maxItems = most }
  local paths = lists.distinct(choices[2] and (talk:fields(question, { field }) or {}).files or { choices[1] })
  if paths[1] == NEW_FILE then
    paths = { (talk:fields("Name the new file, with its extension.", { { name = "path" } }) or {}).path }
  end
  return paths[1] and paths or dialogue.give_up("the model named no file to write") --[[@as string[] ]]
end

---@param talk guided.Dialogue
---@param path string
---@return string? # the class that the code belongs in
local function parent_in(talk, path)
  local classes = {}
  for _, region in ipairs(regions.of(path)) do
    if region.kind == "class" and talk.request:find("%f[%w_]" .. region.name:gsub("%p", "%%%0") .. "%f[^%w_]") then
      table.insert(classes, region.name)
    end
  end
  table.insert(classes, "nothing")
  local question = ("Is the new code a method? Say of what: %s."):format(table.concat(classes, " or "))
  local parent = talk:choose(question, "method_of", classes)
  return parent ~= "nothing" and parent or nil
end

---The definitions that the file lacks, with their imports. A model also adds the path, old code and examples.
---@param path string
---@param code string
---@return string
local function new_part(path, code)
  code = code:gsub("^[#/-]+ " .. path:gsub("%p", "%%%0") .. "\n", "")
  local parsed, outline = pcall(space.code.outline, code, (languages.of(path) or {}).grammar)
  local lines, known, last = output.lines(code), {}, 0
  for _, region in ipairs(regions.of(path)) do
    known[region.name or ""] = true
  end
  for _, definition in ipairs(parsed and outline or {}) do
    if known[definition.name] and not definition.parent then
      for number = definition.first_line, math.min(definition.last_line, #lines) do
        lines[number] = ""
      end
    elseif not definition.parent and (definition.kind ~= "variable" or last == 0) then
      last = math.min(definition.last_line, #lines)
    end
  end
  return (table.concat(lines, "\n", 1, last > 0 and last or #lines):gsub("\n\n\n\n+", "\n\n\n"))
end

---@param talk guided.Dialogue
---@param path string
---@param shown string
---@return string? report
---@return string? code
local function write(talk, path, shown)
  local before, judge, problem = drafts.read(path), drafts.counting_judge(talk), nil
  local is_new, opening = not before:find("%S"), dialogue.fence(path)
  local tokens = is_new and MAX_FILE_TOKENS or MAX_ADDED_TOKENS
  local parent = not is_new and parent_in(talk, path) or nil
  local imported = ""
  for _, import in ipairs(table.move(imports.statements(path, output.lines(before)), 1, MAX_IMPORTS, 1, {})) do
    imported = (imported == "" and "It has these imports:\n" or imported) .. output.clip(import.text) .. "\n"
  end
  local order = is_new and ("Write the file %s."):format(path)
    or ("The new code goes into %s. %sWrite only the new code."):format(path, imported)
  for attempt = 1, MAX_DRAFTS do
    space.status(("Writing %s, draft %d"):format(path, attempt))
    local failure = problem and ("\nYour last try failed:\n%s"):format(context.quote(problem)) or ""
    local prompt = shown .. talk:restated() .. order .. failure
    local code = talk:code({ prompt = prompt, opening = opening, max_tokens = tokens, attempt = attempt })
    local text = code and (is_new and code .. "\n" or splice.add(path, before, new_part(path, code), parent))
    local report
    report, problem = judge(text and { path = path, text = text })
    if report then
      return report, text
    end
  end
  return dialogue.give_up(("no draft of %s passed the checks, so none was kept. The last: %s"):format(path, problem))
end

---@param talk guided.Dialogue
---@return string
return function(talk)
  local ranked, reports = context.rank(talk), {}
  local shown = context.show(context.best(require("space.code.locate").strong(ranked), 2, SHOWN_BYTES))
  for index, path in ipairs(targets(talk, ranked)) do
    local report, text = write(talk, path, shown)
    reports[index] = report
    shown = ("%s%s:\n```\n%s```\n"):format(shown, path, output.head(text or "", SHOWN_BYTES))
  end
  return table.concat(reports, "\n")
end
