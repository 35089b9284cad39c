local regions = require("space.code.regions")

local CACHE = [[
import time

LIMIT = 5


class Cache:
    size = 0

    # Forgets one key.
    @locked
    def forget(self, key):
        def inner():
            pass
        return inner
]]

local function spans(path)
  local found = {}
  for index, region in ipairs(regions.of(path)) do
    found[index] = ("%d-%d %s"):format(region.first, region.last, region.name or "block")
  end
  return found
end

---@type table<string, fun(t: space.Test)>
return {
  ["cuts code into blocks, constants, class heads and whole functions"] = function(t)
    t.write("cache.py", CACHE)
    t.equal(spans("cache.py"), { "1-1 block", "3-3 LIMIT", "6-7 Cache", "10-14 Cache.forget" })
  end,
  ["reads CRLF and a BOM like a clean file"] = function(t)
    t.write("my café.py", "\239\187\191def f():\r\n    return 1\r\n")
    t.equal(regions.of("my café.py")[1].text, "def f():\n    return 1")
  end,
  ["cuts other files into blocks of bounded length"] = function(t)
    t.write("notes.txt", "\n\n" .. ("word\n"):rep(8) .. "\n\n" .. ("word\n"):rep(30))
    t.equal(spans("notes.txt"), { "3-10 block", "13-36 block", "37-42 block" })
  end,
  ["has nothing for a secret, binary, huge or missing file, and asks nothing"] = function(t)
    t.write(".env", "TOKEN=1\n")
    t.write("blob.py", "\0\1\2\0")
    t.write("huge.txt", ("word\n"):rep(250000))
    for _, path in ipairs({ ".env", "blob.py", "huge.txt", "missing.py", "../outside.py", "." }) do
      t.equal(regions.of(path), {})
    end
    t.equal(t.approvals(), {})
  end,
  ["tells tests from source"] = function(t)
    for _, path in ipairs({ "tests/a.py", "test_a.py", "a_test.go", "a.spec.ts", "__tests__/a.js", "CartTest.java" }) do
      t.ok(regions.is_test(path), path)
    end
    t.equal({ regions.is_test("src/latest.py"), regions.is_test("contest/a.py") }, { false, false })
    t.write("lib.rs", "fn add() {}\n\n#[test]\nfn adds() {}\n")
    t.equal({ regions.of("lib.rs")[1].is_test, regions.of("lib.rs")[2].is_test }, { false, true })
  end,
}
