local PROMPT = [[
Write release notes for these commits, under the headings Added, Changed and Fixed.
Leave out what users can't notice. Change no files.
]]

---@type space.Command
return {
  description = "Draft release notes from the last COUNT commits",
  risk = "filesystem-read",
  run = function(argument)
    local count = argument == "" and 20 or math.tointeger(tonumber(argument))
    if not count or count < 1 or count > 1000 then
      return nil, "Give a number of commits from 1 to 1000, such as /release_notes 20."
    end
    local lines = { PROMPT }
    for _, commit in ipairs(space.git.log(count)) do
      lines[#lines + 1] = "- " .. commit.subject
    end
    space.session.send(table.concat(lines, "\n"))
  end,
}
