local edit = require("space.edit")
local endings = require("space.endings")
local files = require("space.files")
local hunks = require("space.edit.hunks")
local notebook = require("space.notebook")
local patch = require("space.patch")

---@param folder? string
---@param path string
---@return string
local function within(folder, path)
  return folder and folder ~= "" and not (path:find("^/") or path:find("^%a:")) and folder .. "/" .. path or path
end

---A patch for a notebook has lines of its cells, unless it is a diff of the JSON.
---@param file space.FilePatch
---@return string
local function text_to_patch(file)
  local text = files.editable(file.path) --[[@as string]]
  if not notebook.is_named(file.path) then
    return text
  end
  local looks_like_json, is_in_cells = true, true
  for _, hunk in ipairs(file.hunks) do
    for index = #hunk, 1, -1 do
      local line = hunk[index]
      if notebook.is_output(line.text) then
        table.remove(hunk, index)
      elseif line.mark ~= "+" then
        looks_like_json = looks_like_json and line.text:find('^%s*[]"{}[]') ~= nil
        is_in_cells = is_in_cells and text:find(line.text, 1, true) ~= nil
      end
    end
  end
  return looks_like_json and not is_in_cells and files.read(file.path) or text
end

---Carries one file's part of the patch into its step. A patch may come back to a file.
---@param step space.Step
---@param file space.FilePatch
local function advance(step, file)
  if file.action == "add" then
    step.was = step.was or files.read_if_there(file.path)
    step.action, step.if_seen = "write", true
    step.text = endings.adopt(hunks.added(file.hunks), step.was or "")
    return
  elseif step.action == "delete" then
    error(("The patch changes %s after deleting it. Nothing changed."):format(file.path), 0)
  elseif not file.hunks[1] and not step.text then
    files.existing(file.path)
  elseif file.hunks[1] then
    -- `@@ -0,0` makes a file, whatever the header calls its old side.
    local is_new = file.hunks[1].start == 0 and not space.fs.info(file.path)
    if not (step.was or step.text or is_new) then
      step.was = text_to_patch(file)
    end
    step.text = hunks.apply(file.path, step.text or step.was or "", file.hunks)
  end
  if file.action == "delete" and file.hunks[1] and step.text:find("%S") then
    error(("%s has lines that the patch doesn't delete. Nothing changed."):format(file.path), 0)
  elseif file.action == "delete" then
    step.action, step.text = "delete", nil
  elseif file.to and file.to ~= file.path then
    step.action, step.to = "move", file.to
  end
end

return {
  description = "Apply a unified diff to one or more files, all or nothing.",
  risk = { "destructive", "shell" },
  aliases = { "patch", "apply_diff" },
  body = "patch",
  parameters = {
    { name = "patch", type = "string", list = "lines", aliases = { "diff", "input" } },
    { name = "cwd", type = "string", optional = true, rare = true, aliases = { "workdir" } },
  },
  ---@param args { patch: string, cwd?: string }
  run = function(args)
    files.existing(args.cwd or "")
    local by_path, steps, notes = {}, {}, ""
    for _, file in ipairs(patch.parse(args.patch)) do
      file.path, file.to = files.spelling(within(args.cwd, file.path)), file.to and within(args.cwd, file.to)
      if file.action ~= "update" or file.hunks[1] or file.to then
        local key = (space.fs.info(file.path) or file).path
        if not by_path[key] then
          by_path[key] = { path = file.path }
          steps[#steps + 1] = by_path[key]
        end
        advance(by_path[key], file)
      end
      if file.mode then
        notes = notes .. ("\nThe mode of %s was not set. Run chmod for that."):format(file.path)
      end
    end
    local result, problem = edit.save(steps)
    return result and result .. notes, problem
  end,
}
