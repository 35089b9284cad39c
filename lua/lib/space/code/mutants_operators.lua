-- The usual operators of mutation testing, on the tokens of one line. A mutant with a lower cost is tried sooner.

local MAX_LINE_BYTES, MAX_REPLACEMENTS, SCOPE_LINES = 300, 60, 40
-- A token may stand for any other of its group.
local GROUPS = "< <= > >= == !=,=== !==,+ - * / // %,+= -= *= /= =,++ --,<< >>,& | ^,and or,&& || ??,True False,"
  .. "true false,break continue,min max,any all,some every,floor ceil round,int float round,list sorted set reversed,"
  .. "strip lstrip rstrip,find rfind,split rsplit,partition rpartition,startswith endswith,lower upper,append extend,"
  .. "keys values items,match search fullmatch,indexOf lastIndexOf,startsWith endsWith,push unshift,pop shift,"
  .. "trim trimStart trimEnd,toLowerCase toUpperCase,replace replaceAll,slice splice"
local KEYWORDS = " and as async await break case catch class const continue def del elif else except finally for from "
  .. "function if import in is lambda let new not of or pass raise return throw try typeof var while with yield "
-- Pairs of a pattern and its replacement: negations, a step of one that is taken out, and a regex's flags.
-- stylua: ignore
local REWRITES = {
  { "%f[%w_]not ", "" }, { "!([%w_(])", "%1" }, { " is ", " is not " }, { " in ", " not in " },
  { "^(%s*%l*if )(.*):$", "%1not (%2):" }, { "%f[%w]if (%b())", "if (!%1)" }, { " ?[-+] ?1%f[^%w.]", "" },
  { "(/%l*)([.,;)])", "%1g%2" }, { "(/%l*)([.,;)])", "%1i%2" }, { "/%l+([.,;)])", "/%1" },
}
local NAME = "[%a_$\128-\255][%w_$\128-\255]*"
local TOKENS = { "^(['\"`]).-%1", "^" .. NAME, "^%d[%w_.]*", "^[=!]==?", "^([-+*/<>&|?])%1=?", "^[-+*/<>%%]?=", "^%S" }

---@param line string
---@param is_python boolean
---@return { kind: string, text: string, first: integer, last: integer }[]
local function tokenize(line, is_python)
  local tokens, first, unescaped = {}, line:find("%S"), line:gsub("\\.", "__")
  while first and not line:find(is_python and "^#" or "^//", first) do
    local last
    for _, pattern in ipairs(TOKENS) do
      last = last or select(2, unescaped:find(pattern, first))
    end
    local text = line:sub(first, last)
    local kind = text:find("^['\"`].") and "string" or text:find("^" .. NAME) and "name" or "other"
    if kind == "name" and KEYWORDS:find(" " .. text .. " ", 1, true) then
      kind = "keyword"
    elseif kind == "name" then
      kind = (line:sub(first - 1, first - 1) == "." and "member" or "name") .. (line:match("^%(", last + 1) or "")
    end
    table.insert(tokens, { kind = kind, text = text, first = first, last = last })
    first = line:find("%S", last + 1)
  end
  return tokens
end

---What the code around a line uses, by kind of token and nearest first. Callees and imports come from the whole file.
---@param file space.MutatedFile
---@param number integer
---@return table<string, string[]>
local function scope(file, number)
  local found, seen = { name = {}, ["name("] = {}, member = {}, ["member("] = {}, string = {}, import = {} }, {}
  for step = 0, 2 * #file.lines do
    local at = number + math.ceil(step / 2) * (step % 2 == 0 and 1 or -1)
    local line = file.lines[at] or ""
    file.tokens[at] = file.tokens[at] or #line <= MAX_LINE_BYTES and tokenize(line, file.is_python) or {}
    local is_import = line:find("^%s*import ") or line:find("^%s*from %S+ import ") or line:find("= require%(")
    for _, token in ipairs(file.tokens[at]) do
      local kind = is_import and token.kind == "name" and "import" or token.kind
      local list = (step <= 2 * SCOPE_LINES or kind:find("%(") or is_import) and found[kind]
      if list and #list < MAX_REPLACEMENTS and not seen[kind .. token.text] then
        seen[kind .. token.text] = true
        table.insert(list, token.text)
      end
    end
  end
  return found
