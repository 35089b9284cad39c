---@type space.Tool
return {
  description = "Count the words in a file.",
  risk = "filesystem-read",
  parameters = {
    { name = "path", type = "string", description = "The file to count" },
  },
  run = function(args)
    local _, count = space.fs.read(args.path):gsub("%S+", "")
    return count .. " words"
  end,
}
