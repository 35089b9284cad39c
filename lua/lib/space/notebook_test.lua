local PICTURE = ("iVBORw0K"):rep(500)
local JSON = ([[
{
 "cells": [
  {
   "cell_type": "markdown",
   "id": "intro",
   "metadata": {},
   "source": "# Rain\n![](data:image/png;base64,PICTURE)"
  },
  {
   "cell_type": "code",
   "execution_count": 7,
   "id": "plot",
   "metadata": {"scale": 1.50},
   "outputs": [
    {"output_type": "stream", "name": "stdout", "text": ["10%\r100%\n", "rain = 4\n"]},
    {"output_type": "display_data", "data": {"image/png": "PICTURE", "text/plain": ["<Figure>"]}}
   ],
   "source": [
    "# caf\u00e9 \\\n",
    "rain = 4\n",
    "plot(\"rain\")"
   ]
  }
 ],
 "metadata": {"kernel": "python3"},
 "nbformat": 4,
 "nbformat_minor": 5
}
]]):gsub("PICTURE", PICTURE)
local SHOWN = [[
[cell 1: markdown]
# Rain
![](data:image/png;base64,[base64 no. 1])
[cell 2: code]
# café \
rain = 4
plot("rain")
[out] 100%
[out] rain = 4
[out] <image/png>
[out] <Figure>
]]

local function swapped(text, old, new)
  local first, last = text:find(old, 1, true)
  return text:sub(1, first - 1) .. new .. text:sub(last + 1)
end

local function edit(t, old, new)
  return t.tool("edit_file", { path = "a.ipynb", old_text = old, new_text = new })
end

local function cells(t)
  return space.json.decode(t.read("a.ipynb")).cells
end

