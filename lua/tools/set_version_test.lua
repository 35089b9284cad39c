local TODAY = os.date("%Y-%m-%d")

---@type table<string, fun(t: space.Test)>
return {
  ["changes the project's own declarations and no dependency's"] = function(t)
    local cargo = '[package]\r\nversion = "%s"\r\n\r\n[dependencies.x]\r\nversion = "1.2.3"\r\n'
    local others = { "Cargo.lock", "vendor/x/Cargo.toml", "tests/old.toml" }
    t.write("Cargo.toml", cargo:format("1.2.3"))
    t.write("py/meta.py", "__version__ = '1.2.3'\n")
    t.write("api.yaml", "version: 3.0\n")
    for _, path in ipairs(others) do
      t.write(path, 'version = "1.2.3"\n')
    end
    t.ok(t.tool("set_version", { version = "v1.3.0-rc.1" }))
    t.equal(t.read("Cargo.toml"), cargo:format("1.3.0-rc.1"))
    t.equal(t.read("py/meta.py"), "__version__ = '1.3.0-rc.1'\n")
    t.equal(t.read("api.yaml"), "version: 3.0\n")
    for _, path in ipairs(others) do
      t.equal(t.read(path), 'version = "1.2.3"\n')
    end
  end,
  ["raises a part"] = function(t)
    for part, raised in pairs({ major = "2.0.0", minor = "1.10.0", patch = "1.9.4" }) do
      t.write("package.json", '{\n  "version": "1.9.3"\n}\n')
      t.ok(t.tool("set_version", { version = part }))
      t.equal(t.read("package.json"), ('{\n  "version": "%s"\n}\n'):format(raised))
    end
  end,
  ["writes an entry like the newest, once"] = function(t)
    local old = "0.9 (2020-01-02)\r\n----------------\r\n\r\n* Old.\r\n"
    t.write("p.py", 'VERSION = "0.9"\n')
    t.write("CHANGES.rst", "History\r\n=======\r\n\r\n" .. old)
    for _ = 1, 2 do
      t.ok(t.tool("set_version", { version = "0.10", note = "100% new" }))
    end
    local new = ("0.10 (%s)\r\n-----------------\r\n\r\n* 100%% new\r\n\r\n"):format(TODAY)
    t.equal(t.read("CHANGES.rst"), "History\r\n=======\r\n\r\n" .. new .. old)
  end,
  ["drops a heading's link to the older version"] = function(t)
    local old = "## [v1.0.0](https://example.com/v1.0.0)\n- Old\n"
    t.write("p.py", 'VERSION = "1.0.0"\n')
    t.write("CHANGELOG.md", old)
    t.ok(t.tool("set_version", { version = "1.1.0", note = "New" }))
    t.equal(t.read("CHANGELOG.md"), "## v1.1.0\n- New\n\n" .. old)
  end,
  ["changes nothing where a part can't be done"] = function(t)
    t.write("Cargo.toml", '[package]\nversion.workspace = true\n\n[dependencies.x]\nversion = "1.2.3"\n')
    t.write("compose.yaml", 'version: "3.8"\n')
    t.contains(t.fails(t.tool("set_version", { version = "1.0.0" })), "No file declares")
    t.write("p.py", 'VERSION = "1.0.0"\n')
    t.contains(t.fails(t.tool("set_version", { version = '2.0"; x' })), "is no version")
    t.contains(t.fails(t.tool("set_version", { version = "2.0", note = "New" })), "no changelog")
    t.write("NEWS", "Nothing yet\n")
    t.contains(t.fails(t.tool("set_version", { version = "2.0", note = "New" })), "no entry")
    t.equal(t.read("p.py"), 'VERSION = "1.0.0"\n')
  end,
}
