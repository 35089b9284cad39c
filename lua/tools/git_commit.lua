local lists = require("space.lists")
local output = require("space.output")

return {
  description = "Commit the staged files.",
  risk = "destructive",
  body = "message",
  parameters = { { name = "message", type = "string", list = "lines", aliases = { "msg" } } },
  ---@param args { message: string }
  run = function(args)
    local status = space.git.status()
    local staged = #lists.filter(status.files, function(file)
      return file.staged
    end)
    if staged == 0 and status.operation ~= "merge" then
      return nil, "Nothing is staged. Call git_add first."
    end
    local result = space.git.commit(args.message)
    if result.code ~= 0 then
      local cause = result.timed_out and "git commit ran out of time."
        or "git, or one of its hooks, refused the commit."
      return nil, output.trim(cause .. " The files are still staged.\n" .. output.ending(result, 30))
    end
    local commit = space.git.log(1)[1]
    return ("Committed %s as %s: %s"):format(output.count(staged, "file"), commit.id, commit.subject)
  end,
}
