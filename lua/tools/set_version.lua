local changelog = require("space.release.changelog")
local edit = require("space.edit")
local versions = require("space.release.versions")

return {
  description = "Set the project's version in every file that declares it. With a note, add a changelog entry.",
  risk = { "filesystem-write", "shell" },
  aliases = { "bump_version" },
  parameters = {
    { name = "version", type = "string", description = "Such as 1.4.0, or major, minor or patch" },
    { name = "note", type = "string", optional = true },
  },
  ---@param args { version: string, note?: string }
  run = function(args)
    local declarations = versions.declarations()
    if not declarations[1] then
      return nil, "No file declares a version, so it may come from a git tag. Otherwise, name the file to edit."
    end
    local version = versions.next(declarations[1].version, args.version)
    if not version then
      return nil, ("%s is no version. Give one such as 1.4.0, or major, minor or patch."):format(args.version)
    end
    local steps = versions.steps(declarations, version)
    if args.note and args.note:find("%S") then
      table.insert(steps, changelog.step(version, args.note))
    end
    return edit.save(steps, nil, { lint = false })
  end,
}
