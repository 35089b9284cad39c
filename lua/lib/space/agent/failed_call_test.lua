---Calls that fail, each in its own way, so that none counts as a repeat.
local function missing_files(count)
  local calls = {}
  for number = 1, count do
    calls[number] = { tool = "read_file", arguments = { path = "missing-" .. number } }
  end
  return calls
end

---@type table<string, fun(t: space.Test)>
return {
  ["the model reads the failure, and goes on"] = function(t)
    t.model({ missing_files(1)[1], "It is not there.", "NO" })
    t.equal(t.ok(t.turn("Go on.", { workflow = "agent" })), "It is not there.")
    local messages = t.model_requests()[2].messages
    t.equal(messages[#messages].content, "Error: missing-1 does not exist. list_files shows what does.")
  end,
  ["the turn ends after eight failures in a row, and a call that works starts the count again"] = function(t)
    local replies = missing_files(17)
    replies[8] = { tool = "list_files", arguments = {} }
    t.model(replies)
    t.fails(t.turn("Go on.", { workflow = "agent" }))
    t.contains(table.concat(t.notices(), "\n"), "failed 8 times in a row")
    t.equal(#t.model_requests(), 16)
  end,
}