---@type table<string, fun(t: space.Test)>
return {
  ["is read by cell, without base64"] = function(t)
    t.write("a.ipynb", JSON)
    t.equal(t.tool("read_file", { path = "a.ipynb" }), SHOWN)
    local part = t.tool("read_file", { path = "a.ipynb", offset = 6, limit = 1 })
    t.equal(part, "rain = 4\n[Lines 6-6 of 11. Read on with offset=7]")
  end,
  ["is searched as it is read"] = function(t)
    t.write("a.ipynb", JSON)
    t.write("b.py", 'plot("rain")\n')
    local found = t.tool("grep_search", { pattern = '^plot\\("' })
    t.equal(found, 'a.ipynb:7 (cell 2): plot("rain")\nb.py:1: plot("rain")')
    t.contains(t.tool("grep_search", { pattern = "^plot", path = "a.ipynb", context = 1 }), "6- rain = 4\n")
    t.contains(t.tool("grep_search", { pattern = "iVBOR" }), "No matches")
  end,
  ["an edit changes its own lines and no other byte"] = function(t)
    for _, line_end in ipairs({ "\n", "\r\n" }) do
      t.write("a.ipynb", (JSON:gsub("\n", line_end)))
      t.contains(edit(t, "rain = 4", 'rain = "5"\nsun = 1'), "The outputs of cell 2 are from before")
      t.contains(edit(t, "# Rain", "# Sun"), "cell 1")
      local expected = swapped(JSON, '    "rain = 4\\n",\n', '    "rain = \\"5\\"\\n",\n    "sun = 1\\n",\n')
      t.equal(t.read("a.ipynb"), (swapped(expected, "# Rain", "# Sun"):gsub("\n", line_end)))
    end
  end,
  ["outputs that are copied along are passed over"] = function(t)
    t.write("a.ipynb", JSON)
    t.ok(edit(t, 'plot("rain")\n[out] 100%', "show()\n[out] 100%"))
    t.ok(t.tool("apply_patch", { patch = "--- a/a.ipynb\n+++ b/a.ipynb\n@@\n-show()\n+draw()\n [out] 100%\n" }))
    t.equal(t.read("a.ipynb"), swapped(JSON, 'plot(\\"rain\\")', "draw()"))
    t.contains(t.fails(edit(t, "[out] 100%", "[out] 0%")), "Edit its code")
  end,
  ["a cell keeps its outputs when others come and go"] = function(t)
    t.write("a.ipynb", JSON)
    local plot = cells(t)[2]
    t.ok(edit(t, "[cell 2: code]", "[cell 2: code]\nimport os\n[cell 3: code]"))
    t.ok(t.tool("append_to_file", { path = "a.ipynb", content = "[cell: markdown]\nEnd\n" }))
    t.ok(edit(t, "[cell 1: markdown]\n# Rain\n![](data:image/png;base64,[base64 no. 1])\n", ""))
    local new, kept, last = table.unpack(cells(t))
    t.equal({ #cells(t), new.source, new.outputs, #new.id }, { 3, { "import os" }, {}, 8 })
    t.equal({ kept, last.cell_type, last.outputs }, { plot, "markdown" })
  end,
  ["is written whole as cells, once it has been read"] = function(t)
    t.write("a.ipynb", JSON)
    local write = { path = "a.ipynb", content = swapped(SHOWN, "rain = 4", "rain = 5") }
    t.ok(t.tool("read_file", { path = "a.ipynb" }))
    t.ok(t.tool("write_file", write))
    t.equal(t.read("a.ipynb"), swapped(JSON, '    "rain = 4', '    "rain = 5'))
    t.contains(t.fails(t.tool("write_file", { path = "a.ipynb", content = "print(1)\n" })), "[cell 1: code]")
  end,
  ["a new one is made from cells, and a line like ours survives"] = function(t)
    t.ok(t.tool("write_file", { path = "a.ipynb", content = "[cell: raw]\n\\[cell 9: code]\n\\[out] x\n" }))
    t.equal(cells(t)[1].source, { "[cell 9: code]\n", "[out] x" })
    t.equal(t.tool("read_file", { path = "a.ipynb" }), "[cell 1: raw]\n\\[cell 9: code]\n\\[out] x\n")
  end,
  ["its JSON can be edited too, but not broken"] = function(t)
    t.write("a.ipynb", JSON)
    t.contains(t.fails(edit(t, '"kernel": "python3"', '"kernel": ')), "no longer be a valid notebook")
    t.ok(edit(t, '"kernel": "python3"', '"kernel": "ir"'))
    t.ok(t.tool("apply_patch", { patch = '--- a/a.ipynb\n+++ b/a.ipynb\n@@\n-   "id": "plot",\n+   "id": "p",\n' }))
    t.equal(t.read("a.ipynb"), swapped(swapped(JSON, "python3", "ir"), '"plot",', '"p",'))
  end,
  ["a damaged one is read and repaired as text"] = function(t)
    t.write("a.ipynb", "<<<<<<< HEAD\n" .. JSON)
    t.contains(t.tool("read_file", { path = "a.ipynb" }), '"image/png": "[base64]"')
    t.ok(edit(t, "<<<<<<< HEAD\n", ""))
    t.equal(t.read("a.ipynb"), JSON)
  end,
  ["the search for code finds its cells, and a draft of one is written"] = function(t)
    t.write("a.ipynb", JSON)
    t.contains(t.tool("find_code", { query = "plot the rain in a.ipynb" }), 'rain = 4\nplot("rain")')
    local drafts = require("space.guided.drafts")
    t.ok(drafts.judge()(t.ok(drafts.of_region(require("space.code.regions").of("a.ipynb")[1], "rain = 5"))))
    t.equal(t.read("a.ipynb"), swapped(JSON, '    "rain = 4', '    "rain = 5'))
  end,
  ["an attached one is shown by cell"] = function(t)
    t.write("a.ipynb", JSON)
    t.model({ "Rain." })
    t.ok(t.turn("What does the plot of rain in @a.ipynb show?"))
    local sent = t.model_requests()[1].messages[2].content
    t.contains(sent, SHOWN)
    t.equal(sent:find("iVBOR"), nil)
  end,
}
