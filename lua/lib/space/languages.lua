-- What space knows about each language: its files, grammar, formatters, linters and language servers.
--
-- A `lib/languages.lua` in the user's folder, a pack or a project extends this table. It returns entries
-- of the same shape; each field that it gives replaces the built-in one, and the other fields stay.

local lists = require("space.lists")
local project = require("space.project")
local servers = require("space.lsp.servers")

---An argv in which `{path}` stands for the file, or a function that makes one. It runs in the project root.
---@alias space.FileCommand string[]|fun(path: string): string[]

---@class space.Program
---@field command space.FileCommand A formatter reads the text on its input and prints the result.
---@field configured_by? string[] Files in or above the file's folder, each `NAME` or `NAME:text that it holds`.
---@field install? string How to get it.
---@field fix? space.FileCommand Linters: fixes the file in place.
---@field fix_piped? space.FileCommand Linters: fixes the text on its input, so the user approves a diff.
---@field after_write? boolean Linters: quick enough to run after every write.

---@class space.Language
---@field name? string Set from the table's key.
---@field extensions string[]
---@field except? string[] Lua patterns of paths that only look like this language.
---@field grammar? string For `space.code`.
---@field data? boolean Holds no definitions.
---@field formatters? space.Program[] The first that the project configures is used, else the first installed.
---@field linters? space.Program[] Chosen in the same way.
---@field servers? space.Server[] The first that is installed is used.

---@param path string
---@return string[]
local function rustfmt(path)
  -- On its input rustfmt finds neither the crate's edition nor its configuration.
  local manifest = project.nearest(path, { "Cargo.toml:edition =" })
  local edition = manifest and (project.read(manifest) or ""):match('edition = "(%d+)"')
  local config = project.nearest(path, { "rustfmt.toml", ".rustfmt.toml" })
  return lists.extend({ "rustfmt", "--edition", edition or "2021" }, config and { "--config-path", config } or {})
end

---@param ... string
---@return fun(path: string): string[]
local function clippy(...)
  local flags = { ... }
  return function(path)
    local manifest = project.nearest(path, { "Cargo.toml" }) or "Cargo.toml"
    return { "cargo", "clippy", "--quiet", "--message-format=short", "--manifest-path", manifest, table.unpack(flags) }
  end
end

---@param ... string
---@return string[]
local function ruff(...)
  return lists.extend({ "ruff", ... }, { "--no-cache", "--force-exclude" })
end

local RUFF_CONFIG = { "ruff.toml", ".ruff.toml", "pyproject.toml:[tool.ruff" }
local BIOME_CONFIG = { "biome.json", "biome.jsonc" }
local BIOME_INSTALL = "npm install --save-dev @biomejs/biome"

---@type space.Program[]
local WEB_FORMATTERS = {
  {
    command = { "prettier", "--stdin-filepath", "{path}" },
    configured_by = {
      ".prettierrc",
      ".prettierrc.json",
      ".prettierrc.yaml",
      ".prettierrc.yml",
      ".prettierrc.js",
      "prettier.config.js",
      "prettier.config.mjs",
      "prettier.config.cjs",
      'package.json:"prettier"',
    },
    install = "npm install --save-dev prettier",
  },
  {
    command = { "biome", "format", "--stdin-file-path", "{path}" },
    configured_by = BIOME_CONFIG,
    install = BIOME_INSTALL,
  },
}

---@type space.Program[]
local WEB_LINTERS = {
  {
    command = { "eslint", "--no-color", "{path}" },
    fix = { "eslint", "--fix", "{path}" },
    configured_by = { "eslint.config.js", "eslint.config.mjs", "eslint.config.cjs", ".eslintrc.json", ".eslintrc.js" },
    install = "npm install --save-dev eslint",
  },
  {
    command = { "biome", "lint", "--colors=off", "{path}" },
    fix = { "biome", "lint", "--write", "{path}" },
    configured_by = BIOME_CONFIG,
    install = BIOME_INSTALL,
  },
}

---@param grammar string
---@param extensions string[]
---@return space.Language
local function web(grammar, extensions)
  return {
    grammar = grammar,
    extensions = extensions,
    formatters = WEB_FORMATTERS,
    linters = WEB_LINTERS,
    servers = { servers.typescript },
  }
end

