-- The one way in which the tools change a file's text. `edit/` has the parts: finding the place that a model meant,
-- fitting its text in, and spotting what must not be written.

local files = require("space.files")
local lsp = require("space.lsp")
local marks = require("space.edit.marks")
local notebook = require("space.notebook")
local placeholder = require("space.edit.placeholder")
local quality = require("space.quality")
local replace = require("space.edit.replace")

local edit = {}

local PLACEHOLDER = "%s was not changed: the line `%s` stands in for real code, which would be lost. "
  .. "Use edit_file for just the lines that change, or send the code in full."
local BROKEN = "Nothing was changed, as the new text would have a syntax error:\n%s\n"
  .. "Correct it. Only if you are sure that the parser is wrong, send the same change again."
-- For so long, a refused change that is sent again is let through.
local REFUSAL_SECONDS = 600

---Replaces `old_text` in a file's text, and writes nothing.
---@param path string
---@param args { old_text: string, new_text: string, replace_all?: boolean }
---@return space.Replaced? replaced
---@return string? # the text that it was made from, or else what the model should send instead
function edit.replace(path, args)
  -- With nothing to find, the edit may make the file.
  local was, old, new = files.editable(path, args.old_text == ""), args.old_text, args.new_text
  local cells = notebook.is_named(path) and was and was:find("^%[cell ") and was
  if cells then
    old, new = notebook.without_outputs(old), notebook.without_outputs(new)
    if old == new and args.old_text ~= args.new_text then
      return nil, "The [out] lines are a cell's results, which only running it changes. Edit its code."
    end
  end
  local replaced, problem = replace(path, was or "", old, new, args.replace_all)
  if replaced and cells then
    replaced.cell = notebook.cells_by_line(cells)[replaced.line]
  elseif cells and (old:find('"%s*:') or old:find('^%s*"')) and not cells:find(old, 1, true) then
    -- It quotes the JSON, as it must to reach the metadata.
    was = space.fs.read(path)
    replaced = replace(path, was, old, new, args.replace_all)
    if replaced and not (pcall(space.json.decode, replaced.text) and notebook.parse(replaced.text)) then
      return nil, path .. " would no longer be a valid notebook, so nothing changed."
    end
  end
  if not replaced then
    return nil, problem
  end
  return replaced, was
end

---The parameters of a tool that passes its arguments to `edit.replace`.
---@param where space.Parameter names the file or the files
---@return space.Parameter[]
function edit.replace_parameters(where)
  local old_aliases = { "old_string", "old_str", "old_content", "search", "find" }
  local new_aliases = { "new_string", "new_str", "new_content", "replace", "replacement" }
  return {
    where,
    { name = "old_text", type = "string", list = "lines", aliases = old_aliases },
    { name = "new_text", type = "string", list = "lines", aliases = new_aliases },
    { name = "replace_all", type = "boolean", optional = true, rare = true, aliases = { "all" } },
  }
end

---Stands for the change in the state, which has no room for whole texts.
---@param steps space.Step[]
---@return integer
local function checksum(steps)
  local sum = 0
  for _, step in ipairs(steps) do
    local text = step.path .. "\0" .. (step.text or "")
    for at = 1, #text do
      sum = (sum * 1000003 + text:byte(at)) % 2147483647
    end
  end
  return sum
end

---Refuses to break a file that parses. A grammar may lag behind its language, so the same change passes when repeated.
---@param steps space.Step[]
---@return string? refusal
local function syntax_refusal(steps)
  local added = {}
  for _, step in ipairs(steps) do
    local errors = step.was and step.text and quality.syntax(step.to or step.path, step.text)
    if errors and not quality.syntax(step.to or step.path, step.was) then
      table.insert(added, errors)
    end
  end
  if not added[1] then
    return nil
  end
  local sum, refused = checksum(steps), space.state.get("refused")
  if refused and refused.sum == sum and os.time() - refused.time < REFUSAL_SECONDS then
    space.state.set("refused", nil)
    return nil
  end
  space.state.set("refused", { sum = sum, time = os.time() })
  return BROKEN:format(table.concat(added, "\n"))
end

---Turns a step that has a notebook's cells as its text into one that has the JSON.
---@param step space.Step
---@return string? note
local function store_cells(step)
  if not (step.text and notebook.is_named(step.path)) or step.text:find("^%s*{") then
    return nil
  end
  local json = files.read_if_there(step.path)
  local book = notebook.parse(json and json:find("%S") and json or notebook.EMPTY)
  if not book then
    return nil
  elseif json and json:find("%S") and step.was ~= json and step.was ~= notebook.show(book) then
    error(step.path .. " has just changed. Read it again.", 0)
  end
  local text, stale = notebook.write(book, step.text)
  step.text, step.was = text, json
  return stale[1] and ("The outputs of cell %s are from before this change."):format(table.concat(stale, ", "))
end

---Refuses placeholders and new syntax errors, formats, writes after one approval, and reports what is wrong with the
---new text.
---A step with `text` needs `was`, unless it makes a new file.
---@param steps space.Step[]
---@param summary? string what to say in place of the list of files
---@param options? { lint: boolean } `lint = false` for a change that can add no findings
---@return string? result
---@return string? problem
function edit.save(steps, summary, options)
  local written, notes = {}, {}
  ---@param note? string
  local function add_note(note)
    if note then
      table.insert(notes, note)
    end
  end
  for _, step in ipairs(steps) do
    local unmarked = step.text and marks.remove(step.text, step.was or "")
    if unmarked ~= step.text then
      step.text = unmarked
      table.insert(notes, ("The [line N] marks are no part of %s, and were left out."):format(step.path))
    end
    local line = step.was and step.text and step.text ~= step.was and placeholder.find(step.was, step.text)
    if line then
      return nil, PLACEHOLDER:format(step.path, line)
    end
    add_note(store_cells(step))
  end
  local refusal = syntax_refusal(steps)
  if refusal then
    return nil, refusal
  end
  for _, step in ipairs(steps) do
    local path, text = step.to or step.path, step.text
    if text and text ~= step.was then
      step.text = quality.prepare(path, text, not step.was)
      table.insert(written, { path = path, text = step.text, was = step.was })
      if step.text ~= text then
        table.insert(notes, path .. " was also formatted.")
      end
    end
    step.was = text and (step.was or "")
  end
  local changes = space.fs.apply(steps)
  if not changes[1] then
    return "Nothing changed: the text was like that already."
  end
  if not (options and options.lint == false) then
    for _, file in ipairs(written) do
      add_note(quality.report(file.path))
    end
    add_note(lsp.new_errors(written))
  end
  table.insert(notes, 1, summary or files.describe(changes))
  return table.concat(notes, "\n")
end

return edit
