local fence = require("space.dialect.fence")
local reply = require("space.agent.reply")

local READ = '{"name": "read_file", "arguments": {"path": "a.txt"}}'
local TAGGED = "<tool_call>" .. READ .. "</tool_call>"
local FENCED = "```tool type=read_file path=a.txt\n```"
local CALL = { name = "read_file", arguments = { path = "a.txt" } }

local function is_quoted(call)
  return call:find("from-a-result", 1, true) ~= nil
end

---What was read, with all that was shown in place of `rest`.
local function read_in_chunks(text, protocol, size, ending)
  local reader, shown = reply.reader(protocol, is_quoted), {}
  for at = 1, #text, size do
    table.insert(shown, reader:push(text:sub(at, at + size - 1)))
  end
  local read = reader:finish(ending)
  return { text = read.text, shown = table.concat(shown) .. read.rest, calls = read.calls, problem = read.problem }
end

local function read_whole(text, protocol, ending)
  return read_in_chunks(text, protocol, #text + 1, ending)
end

---Checks the outcome in chunks of several sizes, and that exactly the prose was shown.
local function expect(t, text, protocol, expected, ending)
  for _, size in ipairs({ #text + 1, 1, 2, 3, 7 }) do
    local read = read_in_chunks(text, protocol, size, ending)
    t.equal(
      { text, read.text, read.shown:match("^%s*(.-)%s*$"), read.calls, read.problem },
      { text, expected.text, expected.text, expected.calls or {}, expected.problem }
    )
  end
end

local function soup(parts, most)
  local picked = {}
  for index = 1, math.random(0, most) do
    picked[index] = parts[math.random(#parts)]
  end
  return table.concat(picked)
end

-- stylua: ignore
local SYNTAX = {
  READ, TAGGED, "<tool_call>", "</tool_call>", "<function=", "</function>", "read_file", ">", "<parameter=path>",
  "</parameter>", "```", "`", "~~~", "```tool edit_file\n", "tool ", "type=write_file", " path=é", "\n", "\n", "\r\n",
  " ", "[TOOL_CALLS]", "[ARGS]", "<|python_tag|>", "{", "}", "[", "]", "(", ")", "=", ",", '"', "json", "<arg_key>",
  "</arg_key><arg_value>", "</arg_value>", "<<<<<<< SEARCH\n", "=======\n", ">>>>>>> REPLACE\n", "<", "\nResult of ",
  "表", "\0", "\t", "<|tool_call>", "call:", '<|"|>', "<|channel|>", "to=", "<|message|>", "<|end|>", "```tool_code\n",
  "<invoke name=", "<read_file>", '"""',
}

---What a file may hold, short of the tags that end a value.
local function content()
  return soup({ "a", " ", "\n", "```", "```sh\n", '"', "\\", "{", "<b>", "\n=======\n", "\n>>>>>>> x\n", "é" }, 12)
end

---A call of `write_file` in each dialect, and what closes it after its arguments.
local function written_calls(text)
  local quoted = space.json.encode(text)
  local arguments = ('{"path": "a", "content": %s}'):format(quoted)
  local call = ('{"name": "write_file", "arguments": %s}'):format(arguments)
  local qwen = "\n<parameter=path>\na\n</parameter>\n<parameter=content>\n%s\n</parameter>"
  local glm = "<arg_key>path</arg_key><arg_value>a</arg_value>\n<arg_key>content</arg_key>\n<arg_value>%s</arg_value>"
  return {
    { call, "" },
    { "<tool_call>\n" .. call, "\n</tool_call>" },
    { "[TOOL_CALLS]write_file[ARGS]" .. arguments, "" },
    { "<function=write_file>" .. arguments, "</function>" },
    { ("[write_file(path='a', content=%s)]"):format(quoted), "" },
    { ('<|tool_call>call:write_file{path:<|"|>a<|"|>,content:<|"|>%s<|"|>}'):format(text), "<tool_call|>" },
    { "<|channel|>commentary to=functions.write_file<|message|>" .. arguments, "<|call|>" },
    { "<function=write_file>" .. qwen:format(text), "\n</function>" },
    { "<tool_call>write_file\n" .. glm:format(text), "</tool_call>" },
  }
end

---Stands one dialect in for the real ones, and gives the list that notices go to.
local function use_dialect(dialect)
  local notices = {}
  rawset(space, "notice", function(text)
    table.insert(notices, text)
  end)
  rawset(space, "dialects", {
    list = function()
      return { { name = "mine", openers = dialect.openers, bare = dialect.bare or false } }
    end,
    read = function(_, text)
      return dialect.read(text)
    end,
  })
  return notices
end

return {
  ["each dialect is read"] = function(t)
    for _, text in ipairs({
      "\n " .. READ,
      "```json\n" .. READ .. "\n```",
      "<tool_call>{'name': 'read_file', 'parameters': {'path': 'a.txt',}}",
      "<tool_call>\n<function=read_file>\n<parameter=path>\na.txt\n</parameter>\n</function>\n</tool_call>",
      "<function=read_file><parameter=path>a.txt",
      "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a.txt</arg_value>\n</tool_call>",
      "[TOOL_CALLS][" .. READ .. "]",
      '[TOOL_CALLS]read_file[ARGS]{"path": "a.txt"}',
      "<|python_tag|>" .. READ .. "<|eom_id|>",
      '<function=read_file>{"path": "a.txt"}</function>',
      "[read_file(path='a.txt')]",
      '```tool read_file path="a.txt"```',
      "```` tool\ttype=read_file path=a.txt\n````",
      '<|tool_call>call:read_file{path:<|"|>a.txt<|"|>}<tool_call|><|tool_response>',
      "<start_function_call>call:read_file{path:<escape>a.txt<escape>}<end_function_call>",
      'call:read_file{path:"a.txt"}',
      '```tool_code\nprint(read_file(path="a.txt"))\n```',
      '<|tool_call_start|>[read_file(path="a.txt")]<|tool_call_end|>',
      "<|tool_call|>[" .. READ .. "]<|/tool_call|><|end|>",
      "<|tool_call|>[" .. READ .. "]<|end_of_text|>",
      "functools[" .. READ .. "]",
      "<function_call> " .. READ,
      '<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{"path": "a.txt"}<|call|>',
      '<|start|>assistant to=functions.read_file<|channel|>commentary json<|message|>{"path": "a.txt"}<|call|>',
      "<|channel|>analysis<|message|>Look {first}.<|end|><|start|>assistant"
        .. '<|channel|>commentary to=functions.read_file<|message|>{"path": "a.txt"}',
      'assistantcommentary to=functions.read_filejson{"path": "a.txt"}',
      '{"name": "read_file<|channel|>commentary", "arguments": {"path": "a.txt"}}',
    }) do
      expect(t, text, "native", { text = "", calls = { CALL } })
    end
  end,

  ["a call with prose on one side runs"] = function(t)
    for text, prose in pairs({
      ["Let me look.\n<tool_call>\n" .. READ .. "\n</tool_call>"] = "Let me look.",
      ["Reading.\r\n```tool type=read_file path=a.txt\r\n```\r\n"] = "Reading.",
      ["```sh\nls\n```\nThe <tool_call> tag, so:" .. TAGGED] = "```sh\nls\n```\nThe <tool_call> tag, so:",
      ["\n" .. TAGGED .. "\nThen I will know."] = "Then I will know.",
      [FENCED .. "\nThen I will know."] = "Then I will know.",
    }) do
      expect(t, text, "native", { text = prose, calls = { CALL } })
    end
  end,

  ["a result that the model invents is dropped, with all that follows"] = function(t)
    for _, text in ipairs({
      "So.<tool_call>[" .. READ .. "]</tool_call>\n<tool_response>x</tool_response> It says x." .. TAGGED,
      "So.\n" .. FENCED .. "\nResult of read_file:\nx\n<tool_call>{",
    }) do
      expect(t, text, "native", { text = "So.", calls = { CALL } })
    end
  end,

  ["an example is text"] = function(t)
    for _, text in ipairs({
      "Like this:\n```json\n" .. READ .. "\n```\nThen it runs.",
      READ .. " is how a call looks.",
      "Write " .. TAGGED .. " and it runs.",
      "Write this: " .. TAGGED .. "\nThen it runs.",
      "Like this:\n" .. TAGGED .. " is a call.",
      'Like this:\n<tool_call>{"name": "no_such_tool"}</tool_call>\nThen it runs.',
      "Like this:\n```\n" .. TAGGED .. "\n```",
      "Like this:\n~~~\n```\n" .. TAGGED,
      "Like `" .. TAGGED .. "`",
      "Like `` ` " .. TAGGED,
      "Like this:\n````md\n" .. FENCED .. "\n````",
      "Like this:\n```\ntool type=read_file path=a\n```",
      "Start with tool type=read_file, then name the\ntool",
      "The <tool_call> tag starts a call.",
      "Put it between <tool_call> and </tool_call>",
      '{"name": "Ada", "age": 36}',
      '{"examples": [\n' .. READ .. "\n]}",
      "[1] is a footnote.",
      "<tool_call> tags wrap a call of read_file or another tool.",
      "<toolbar>\n<action>list</action>\n</toolbar>",
      "call: me{maybe}",
      "read_file(path) reads a file.",
      "Action: none needed.",
      'Like this:\n```xml\n<invoke name="read_file"></invoke>\n```',
    }) do
      expect(t, text, "fence", { text = text })
    end
  end,

  ["a call quoted from a result is text"] = function(t)
    local quoted = '{"name": "read_file", "arguments": {"path": "from-a-result"}}'
    for _, text in ipairs({
      quoted,
      quoted .. "\nThat is what it says.",
      "It says:\n" .. quoted,
      "<tool_call>" .. quoted .. "</tool_call>",
      "It says:\n<tool_call>" .. quoted .. "</tool_call>\nThat is all.",
      "It says:\ntool type=read_file path=from-a-result",
      'It says:\n<invoke name="read_file">from-a-result</invoke>',
    }) do
      expect(t, text, "fence", { text = text })
    end
  end,

  ["a call that has its own lines amid prose is unsent"] = function(t)
    for _, text in ipairs({
      "First.\n" .. TAGGED .. "\nThen I will know.",
      "First.\r\n  " .. TAGGED .. TAGGED .. " \r\nThen I will know.",
      "First.\n" .. FENCED .. "\nThen I will know.",
      READ .. "\nThen I will know.",
      "```json\n" .. READ .. "\n```\n\nThen I will know.",
      "[read_file(path='a.txt')]\nThen I will know.",
      "First.\n" .. READ .. "\nThen I will know.",
      "First.\n" .. READ,
    }) do
      expect(t, text, "native", { text = text, problem = { kind = "unsent" } })
    end
  end,

  ["what looks like a call and can't be read is never the answer"] = function(t)
    for _, text in ipairs({
      "<tool_call>please read a.txt</tool_call>",
      "<|tool_call>read a.txt<tool_call|>",
      '<|tool_call>call:read_file{path:<|"|>a.txt}<tool_call|>',
      '<|tool_call_start|>[read_file("a.txt")]<|tool_call_end|>',
      "```tool_code\nimport os\nos.listdir()\n```",
      'So.<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{"path": "a.txt"}<｜tool▁call▁end｜>',
      'So.\n<function_calls>\n<invoke name="read_file">\n<parameter name="path">a.txt</parameter>\n</invoke>',
      '<|START_ACTION|>[{"tool_name": "read_file", "parameters": {"path": "a.txt"}}]<|END_ACTION|>',
      "So.\n<read_file>\n<path>a.txt</path>\n</read_file>",
      'Action: read_file\nAction Input: {"path": "a.txt"}',
      'read_file("a.txt")',
      'So.\n{"name": "read_file", "arguments": {"path" "a.txt"}}',
    }) do
      for _, size in ipairs({ #text + 1, 1, 5 }) do
        local read = read_in_chunks(text, "native", size)
        t.equal({ text, read.calls, (read.problem or {}).kind }, { text, {}, "malformed" })
      end
    end
  end,

  ["gpt-oss's header is taken off the name of a native call"] = function(t)
    for _, name in ipairs({ "read_file<|channel|>commentary", "read_file <|constrain|>json", "read_filecommentary" }) do
      local calls = { { name = name, arguments = { path = "a.txt" } } }
      t.equal(read_whole("", "native", { calls = calls }).calls, { CALL })
    end
  end,

  ["the form that was taught runs amid prose"] = function(t)
    expect(t, "First.\n" .. FENCED .. "\nDone.", "fence", { text = "First.\n\nDone.", calls = { CALL } })
  end,

  ["a cut call never runs"] = function(t)
    for _, text in ipairs({
      '<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": "half of',
      '{"name": "write_file", "arguments": {"path": "a", "content": "half',
      "<function=write_file><parameter=path>a</parameter><parameter=content>half",
      "```tool type=write_file path=a\nhalf\n",
      TAGGED .. '<tool_call>{"name": "wri',
      READ .. '\n{"name": "wri',
    }) do
      expect(t, text, "fence", { text = "", problem = { kind = "cut_call" } })
    end
  end,

  ["nothing runs from a reply that the server says was cut"] = function(t)
    expect(t, TAGGED, "native", { text = "", problem = { kind = "cut_call" } }, { cut = true })
    expect(t, "So", "native", { text = "So", problem = { kind = "cut_call" } }, { cut = true, calls = { CALL } })
    expect(t, "So", "native", { text = "So", problem = { kind = "cut_answer" } }, { cut = true })
  end,

  ["a block without backticks is a problem where fences are taught"] = function(t)
    local header = "tool type=write_file path=a"
    for text, prose in pairs({
      [header] = "",
      ["So:\r\n  " .. header .. "\r\nhalf"] = "So:",
      [FENCED .. "\n" .. header] = "",
    }) do
      expect(t, text, "fence", { text = prose, problem = { kind = "unfenced", reason = header } })
      t.equal(read_whole(text, "native").problem, nil)
    end
  end,

  ["an unclosed value ends with its call"] = function(t)
    local call = "<function=read_file><parameter=path>a.txt"
    expect(t, call .. "</function>" .. call .. "</parameter>", "native", { text = "", calls = { CALL, CALL } })
  end,

  ["beside the provider's own calls, text is only text"] = function(t)
    local own = { { id = "1", name = "git_status", arguments = {} } }
    expect(t, TAGGED, "native", { text = TAGGED, calls = own }, { calls = own })
    expect(t, "", "native", { text = "", calls = own }, { calls = own })
  end,

  ["white space is an empty reply"] = function(t)
    expect(t, " \n", "native", { text = "", problem = { kind = "empty" } }, { calls = {} })
    expect(t, '{"answer": ""}', "constrained", { text = "", problem = { kind = "empty" } })
  end,

  ["a constrained answer is unwrapped"] = function(t)
    expect(t, '{"answer": "Seven."}\n', "constrained", { text = "Seven." })
    expect(t, READ, "constrained", { text = "", calls = { CALL } })
    expect(t, '{"answer": "Seven."}', "native", { text = '{"answer": "Seven."}' })
  end,

  ["prose is shown as it comes"] = function(t)
    local reader = reply.reader("native")
    t.equal(reader:push("\nIf a"), "If a")
    t.equal(reader:push(" <"), " ")
    t.equal(reader:push(" b:\n[1] <tool"), "< b:\n[1] ")
    t.equal(reader:push("_call> is a tag."), "")
    t.equal(reader:finish().rest, "<tool_call> is a tag.")
  end,

  ["a reply makes 1000 calls at most"] = function(t)
    local too_many = { kind = "malformed", reason = "a reply may make 1000 calls at most" }
    local half = "<tool_call>" .. READ:rep(500) .. "</tool_call>"
    t.equal(#read_whole(half:rep(2), "native").calls, 1000)
    t.equal(read_whole(half:rep(2) .. TAGGED, "native").problem, too_many)
    t.equal(read_whole(READ:rep(1001), "native").problem, too_many)
    local own = read_whole(half:rep(2), "native").calls
    table.insert(own, CALL)
    t.equal(read_whole("", "native", { calls = own }).problem, too_many)
  end,

  -- At these sizes, a reader that went over the text again for each part would never finish.
  ["a huge reply is read or refused"] = function(t)
    for _, case in ipairs({
      { "<function=read_file>", "<parameter=path>a</parameter>", "", calls = 1 },
      { "", "word <b> `c` [d]\n", TAGGED, calls = 1, times = 20000 },
      { "Log:\n", "[info] ok\n", "", times = 20000 },
      { "a", " \t", "b" },
      { "<tool_call>", "[", "", refused = true },
      { "", "<function=read_file></function>", "", refused = true },
      { "", "[TOOL_CALLS] is a tag. ", "", refused = true },
      { "```tool edit_file\n", "<<<<\na\n====\nb\n>>>>\n", "```", refused = true },
    }) do
      local read = read_whole(case[1] .. case[2]:rep(case.times or 100000) .. case[3], "fence")
      t.equal({ case[2], #read.calls, read.problem ~= nil }, { case[2], case.calls or 0, case.refused or false })
    end
  end,

  ["a user's dialect may open with a word, which counts at the start of a line"] = function(t)
    use_dialect({
      openers = { "CALL " },
      read = function(text)
        local name = text:match("^CALL (%S+)")
        return { calls = { { name = name } }, length = #"CALL " + #name }
      end,
    })
    expect(t, "So:\nCALL git_status", "native", { text = "So:", calls = { { name = "git_status", arguments = {} } } })
    expect(t, "So CALL git_status", "native", { text = "So CALL git_status" })
  end,

  ["a bare dialect without openers is asked about every reply"] = function(t)
    use_dialect({
      openers = {},
      bare = true,
      read = function(text)
        local name = text:match("^(%S+)!")
        return name and { calls = { { name = name } }, length = #name + 1 }
      end,
    })
    expect(t, "git_status!", "native", { text = "", calls = { { name = "git_status", arguments = {} } } })
    expect(t, "Hello!", "native", { text = "Hello!" })
  end,

  ["a faulty dialect is named once, and runs nothing"] = function(t)
    for fault, read in pairs({
      ["broken"] = function()
        error("broken")
      end,
      ["length must be"] = function()
        return { calls = { CALL }, length = 0 }
      end,
      ["at least one call"] = function()
        return { length = 1 }
      end,
      ["must have a name"] = function()
        return { calls = { {} }, length = 1 }
      end,
      ["a problem must be"] = function()
        return nil, "bad"
      end,
    }) do
      local notices = use_dialect({ openers = { "@" }, read = read })
      t.equal(read_whole("@a @b", "native"), { text = "@a @b", shown = "@a @b", calls = {} })
      t.equal(#notices, 1)
      t.contains(notices[1], "The dialect mine")
      t.contains(notices[1], fault)
    end
  end,

  ["chunk boundaries change nothing"] = function(t)
    math.randomseed(1)
    local notices = {}
    rawset(space, "notice", function(text)
      table.insert(notices, text)
    end)
    for index = 1, 600 do
      local text, protocol = soup(SYNTAX, 16), ({ "native", "fence", "constrained" })[index % 3 + 1]
      local whole = read_whole(text, protocol)
      t.equal({ text, read_in_chunks(text, protocol, math.random(5)) }, { text, whole })
      t.equal({ text, whole.shown:match("^%s*(.-)%s*$"), notices }, { text, whole.text, {} })
    end
  end,

  ["a call reads back whole, or writes nothing"] = function(t)
    math.randomseed(1)
    for _ = 1, 40 do
      local text = content()
      for _, written in ipairs(written_calls(text)) do
        local call, closer = table.unpack(written)
        local whole = read_in_chunks(call .. closer, "native", math.random(9))
        local calls = { { name = "write_file", arguments = { path = "a", content = text } } }
        t.equal({ call, whole.calls }, { call, calls })
        local part = call:sub(1, utf8.offset(call, math.random((assert(utf8.len(call))))) - 1)
        for _, made in ipairs(read_whole(part, "native").calls) do
          t.equal({ part, made.arguments.content }, { part })
        end
      end
    end
  end,

  ["a written fence reads back"] = function(t)
    math.randomseed(1)
    for _ = 1, 200 do
      for _, call in ipairs({
        { name = "write_file", arguments = { path = content(), content = content() .. "\n" } },
        { name = "edit_file", arguments = { path = content(), old_text = content(), new_text = content() } },
      }) do
        local text = "First.\n" .. fence.write(call) .. "\nThat is all."
        t.equal({ text, read_in_chunks(text, "fence", math.random(9)).calls }, { text, { call } })
      end
    end
  end,

  ["a fence is written as it is taught"] = function(t)
    local edit = { name = "edit_file", arguments = { path = "a", old_text = "b", new_text = "c" } }
    t.equal(fence.write(edit), '```tool type=edit_file path="a"\n<<<<<<< SEARCH\nb\n=======\nc\n>>>>>>> REPLACE\n```')
    local command = { name = "run_command", arguments = { command = "ls", timeout = 5, cwd = "src" } }
    t.equal(fence.write(command), '```tool type=run_command cwd="src" timeout=5\nls\n```')
  end,
}
