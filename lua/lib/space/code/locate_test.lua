local excerpts = require("space.excerpts")
local locate = require("space.code.locate")

local SHOP = [[
def count_items(order):
    # Do the sum over all the lines.
    return len(order.lines)


def shipping_fee(parcel):
    return weigh(parcel) * 4711


def refuse(order):
    raise ValueError("nobody home")
]]

local function shop(t)
  t.write("shop/orders.py", SHOP)
  t.write("shop/scale.py", "def weigh(box):\n    return box.grams\n\n\ndef tare(box):\n    return 0\n")
end

local function names(request, options)
  local found = {}
  for index, region in ipairs(locate.rank(request, options)) do
    found[index] = region.name or region.path
  end
  return found
end

local function sent(request, bytes)
  return excerpts.describe(excerpts.pick(locate.rank(request), bytes or 3500))
end

---@type table<string, fun(t: space.Test)>
return {
  ["finds a function from a request in any language"] = function(t)
    shop(t)
    for _, request in ipairs({
      "Why are shipping fees so high?",
      "Warum liefert shippingFee so viel?",
      "Почему shipping_fee так велик?",
      "为什么shipping_fee这么高",
    }) do
      t.equal(names(request)[1], "shipping_fee")
    end
  end,
  ["matches words in other scripts"] = function(t)
    t.write(
      "a.py",
      "def a():\n    return '订单已取消'\n\n\ndef b():\n    return 'Доставка невозможна'\n"
    )
    t.equal(names("为什么显示订单已取消"), { "a" })
    t.equal(names("что с доставкой?"), { "b" })
  end,
  ["sends nothing for small talk, or in an empty project"] = function(t)
    t.equal(locate.rank("Fix the shipping fee."), {})
    shop(t)
    t.equal({ sent("hi"), sent("Do the job."), sent(""), sent("\255\254 (((") }, { "", "", "", "" })
  end,
  ["ranks what the best match calls"] = function(t)
    shop(t)
    t.equal(names("shipping_fee is wrong"), { "shipping_fee", "weigh" })
  end,
  ["prefers a quoted text to its words"] = function(t)
    t.write("a.py", 'def a():\n    return "found not file"\n\n\ndef b():\n    return "file not found"\n')
    t.equal(names('It says "file not found"'), { "b", "a" })
  end,
  ["follows a traceback to its innermost frame"] = function(t)
    shop(t)
    for _, trace in ipairs({
      '  File "/srv/app/shop/orders.py", line 3, in x\n  File "/srv/app/shop/scale.py", line 6, in y',
      "at y (C:\\app\\shop\\scale.py:6:3)\nat x (C:\\app\\shop\\orders.py:3:1)",
      "panicked at shop/scale.py:6:5:",
      "\t/home/me/shop/scale.py:6 +0x1d",
    }) do
      t.equal(names(trace)[1], "tare")
    end
  end,
  ["finds a named file with a space and an accent"] = function(t)
    shop(t)
    t.write("my docs/le café.txt", "one\n")
    t.contains(sent("Translate my docs/le café.txt"), "my docs/le café.txt:1-1")
  end,
  ["puts the code that a failing test calls before the test"] = function(t)
    shop(t)
    t.write("tests/test_all.py", "def test_one():\n    assert tare(1) == 2\n\n\ndef test_two():\n    refuse(1)\n")
    local failures = { { name = "test_one", place = "tests/test_all.py:2", lines = { "assert 0 == 2" } } }
    t.equal(names("Почини.", { failures = failures, limit = 2 }), { "tare", "test_one" })
    t.equal(names("test_two is red")[1], "refuse")
  end,
  ["puts source before tests, docs and vendored code, unless they are named"] = function(t)
    for _, path in ipairs({ "a_test.py", "docs.md", "vendor/a.py", "z.py" }) do
      t.write(path, "def walnut():\n    return 1\n")
    end
    t.equal(locate.rank("walnut")[1].path, "z.py")
    t.equal(locate.rank("walnut in vendor/a.py")[1].path, "vendor/a.py")
    t.equal(#locate.rank("walnut", { path = "vendor" }), 1)
    t.equal(locate.rank("walnut", { path = "missing" }), {})
  end,
  ["never reads a secret file, even a named one"] = function(t)
    t.write(".env", "WALNUT=1\n")
    t.equal(locate.rank("WALNUT in .env"), {})
    t.equal(locate.rank("WALNUT", { path = ".env" }), {})
    t.equal(t.approvals(), {})
  end,
  ["shortens a long docstring only in what is shown"] = function(t)
    t.write(
      "a.py",
      'def walnut():\n    """First.\n    Second.\n' .. ("    More.\n"):rep(20) .. '    """\n    return 1\n'
    )
    local shown = 'def walnut():\n    """First.\n    Second.\n[comment lines 4-23 not shown]\n    """\n    return 1'
    t.equal(sent("walnut"), "a.py:1-25\n```\n" .. shown .. "\n```")
    t.equal(locate.rank("walnut")[1].text .. "\n", t.read("a.py"))
  end,
  ["gives the best window of a very long function"] = function(t)
    local filler = ("    total = total + 1\n"):rep(200)
    t.write("a.py", "def main():\n" .. filler .. "    crack(walnut)\n" .. filler)
    local region = locate.rank("crack the walnut")[1]
    t.ok(region.partial and region.first < 202 and region.last > 202 and #region.text < 1500)
    t.contains(excerpts.describe({ region }), "(part of main)")
  end,
  ["keeps to the budget, and fences code that has a fence"] = function(t)
    t.write("a.py", "def walnut():\n    return '```'\n")
    t.write("b.py", "def walnut_size():\n    return 2\n")
    t.equal(sent("walnut", 60), "a.py:1-2\n````\ndef walnut():\n    return '```'\n````")
    t.equal(sent("walnut", 10), "")
  end,
  ["finds a rare word and what it calls, past more common lines than one search returns"] = function(t)
    for number = 1, 510 do
      t.write(("a/%d.py"):format(number), "# order\n" .. ("order = 1\n"):rep(45))
    end
    t.write("y.py", "def weigh(box):\n    return 1\n")
    t.write("z.py", "def walnut(box):\n    return weigh(box)\n")
    t.equal(names("the order of a walnut", { limit = 2 }), { "walnut", "weigh" })
  end,
}
