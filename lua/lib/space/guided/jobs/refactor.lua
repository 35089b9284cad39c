-- Renames, moves or removes a definition. The model picks the operation and its names, and a tool does it exactly.

local claims = require("space.agent.claims")
local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")
local drafts = require("space.guided.drafts")
local output = require("space.output")
local project = require("space.project")
local symbols = require("space.symbols")

---@param word string such as `clear` or `Cache.clear`
---@return space.Hit[]
local function definitions(word)
  if not word:find("^[%a_$][%w_$.]*$") or project.exists(word) then
    return {}
  end
  local hits, name, parent = {}, symbols.split(word)
  for _, hit in ipairs(symbols.definitions(name).hits) do
    if not parent or hit.definition.parent == parent then
      table.insert(hits, hit)
    end
  end
  return hits
end

---@param talk guided.Dialogue
---@param name string
---@return space.Hit
local function choose_definition(talk, name)
  local labels, hits = {}, {}
  for index, hit in ipairs(definitions(name)) do
    labels[index] = ("%s in %s:%d"):format(hit.definition.parent or name, hit.path, hit.line)
    hits[labels[index]] = hit
  end
  local label = talk:choose("Which one do I mean? " .. table.concat(labels, "; "), "definition", labels)
  return hits[label] or dialogue.give_up("there are several of " .. name .. "; say which") --[[@as space.Hit]]
end

---@param hit space.Hit
---@return guided.Draft
local function without(hit)
  local lines, definition = output.lines(drafts.read(hit.path)), assert(hit.definition)
  local last = definition.last_line
  while lines[last + 1] == "" do
    last = last + 1
  end
  local text = table.concat(lines, "\n", 1, definition.first_line - 1) .. "\n" .. table.concat(lines, "\n", last + 1)
  return { path = hit.path, text = text:gsub("^\n", ""):gsub("\n*$", "\n", 1) }
end

---@param talk guided.Dialogue
---@return string
return function(talk)
  local words, names = context.words(talk), {}
  for _, word in ipairs(words) do
    if definitions(word)[1] then
      table.insert(names, word)
    end
  end
  local choice = names[1]
    and talk:fields(talk:restated() .. "Which operation is that, on which name? The target is the new name or file.", {
      { name = "operation", enum = { "rename", "move", "remove", "other" } },
      { name = "name", enum = names },
      { name = "target", enum = words },
    })
  if not choice then
    -- It may be a file that is meant, or a local variable.
    local is_about_files = talk:choose("Is it a whole file that I mean?", "answer", { "no", "yes" }) == "yes"
    return require(is_about_files and "space.guided.jobs.shell" or "space.guided.jobs.edit")(talk)
  elseif choice.operation == "other" then
    return require("space.guided.jobs.edit")(talk)
  end
  local hit, target = choose_definition(talk, choice.name), choice.target
  local report, broken
  if choice.operation == "remove" then
    report, broken = drafts.judge()(without(hit))
  else
    report, broken = drafts.try_in_place(function()
      -- No definition can be renamed to a file.
      if choice.operation == "rename" and not claims.paths_in(target)[1] then
        local rename = { symbol = choice.name, new_name = target:match("[^.]*$"), path = hit.path, line = hit.line }
        return dialogue.call("rename_symbol", rename)
      end
      local is_placed = target:find("/") or project.exists(target)
      local destination = is_placed and target or project.join(project.folder(hit.path), target)
      return dialogue.call("move_definition", { path = hit.path, name = choice.name, destination = destination })
    end)
  end
  return report or dialogue.give_up("the change was not kept, because " .. broken) --[[@as string]]
end