end

---@alias space.MutatedFile { lines: string[], tokens: table<integer, table[]>, is_python: boolean }

---Calls `add` for each mutant of a line, with the lines that replace it, or replace it and the next.
---@param file space.MutatedFile
---@param number integer
---@param add fun(cost: number, lines: string[], last?: integer)
return function(file, number, add)
  local line, names = file.lines[number] or "", scope(file, number)
  local tokens, brackets = file.tokens[number], {}
  local function replace(cost, first, last, text)
    add(cost, { line:sub(1, first - 1) .. text .. line:sub(last + 1) })
  end
  local function swap(cost, a, b)
    local between = line:sub(a.last + 1, b.first - 1)
    replace(cost, a.first, b.last, line:sub(b.first, b.last) .. between .. line:sub(a.first, a.last))
  end
  for index, token in ipairs(tokens) do
    local first, last, kind, text = token.first, token.last, token.kind, token.text
    for group in GROUPS:gmatch("[^,]+") do
      for other in ((" " .. group .. " "):find(" " .. text .. " ", 1, true) and group or ""):gmatch("%S+") do
        replace(text == "=" and 3 or 1, first, last, other)
      end
    end
    local integer = text:find("^%d+$") and tonumber(text)
    for _, step in ipairs({ 1, -1 }) do
      if integer then
        replace(1.2, first, last, tostring(integer + step))
      elseif (kind == "name" or kind == "member" or text == ")") and (line .. ";"):find("^[]),:;]", last + 1) then
        replace(3, first, last, text .. (step == 1 and " + 1" or " - 1"))
      end
    end
    for rank, other in ipairs(names[integer and "name" or kind] or {}) do
      replace((kind == "string" and 4 or 1) + rank / 3, first, last, other)
    end
    local object = kind == "member" and tokens[index - 2] or {}
    for rank, other in ipairs(object.kind == "name" and names.name or {}) do
      replace(1.5 + rank / 3, object.first, last, other)
    end
    for rank, other in ipairs(kind == "name(" and names.import or {}) do
      replace(1.5 + rank / 6, first, last, other)
    end
    for later = index + 1, (kind == "name" or kind == "member") and #tokens or 0 do
      if tokens[later].kind == kind then
        swap(1.8, token, tokens[later])
      end
    end
    local open = brackets[#brackets]
    if text:find("^[[({]$") then
      table.insert(brackets, { start = last + 1 })
    elseif open and text:find("^[]),}]$") then
      local argument, previous = { first = line:find("%S", open.start), last = first - 1 }, open.previous
      if previous then
        swap(1.8, previous, argument)
        replace(3, previous.last + 1, argument.last, "")
        replace(3.5, previous.first, argument.first - 1, "")
      end
      -- An argument that was not passed on.
      for rank, other in ipairs(text == ")" and argument.first < first and names.name or {}) do
        replace(3 + rank / 3, first, last, (file.is_python and ", %s=%s)" or ", %s)"):format(other, other))
      end
      open.previous, open.start = argument, last + 1
      brackets[#brackets] = text == "," and open or nil
    end
  end
  for _, rewrite in ipairs(REWRITES) do
    for first, text in line:gmatch(rewrite[1]:find("^^") and "()(.+)" or "()(" .. rewrite[1] .. ")") do
      replace(1.1, first, first + #text - 1, (text:gsub(rewrite[1], rewrite[2], 1)))
    end
  end
  local indent, following = line:match("^%s*"), file.lines[number + 1] or ""
  if following:find("%S") and following:match("^%s*") == indent then
    add(4, { following, line }, number + 1)
  end
  add(5, {})
end
