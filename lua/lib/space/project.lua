-- Small questions about the project: which files it has, and where its own programs are.

local project = {}

local ENVIRONMENTS = { ".venv", "venv", "env" }

---@param path string
---@return boolean
function project.exists(path)
  local known, info = pcall(space.fs.info, path)
  return known and info ~= nil
end

---@param path string
---@return string? # nil for a file that is missing or unreadable
function project.read(path)
  local readable, text = pcall(space.fs.read, path)
  return readable and text or nil
end

---@param path string a JSON or TOML file
---@return table? # nil for a file that is missing or invalid
function project.manifest(path)
  local text = project.read(path)
  local valid, value = pcall(path:find("%.json$") and space.json.decode or space.toml.decode, text)
  return text and valid and type(value) == "table" and value or nil
end

---The table at a chain of keys. A manifest may hold anything, so whatever else is there counts as empty.
---@param value any
---@param ... string
---@return table
function project.section(value, ...)
  for _, key in ipairs({ ... }) do
    value = type(value) == "table" and value[key]
  end
  return type(value) == "table" and value or {}
end

---@param map table
---@return string[] # sorted, because `pairs` order changes between runs
function project.keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = tostring(key)
  end
  table.sort(keys)
  return keys
end

---@param path string
---@return string # "" for a file in the root
function project.folder(path)
  return path:match("^(.*)/[^/]*$") or ""
end

---@param folder string
---@param name string
---@return string
function project.join(folder, name)
  return folder == "" and name or folder .. "/" .. name
end

---@param path string
---@return string # relative to the root if it names something in the project, and else as given
function project.relative(path)
  local known, info = pcall(space.fs.info, path)
  return known and info and info.path or path
end

---A path that no program can take for an option.
---@param path string
---@return string
function project.argument(path)
  return path:find("^[-@]") and "./" .. path or path
end

---The closest of some files in `path`'s folder or above it.
---@param path string
---@param names string[] each `NAME`, or `NAME:text` for a file that must hold that text
---@return string? found
function project.nearest(path, names)
  local folder = path
  repeat
    folder = project.folder(folder)
    for _, entry in ipairs(names) do
      local name, text = entry:match("^([^:]*):?(.*)$")
      local file = project.join(folder, name)
      if project.exists(file) and (text == "" or (project.read(file) or ""):find(text, 1, true)) then
        return file
      end
    end
  until folder == ""
end

---The closest package that a file or a folder belongs to.
---@param path string
---@param manifest string as for `nearest`
---@return string? folder
---@return string inside `path`, relative to that folder
function project.package_of(path, manifest)
  -- With a name after it, a folder is searched itself.
  local found = project.nearest(project.join(path, "_"), { manifest })
  local folder = found and project.folder(found)
  return folder, (folder or "") == "" and path or path:sub(#folder + 2)
end

---@param folder string
---@return string # the folder from which Python finds the modules in this one
function project.import_root(folder)
  while folder ~= "" and project.exists(folder .. "/__init__.py") do
    folder = project.folder(folder)
  end
  return folder
end

---The project's Python virtual environment.
---@param path? string a file, for an environment that lies nearer to it than the root
---@return string? folder
function project.environment(path)
  local markers = {}
  for index, name in ipairs(ENVIRONMENTS) do
    markers[index] = name .. "/pyvenv.cfg"
  end
  local marker = project.nearest(path or "", markers)
  return marker and project.folder(marker)
end

---Where a Python virtual environment keeps a program on this system.
---@param environment string
---@param name string
---@return string
function project.installed(environment, name)
  return (space.env("OS") == "Windows_NT" and "%s/Scripts/%s.exe" or "%s/bin/%s"):format(environment, name)
end

---@param path? string
---@return string # the project's interpreter, else the one on PATH
function project.python(path)
  local environment = project.environment(path)
  if environment then
    return project.installed(environment, "python")
  end
  -- On Windows `python3` is usually a stub that points to the Store.
  return space.env("OS") ~= "Windows_NT" and space.process.which("python3") and "python3" or "python"
end

---The project's own copy of a program, else the one on PATH.
---@param name string
---@param path? string the file that it is wanted for
---@return string? # what to run from the root
function project.program(name, path)
  local candidates = { "node_modules/.bin/" .. name }
  for _, environment in ipairs(ENVIRONMENTS) do
    candidates[#candidates + 1] = project.installed(environment, name)
  end
  return project.nearest(path or "", candidates) or space.process.which(name) and name or nil
end

return project
