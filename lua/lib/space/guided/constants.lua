-- The values that a project gives to names. A small model can't follow a name to another file, so they are filled in.

local evaluate = require("space.guided.arithmetic")
local output = require("space.output")
local source = require("space.guided.source")
local units = require("space.guided.units")
local words = require("space.guided.words")

local constants = {}

local MAX_LINE_BYTES = 200
local MAX_DEPTH = 6
local TEXT = "[\"'`]([^\"'`\n]*)[\"'`]"
-- Ways to write a value that come to one literal, with the environment taken to be empty.
-- stylua: ignore
local FOLDS = {
  { "os%.[%w.]*get%a*%([\"'][%w_]+[\"'], ([^()]*)%)", "%1" }, { "os%.[%w.]*get%a*%([\"'][%w_]+[\"']%) or ", "" },
  { "process%.env%.[%w_]+ [|?][|?] ", "" }, { "%${[%w_]+:%-([^{}]*)}", "%1" },
  { "%f[%w_]int%([\"']?(%d+)[\"']?%)", "%1" }, { "Number%([\"']?(%d+)[\"']?%)", "%1" },
  { "Path%(" .. TEXT .. "%)", '"%1"' }, { TEXT .. " %+ " .. TEXT, '"%1%2"' }, { TEXT .. " / " .. TEXT, '"%1/%2"' },
  { "(path%.join%()" .. TEXT .. ", f?" .. TEXT, '%1"%2/%3"' }, { "[%a.]*path%.join%(" .. TEXT .. "%)", '"%1"' },
}
-- Ways to read a variable of the environment, with or without a default.
local READINGS = {
  "[%a.]*env%.NAME [|?][|?] [%w_.\"']+",
  "[%a.]*env%.NAME%f[^%w_]",
  "os%.[%w.]*get%a*%([\"']NAME[\"'][^()]*%)",
}

---@class guided.Assignment: guided.Candidate
---@field name string
---@field expression string
---@field place string
---@field remarks string where its unit may be said

---@param code string
---@param asked guided.Request
---@return string # the code with the variables of the environment that the question sets, as in `PORT=80`, filled in
local function in_environment(code, asked)
  for name, value in asked.text:gmatch("(%u[%u%d_]+)=([%w_.-]*%w)") do
    local literal = tonumber(value) and value or '"' .. value .. '"'
    for _, form in ipairs(READINGS) do
      code = code:gsub(form:gsub("NAME", name), literal)
    end
  end
  return code
end

