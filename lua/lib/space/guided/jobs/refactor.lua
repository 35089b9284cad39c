-- Renames, moves or removes a definition. The model picks the operation and its names, and a tool does it exactly.

local claims = require("space.agent.claims")
local context = require("space.guided.context")
local dialogue = require("space.guided.dialogue")
local drafts = require("space.guided.drafts")
local lists = require("space.lists")
local output = require("space.output")
local project = require("space.project")
local symbols = require("space.symbols")

local MAX_NAMES = 40

---@param word string such as `clear` or `Cache.clear`
---@return space.Hit[]
local function definitions(word)
  if not word:find("^[%a_$][%w_$.]*$") or project.exists(word) then
    return {}
  end
  local name, parent = symbols.split(word)
  return lists.filter(symbols.definitions(name).hits, function(hit)
    return not parent or hit.definition.parent == parent
  end)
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

---A request may describe several definitions, and name only one or none.
---@param talk guided.Dialogue
---@param path string
---@param name string
---@return string[] # in the file's order, so that each follows what it builds on
local function to_move(talk, path, name)
  local names = {}
  for _, region in ipairs(require("space.code.regions").of(path)) do
    names[#names + 1] = (#names < MAX_NAMES or region.name == name) and (region.name or ""):match("^[^.]+$") or nil
  end
  local question = ("%s has: %s.\n%s"):format(path, table.concat(names, ", "), talk:restated())
  local field = { name = "move", type = "array", items = { enum = names }, minItems = 1, maxItems = #names }
  local reply = names[2] and talk:fields(question .. "List only those that are to move.", { field })
  local chosen = (" %s %s "):format(name, table.concat(reply and reply.move or {}, " "))
  return lists.filter(names[1] and not name:find(".", 1, true) and names or { name }, function(other)
    return chosen:find(" " .. other .. " ", 1, true)
  end)
end

---@param talk guided.Dialogue
---@return string
return function(talk)
  local words = context.words(talk)
  local names = lists.filter(words, function(word)
    return definitions(word)[1]
  end)
  local choice = names[1]
    and talk:fields(talk:restated() .. "Which operation is that, on which name? The target is the new name or file.", {
      { name = "operation", enum = { "rename", "move", "remove", "other" } },
      { name = "name", enum = names },
      { name = "target", enum = words },
    })
  -- It may be a file that is meant, or a local variable.
  local names_path = context.named_files(talk)[1] or lists.filter(words, project.exists)[1]
  if
    not choice
    and names_path
    and talk:choose("Is it a whole file that I mean?", "answer", { "no", "yes" }) == "yes"
  then
    return require("space.guided.jobs.shell")(talk)
  elseif not choice or choice.operation == "other" then
    return require("space.guided.jobs.edit")(talk, context.rank(talk))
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
      local moves = lists.map(to_move(talk, hit.path, choice.name), function(name)
        return dialogue.call("move_definition", { path = hit.path, name = name, destination = destination })
      end)
      return table.concat(moves, "\n")
    end)
  end
  return report or dialogue.give_up("the change was not kept, because " .. broken) --[[@as string]]
end
