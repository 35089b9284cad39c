local languages = require("space.languages")
local lists = require("space.lists")
local output = require("space.output")
local packages = require("space.packages")
local project = require("space.project")
local testing = require("space.testing")

local MAX_FILES = 100000
local MAX_ITEMS = 15
local ENTRY_NAMES = " main.py __main__.py app.py cli.py manage.py main.rs lib.rs main.go index.js index.ts "
  .. "main.js main.ts main.tsx server.js init.lua main.lua main.c main.cpp Main.java "

---@param counts table<string, integer>
---@return string[] # "name (count)", the largest first
local function ranked(counts)
  local names = project.keys(counts)
  table.sort(names, function(a, b)
    return counts[a] > counts[b] or counts[a] == counts[b] and a < b
  end)
  for index, name in ipairs(names) do
    names[index] = ("%s (%d)"):format(name, counts[name])
  end
  return names
end

---@return string[]
local function declared_entry_points()
  local entries = {}
  local scripts = project.section(project.manifest("pyproject.toml"), "project", "scripts")
  for _, name in ipairs(project.keys(scripts)) do
    entries[#entries + 1] = ("%s = %s"):format(name, scripts[name])
  end
  local manifest = project.manifest("package.json") or {}
  if project.exists(tostring(manifest.main)) then
    entries[#entries + 1] = manifest.main
  end
  for _, name in ipairs(project.keys(project.section(manifest, "scripts"))) do
    entries[#entries + 1] = "npm run " .. name
  end
  return entries
end

---@param paths string[]
local function survey(paths)
  local found = { languages = {}, folders = {}, files = {}, entries = {} }
  for _, path in ipairs(paths) do
    local language, folder = languages.of(path), path:match("^[^/]*/")
    if language and not language.data then
      found.languages[language.name] = (found.languages[language.name] or 0) + 1
      local is_shallow = select(2, path:gsub("/", "")) <= 2 and not path:find("^tests?/")
      if is_shallow and ENTRY_NAMES:find(" " .. path:match("[^/]*$") .. " ", 1, true) then
        table.insert(found.entries, path)
      end
    end
    if folder then
      found.folders[folder] = (found.folders[folder] or 0) + 1
    elseif not path:find("^%.") then
      table.insert(found.files, path)
    end
  end
  return found
end

return {
  description = "Summarise the project: languages, layout, dependencies, entry points and tests.",
  risk = "filesystem-read",
  parameters = {},
  run = function()
    local listing = space.fs.list("", { limit = MAX_FILES })
    local found = survey(listing.paths)
    local cut = listing.total > #listing.paths and (", of which the first %d are counted below"):format(MAX_FILES)
    local lines = { output.count(listing.total, "file") .. (cut or "") .. "." }
    local function add(label, items)
      if items[1] then
        lines[#lines + 1] = label .. ": " .. output.list(lists.map(items, output.clip), MAX_ITEMS)
      end
    end
    add("Languages", ranked(found.languages))
    add("Folders", ranked(found.folders))
    add("Top-level files", found.files)
    for _, manager in ipairs(packages.detect()) do
      add(("Dependencies (%s)"):format(manager), packages.managers[manager].declared())
    end
    add("Entry points", lists.extend(found.entries, declared_entry_points()))
    local runners = {}
    for index, command in ipairs(testing.detect()) do
      runners[index] = command.runner
    end
    add("Tests", runners[1] and runners or { "none found" })
    return table.concat(lines, "\n")
  end,
}
