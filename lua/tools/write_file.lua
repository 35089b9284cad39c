local edit = require("space.edit")
local endings = require("space.endings")
local files = require("space.files")

---A list is the file's lines, or the value of a JSON file. The lines of JSON start with a bracket.
---@param path string
---@param items any[]
---@return string
local function from_list(path, items)
  local value, lines = space.json.encode(items, { pretty = true }) .. "\n", {}
  for index, item in ipairs(items) do
    if type(item) ~= "string" then
      return value
    end
    lines[index] = item:gsub("\r?\n$", "") .. "\n"
  end
  local text = table.concat(lines)
  return path:lower():find("%.json$") and not text:find("^%s*[{[]") and value or text
end

return {
  description = "Write a whole file.",
  risk = { "filesystem-write", "shell" },
  aliases = { "write", "create_file", "save_file", "write_to_file", "create" },
  body = "content",
  parameters = {
    { name = "path", type = "string", aliases = { "file", "filename" } },
    { name = "content", type = "string", list = "kept", aliases = { "text", "file_text", "code", "data", "body" } },
  },
  ---@param args { path: string, content: string|any[] }
  run = function(args)
    local path = files.spelling(args.path)
    local text = args.content --[[@as string]]
    if type(args.content) == "table" then
      text = from_list(path, args.content --[[@as any[] ]])
    end
    -- A notebook comes as its cells, or as its JSON.
    local was = text:find("^%s*{") and files.read_if_there(path) or files.editable(path, true)
    -- Models often drop the last line end of a text of several lines.
    if was and was:sub(-1) == "\n" and text:find("\n", 1, true) and text:sub(-1) ~= "\n" then
      text = text .. "\n"
    end
    return edit.save({ { path = path, text = endings.adopt(text, was or ""), was = was, if_seen = true } })
  end,
}
