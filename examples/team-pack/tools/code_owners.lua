local codeowners = require("codeowners")

---@type space.Tool
return {
  description = "Say who owns a file and reviews changes to it.",
  risk = "filesystem-read",
  parameters = { { name = "path", type = "string" } },
  run = function(args)
    for _, file in ipairs({ ".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS" }) do
      if space.fs.info(file) then
        local owners = codeowners.of(space.fs.read(file), args.path)
        return owners ~= "" and owners or ("Nobody owns %s."):format(args.path)
      end
    end
    return nil, "This project has no CODEOWNERS file."
  end,
}
