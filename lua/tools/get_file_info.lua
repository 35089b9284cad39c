local endings = require("space.endings")
local files = require("space.files")
local output = require("space.output")

local SAMPLE_BYTES = 65536
local ENDING_NAMES = { ["\n"] = "LF", ["\r\n"] = "CRLF", ["\r"] = "CR" }

---@param path string
---@return string
local function describe_text(path)
  local is_text, part = pcall(space.fs.read_lines, path, { bytes = SAMPLE_BYTES })
  if not is_text then
    return "binary or unreadable"
  end
  local facts = { part.encoding .. (part.bom and " with BOM" or "") }
  if part.total then
    facts[#facts + 1] = output.count(part.total, "line")
  end
  local ending = endings.usual(part.text)
  if ending then
    table.insert(facts, ENDING_NAMES[ending])
  end
  return table.concat(facts, ", ")
end

return {
  description = "Show a file's size, date, mode and encoding.",
  risk = "filesystem-read",
  aliases = { "stat", "file_info" },
  parameters = {
    { name = "path", type = "string", aliases = { "file", "filename" } },
  },
  ---@param args { path: string }
  run = function(args)
    local info = files.existing(args.path)
    local facts = { info.link and ("%s, a link to %s"):format(info.kind, info.link) or info.kind }
    if info.kind == "file" then
      facts[#facts + 1] = output.count(info.size, "byte")
      facts[#facts + 1] = info.secret and "secret" or describe_text(args.path)
    elseif info.kind == "folder" then
      facts[#facts + 1] = output.count(space.fs.list(args.path, { limit = 0 }).total, "file")
    end
    if info.mode then
      facts[#facts + 1] = ("mode %o"):format(info.mode)
    end
    facts[#facts + 1] = "modified " .. os.date("%Y-%m-%d %H:%M", info.modified)
    return ("%s: %s"):format(args.path, table.concat(facts, ", "))
  end,
}