---@param file guided.File
---@param number integer
---@param asked guided.Request
---@return string[][] # pairs of a name and an expression
local function pairs_on(file, number, asked)
  local line, found = in_environment(file.lines[number], asked):gsub("%s+[#/]/? %a.*", ""):gsub("[;,]%s*$", ""), {}
  for name, expression in ((" " .. line):match("[^$]%b{}") or ""):gmatch('([%a_][%w_]*)"?: ?([^,{}]+)') do
    found[#found + 1] = { name, expression }
  end
  local name, expression = line
    :gsub("^%s*%b{}$", "")
    :gsub(": [%w&]+ =", " =")
    :gsub("^#define (%S+)", "%1 =")
    :match('([%a_][%w_]*)"?%s*[:?]?[=:]%s*([^=].*)$')
  local returned, owner = line:match("^%s*return (.*)") or line:match(" [<>]= (.-)%) "), source.enclosing(file, number)
  found[#found + 1] = returned and owner and { owner.name, returned } or name and { name, expression } or nil
  for flag, sum in line:gmatch("([%a_][%w_-]*) %$+(%b())") do
    found[#found + 1] = { flag, sum }
  end
  return found
end

---@param asked guided.Request
---@param files guided.File[]
---@return guided.Assignment[]
---@return table<string, string> definitions expressions by name
---@return table<string, string> fixed those of them that stand outside any function
function constants.read(asked, files)
  local found, definitions, ranks, fixed = {}, {}, {}, {}
  for _, file in ipairs(files) do
    -- A file that the question speaks of overrides the rest, and one of settings overrides a script's defaults.
    local stem = file.path:match("([^/.]*)[^/]*$")
    local heading, rank = "", source.is_code(file) and 0 or 1
    rank = words.find(stem, "base|defaults?") and rank + 0.5
      or words.index(asked.terms, words.stems(stem)[1]) and 2
      or rank
    local changing = {}
    for name in file.text:gmatch("%f[%w_]([%a_][%w_]*) ?[+*-][+=]") do
      changing[name] = true
    end
    for number, line in ipairs(source.is_prose(file.path) and {} or file.lines) do
      local above = file.lines[number - 1] or ""
      heading = line:find("^%S.*[]:{]%s*$") and line or line:find("^%S") and not heading:find("^%[") and "" or heading
      local is_live = #line < MAX_LINE_BYTES and (not source.is_comment(line) or line:find("^#define"))
      for _, pair in ipairs(is_live and pairs_on(file, number, asked) or {}) do
        local remarks = line .. " " .. (source.is_comment(above) and above or "")
        local name, held = pair[1], ranks[pair[1]] or -1
        -- Of two equal claims to a name, neither counts.
        definitions[name] = rank > held and pair[2]
          or rank == held and definitions[name] ~= pair[2] and "?"
          or definitions[name]
        ranks[name] = math.max(rank, held)
        local is_lasting = not changing[name]
        local is_shared = not source.enclosing(file, number) or line:find("^%s*[st][eh][li][fs]%.[%w_]+ = %d")
        fixed[name] = is_lasting and is_shared and definitions[name] or nil
        found[#found + 1] = is_lasting
            and {
              name = name,
              expression = output.trim(pair[2]),
              place = file.path .. ":" .. number,
              remarks = remarks,
              fields = { { name, 2 }, { remarks, 1 }, { heading, 1.2 }, { file.path, 0.6 } },
            }
          or nil
      end
    end
  end
  return found, definitions, fixed
end

---@param text string
---@return string # with each run of arithmetic on plain numbers worked out
local function computed(text)
  return (
    text:gsub("([=[(,:] ?)([%d(][%d_. ()]*[*/+-][%d_. ()*/+-]*)", function(lead, run)
      local sum, rest = run, ""
      while sum ~= "" and not (sum:find("[%d)]$") and evaluate(sum, {})) do
        sum, rest = sum:sub(1, -2), sum:sub(-1) .. rest
      end
      return sum:find(" [*/+-]") and not rest:find("^ ?[*/]") and lead .. units.show(evaluate(sum, {}) or 0) .. rest
        or nil
    end)
  )
end

---@param text string an expression, or what follows a line's own name
---@param fixed table<string, string>
---@param is_shell boolean names count only after a `$`
---@param depth? integer
---@return string
function constants.fill(text, fixed, is_shell, depth)
  local function value(name)
    local own = fixed[name]
      and (depth or 0) < MAX_DEPTH
      and constants.fill(fixed[name], fixed, is_shell, (depth or 0) + 1)
    own = own and own:gsub("^f([\"'][^{]*)$", "%1")
    local number = own and not is_shell and evaluate(own, {})
    local is_plain = own
      and (own:find("^" .. TEXT .. "$") or own:find("^[%w/~.][%w/._-]*$") and (is_shell or own:find("/")))
    -- A duration keeps its unit.
    return number and (own and own:find("time") and own or units.show(number)) or is_plain and own or nil
  end
  local function inner(name)
    return value(name) and (assert(value(name)):gsub("^" .. TEXT .. "$", "%1"))
  end
  text = text:gsub("%$[{(]([%w_]+)[})]", inner):gsub("%$([%w_]+)", inner)
  if not is_shell then
    text = text:gsub("{[%w_]-%.?([%w_]+)%f[}]}", inner):gsub("()%f[%w_.]([%a_][%w_.]*)%f[^%w_.(]", function(at, name)
      local is_quoted = text:sub(1, at - 1):gsub('%b""', ""):gsub("%b''", ""):find("[\"']")
      local is_field = name:find(".", 1, true)
        and not words.find(name, "^%a*conf%a*|^settings|^const%a*|^defaults|^limits|^self|^this")
        and not name:find("%.%u[%u_]+$")
      return not (is_quoted or is_field) and value(name:match("[^.]*$")) or nil
    end)
    text = text:gsub("([%w_]+)%[" .. TEXT .. "%]", function(name, key)
      return (fixed[name] or ""):match("[{,] ?[\"']?" .. words.escape(key) .. "[\"']?: ([^,{}]+)")
    end)
  end
  for _ = 1, 3 do
    for _, fold in ipairs(FOLDS) do
      text = text:gsub(fold[1], fold[2])
    end
  end
  return computed(text)
end

---@param code string
---@param fixed table<string, string>
---@param asked guided.Request
---@return string # the code with the key in each look-up in a table, where the question names just one of its keys
function constants.look_up(code, fixed, asked)
  return (
    in_environment(code, asked):gsub("([%a_][%w_]*)%[[%a_][%w_.]*%]", function(name)
      local named = {}
      for key in (fixed[name] or ""):gmatch("[{,] ?[\"']?([%w_]+)[\"']?: ") do
        named[#named + 1] = words.find(asked.text, key:lower()) and key or nil
      end
      return #named == 1 and ('%s["%s"]'):format(name, named[1]) or nil
    end)
  )
end

---@param path string
---@param code string
---@param fixed table<string, string>
---@return string # the code with values in the place of the names that it reads
function constants.inline(path, code, fixed)
  local is_shell = source.is_shell(path) or path:find("[Mm]akefile$") ~= nil or path:find("%.mk$") ~= nil
  -- A parameter hides a constant of its name.
  fixed = setmetatable({}, { __index = fixed })
  for name in (code:match("def [%w_]+(%b())") or code:match("function[%w_ ]*(%b())") or ""):gmatch("[(,] ?([%w_]+)") do
    fixed[name] = "?"
  end
  return (
    code:gsub("[^\n]+", function(line)
      if #line >= MAX_LINE_BYTES then
        return nil
      end
      local own, rest = line:match("^([^(=]*[%w_] ?[:?+-]?= ?)([^=].*)")
      local is_kept = source.is_comment(line)
        or words.find(line, "import|require|def|function|fn|func|class") and not own
      return not is_kept and (own or "") .. computed("=" .. constants.fill(rest or line, fixed, is_shell)):sub(2) or nil
    end)
  )
end

---@param code string
---@param fixed table<string, string>
---@param shown string what the model has seen already
---@return string # the definitions of the constants that are left in the code, such as tables
function constants.used(code, fixed, shown)
  local lines = {}
  for name in code:gmatch("%f[%w_]%u[%u%d_]+%f[^%w_]") do
    local is_new = (fixed[name] or ""):find("%w.*[^[{(]$")
      and not (shown .. code):find(words.whole(name) .. " ?[:=][^=]")
    words.include(lines, is_new and ("%s = %s\n"):format(name, fixed[name]) or "")
  end
  return table.concat(lines)
end

return constants