---@type table<string, space.Language>
local all = {
  python = {
    extensions = { "py", "pyi" },
    grammar = "python",
    servers = { servers.pyright },
    formatters = {
      {
        command = ruff("format", "--stdin-filename", "{path}"),
        configured_by = RUFF_CONFIG,
        install = "pip install ruff",
      },
      {
        command = { "black", "--quiet", "--stdin-filename", "{path}", "-" },
        configured_by = { "pyproject.toml:[tool.black" },
        install = "pip install black",
      },
    },
    linters = {
      {
        command = ruff("check", "--no-fix", "--quiet", "--output-format=concise", "{path}"),
        fix_piped = ruff("check", "--fix-only", "--quiet", "--stdin-filename", "{path}"),
        after_write = true,
        install = "pip install ruff",
      },
    },
  },
  rust = {
    extensions = { "rs" },
    grammar = "rust",
    servers = { servers.rust_analyzer },
    formatters = {
      {
        command = rustfmt,
        configured_by = { "rustfmt.toml", ".rustfmt.toml" },
        install = "rustup component add rustfmt",
      },
    },
    linters = {
      {
        command = clippy(),
        fix = clippy("--fix", "--allow-dirty", "--allow-no-vcs"),
        install = "rustup component add clippy",
      },
    },
  },
  javascript = web("javascript", { "js", "jsx", "mjs", "cjs" }),
  typescript = web("typescript", { "ts", "mts", "cts" }),
  tsx = web("tsx", { "tsx" }),
  go = {
    extensions = { "go" },
    grammar = "go",
    servers = { servers.gopls },
    formatters = { { command = { "gofmt" }, configured_by = { "go.mod" }, install = "see https://go.dev/dl" } },
    linters = {
      {
        command = function(path)
          return { "go", "vet", "./" .. project.folder(path) }
        end,
        install = "see https://go.dev/dl",
      },
    },
  },
  lua = {
    extensions = { "lua" },
    grammar = "lua",
    formatters = {
      {
        command = { "stylua", "--search-parent-directories", "--stdin-filepath", "{path}", "-" },
        configured_by = { "stylua.toml", ".stylua.toml" },
        install = "cargo install stylua",
      },
    },
    linters = {
      { command = { "luacheck", "--formatter=plain", "--no-color", "{path}" }, install = "luarocks install luacheck" },
    },
  },
  json = {
    extensions = { "json" },
    grammar = "json",
    data = true,
    -- These may have comments.
    except = { "[jt]sconfig[^/]*%.json$", "%.vscode/", "%.zed/", "devcontainer%.json$", "%.eslintrc%.json$" },
  },
  toml = { extensions = { "toml" }, grammar = "toml", data = true },
  c = { extensions = { "c", "h" } },
  ["c++"] = { extensions = { "cc", "cpp", "cxx", "hpp" } },
  ["c#"] = { extensions = { "cs" } },
  java = { extensions = { "java" } },
  kotlin = { extensions = { "kt", "kts" } },
  perl = { extensions = { "pl" } },
  php = { extensions = { "php" } },
  ruby = { extensions = { "rb" } },
  shell = { extensions = { "sh", "bash", "zsh" } },
  swift = { extensions = { "swift" } },
}

local languages = {}

---@type table<string, space.Language>?
local by_extension

---@param added any
---@return boolean
local function is_table_of_languages(added)
  if type(added) ~= "table" then
    return false
  end
  for name, fields in pairs(added) do
    if type(name) ~= "string" or type(fields) ~= "table" then
      return false
    end
    for _, list in ipairs({ "extensions", "except", "formatters", "linters", "servers" }) do
      if fields[list] ~= nil and type(fields[list]) ~= "table" then
        return false
      end
    end
  end
  return true
end

---@return table<string, space.Language> # the user's entries, which may be none
local function additions()
  local found, added = pcall(require, "languages")
  if found and is_table_of_languages(added) then
    return added
  end
  if found then
    space.notice('lib/languages.lua is ignored: it must return a table like { zig = { extensions = { "zig" } } }.')
  elseif tostring(added):find("languages%.lua:%d") then
    space.notice("lib/languages.lua is ignored: " .. tostring(added))
  end
  return {}
end

---@return table<string, space.Language>
local function index()
  local indexed = {}
  -- The additions come last, so that they can take over an extension.
  for _, entries in ipairs({ all, additions() }) do
    for name, fields in pairs(entries) do
      local language = all[name] or {}
      for field, value in pairs(fields) do
        language[field] = value
      end
      language.name = name
      for _, extension in ipairs(language.extensions or {}) do
        indexed[extension:gsub("^%.", "")] = language
      end
    end
  end
  return indexed
end

---@param path string
---@return space.Language?
function languages.of(path)
  by_extension = by_extension or index()
  local language = by_extension[(path:match("%.([^./]+)$") or ""):lower()]
  for _, pattern in ipairs(language and language.except or {}) do
    if path:find(pattern) then
      return nil
    end
  end
  return language
end

return languages
