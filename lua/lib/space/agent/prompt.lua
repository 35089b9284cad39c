-- Assembles the system prompt. It changes only when a file does, so that the server's prompt cache holds.

local output = require("space.output")

local prompt = {}

---What was true of the project and the machine when the conversation began.
---@param os_name string
---@param notice? string for the user, once in the conversation
---@return string
local function surroundings(os_name, notice)
  return space.session.pin(function(project)
    if notice then
      space.notice(notice)
    end
    local sandbox = space.process.protection()
    local facts = { date = os.date("%Y-%m-%d"), os = os_name, branch = project.branch, sandbox = sandbox }
    facts.added = project.added
    return output.trim(space.session.render("environment", facts)) .. "\n" .. space.session.render("project", project)
  end)
end

---@param model space.model.Info
---@param tools space.ToolSummary[]
---@return string
function prompt.system(model, tools)
  local guidance = space.session.guidance()
  ---@type space.PromptContext
  local context = {
    model = model.name,
    protocol = model.protocol,
    tools = space.json.array(tools),
    os = guidance.os,
    shell = guidance.shell,
  }
  local parts = {}
  ---@param text string
  local function add(text)
    if text:find("%S") then
      table.insert(parts, output.trim(text))
    end
  end
  add(space.session.render("system", context))
  if guidance.os == "windows" then
    add(space.session.render("windows", context))
  end
  if model.protocol ~= "native" then
    add(space.session.render(model.protocol, context))
  end
  add(guidance.personality)
  if guidance.instructions ~= "" then
    add("The project's instructions (AGENTS.md):\n" .. guidance.instructions)
  end
  local offer, notice
  for _, tool in ipairs(tools) do
    if tool.name == "read_skill" then
      offer, notice = require("space.agent.skills").offer(model.window)
    end
  end
  if offer then
    add(space.session.render("skills", offer))
  end
  add(surroundings(guidance.os, notice))
  if guidance.voice then
    add(space.session.render("voice", context))
  end
  return table.concat(parts, "\n\n")
end

return prompt
