---@type table<string, fun(t: space.Test)>
return {
  -- A test never leaves the sandbox, so this one looks at what was asked for.
  ["has eSpeak write the file"] = function(t)
    pcall(t.module().synthesize, { text = "Hello.", file = "out.wav" })
    t.equal(t.approvals(), { "espeak-ng --stdin -w out.wav" })
  end,
}
