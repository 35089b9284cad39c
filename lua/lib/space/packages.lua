-- The project's package managers: what each declares, has installed, and runs to install more.

local lists = require("space.lists")
local output = require("space.output")
local project = require("space.project")
local shell = require("space.shell")

local packages = {}

---@class space.PackageManager
---@field markers string[] A file in the root that shows the manager is in use.
---@field declared fun(): string[] The direct dependencies, by name.
---@field installed fun(): string[]?, string? Each as `name version`; or nil and the reason.
---@field install fun(name: string): string One line of shell, so that the user is asked once. `name` comes quoted.

---@param manifest? table
---@param ... string sections that map names to versions
---@return string[]
local function names_in(manifest, ...)
  local names = {}
  for _, section in ipairs({ ... }) do
    lists.extend(names, project.keys(project.section(manifest, section)))
  end
  return names
end

---@type space.PackageManager
local python = {
  markers = { "pyproject.toml", "requirements.txt", "setup.py", ".venv/pyvenv.cfg", "venv/pyvenv.cfg" },
  declared = function()
    local manifest = project.manifest("pyproject.toml")
    local names = names_in(project.section(manifest, "tool", "poetry"), "dependencies")
    local requirements = output.lines(project.read("requirements.txt") or "")
    for _, requirement in ipairs(lists.extend(project.section(manifest, "project", "dependencies"), requirements)) do
      local name = tostring(requirement):match("^%s*(%w[%w._-]*)")
      if name then
        table.insert(names, name)
      end
    end
    return names
  end,
  installed = function()
    local environment = project.environment() or space.env("VIRTUAL_ENV")
    if not environment then
      return nil, "The project has no virtual environment; install_package makes one."
    end
    -- Unlike `pip list`, this runs none of the environment's code, and works where uv left pip out.
    local result = space.process.run({ "find", environment .. "/lib", "-maxdepth", "3", "-name", "*.dist-info" })
    local names = {}
    for name, version in result.stdout:gmatch("/([^/\n-]+)%-([^/\n]+)%.dist%-info\n") do
      names[#names + 1] = name .. " " .. version
    end
    return result.code == 0 and names or nil, output.ending(result, 5)
  end,
  install = function(name)
    local environment = project.environment()
    if project.exists("uv.lock") then
      return "uv add " .. name
    elseif environment and not project.exists(project.installed(environment, "pip")) and space.process.which("uv") then
      return ("uv pip install --python %s %s"):format(shell.quote(environment), name)
    end
    local interpreter = project.installed(environment or space.env("VIRTUAL_ENV") or ".venv", "python")
    local pip = ("%s -m pip install --disable-pip-version-check %s"):format(shell.quote(interpreter), name)
    if environment or space.env("VIRTUAL_ENV") then
      return pip
    end
    -- Before Python 3.13, an environment does not hide itself from git and from searches.
    return ("%s -m venv .venv && echo '*' > .venv/.gitignore && %s"):format(project.python(), pip)
  end,
}

---@return string[]
local function npm_declared()
  return names_in(project.manifest("package.json"), "dependencies", "devDependencies")
end

---@type space.PackageManager
local npm = {
  markers = { "package.json" },
  declared = npm_declared,
  installed = function()
    local names = npm_declared()
    for index, name in ipairs(names) do
      local installed = project.manifest("node_modules/" .. name .. "/package.json")
      names[index] = ("%s %s"):format(name, installed and installed.version or "(not installed)")
    end
    return names
  end,
  install = function(name)
    local other = project.exists("pnpm-lock.yaml") and "pnpm" or project.exists("yarn.lock") and "yarn"
    -- Without a prefix npm would install into any folder above that has a package.json.
    return (other and other .. " add " or "npm install --prefix=. --no-audit --no-fund ") .. name
  end,
}

---@return string[]
local function cargo_declared()
  local manifest = project.manifest("Cargo.toml")
  local names = names_in(manifest, "dependencies", "dev-dependencies", "build-dependencies")
  return names[1] and names or names_in(project.section(manifest, "workspace"), "dependencies")
end

---@type space.PackageManager
local cargo = {
  markers = { "Cargo.toml" },
  declared = cargo_declared,
  installed = function()
    local names, versions = cargo_declared(), {}
    for _, locked in ipairs(project.section(project.manifest("Cargo.lock"), "package")) do
      versions[locked.name] = ("%s %s"):format(versions[locked.name] or "", locked.version)
    end
    for index, name in ipairs(names) do
      names[index] = name .. (versions[name] or " (not in Cargo.lock)")
    end
    return names
  end,
  install = function(name)
    -- Builds have no network, so the sources are fetched now.
    return ("cargo add %s && cargo fetch"):format(name)
  end,
}

---@param pattern string captures from a line such as `example.com/a v1.2.3`
---@return fun(): string[]
local function go_requirements(pattern)
  return function()
    local found = {}
    for _, line in ipairs(output.lines(project.read("go.mod") or "")) do
      local requirement = line:gsub("^require", ""):match(pattern)
      if requirement and not line:find("// indirect") then
        table.insert(found, requirement)
      end
    end
    return found
  end
end

---@type space.PackageManager
local go = {
  markers = { "go.mod" },
  declared = go_requirements("^%s+(%S+) v%d"),
  installed = go_requirements("^%s+(%S+ v%d%S*)"),
  install = function(name)
    return "go get " .. name
  end,
}

packages.names = { "python", "npm", "cargo", "go" }
---@type table<string, space.PackageManager>
packages.managers = { python = python, npm = npm, cargo = cargo, go = go }

---@return string[] # the names of the managers that the project uses
function packages.detect()
  return lists.filter(packages.names, function(name)
    return project.nearest("", packages.managers[name].markers)
  end)
end

return packages
