-- Teaches the fence protocol. The examples hold no real paths, since small models copy them.

local FORM = [[
To use a tool, write one block like this, then stop and wait for its result:
```tool type=NAME key="value"
```
The text of a file, a patch or a command goes inside the block. For edit_file, write:
```tool type=edit_file path="PATH"
<<<<<<< SEARCH
the exact old lines
=======
the new lines
>>>>>>> REPLACE
```
When you are done, answer without a block. The tools:
]]

---@param context space.PromptContext
return function(context)
  return FORM .. require("space.catalog").lines(context.tools)
end
