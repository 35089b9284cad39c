-- Reads the calls and the commands that a request gives, and what it expects of them.

local words = require("space.guided.words")

local examples = {}

local LINKS = { "should %a+ ", "expected:? ", "must %a+ ", "^%s*%-> ", "^%s*=> ", "^%s*== ", "^%s*→ " }
local ROUGH_LINKS = { "should %a+ about ", "should %a+ around ", "should %a+ roughly " }
-- Of something that exists, these may describe the fault.
local PLAIN_LINKS = { "^%s*%a+s ", "^%s*= ", "^%s*to %a+ " }
local LITERALS = {
  '^"[^"]*"',
  "^'[^']*'",
  "^%b[]",
  "^%b{}",
  "^%b()",
  "^%d+:%d[%d:]*",
  "^%d+%.%d+%.%d+",
  "^%-?%d+%.%d+",
  "^%-?%d+",
  "^[Tt]rue",
  "^[Ff]alse",
  "^None",
  "^null",
}
local BECOMES = { "^ becomes ", "^ %-> ", "^ → ", "^ gives ", "^ turns into ", "^ should become ", "^ returns " }
examples.PROGRAMS = words.set("python python3 node sh bash make npm pytest")

---@param text string
---@param at? integer
---@return string?
local function literal_at(text, at)
  for _, pattern in ipairs(LITERALS) do
    local found = text:match(pattern, at)
    if found then
      return found
    end
  end
end

---@param text string
---@param links string[]
---@return string? # the literal after the first link that has one
local function literal_after(text, links)
  for _, link in ipairs(links) do
    local _, last = text:find(link)
    local found = last and literal_at(text, last + 1)
    if found then
      return found
    end
  end
end

---@class guided.Example
---@field given string
---@field wanted? string
---@field near? number what a call should come close to
---@field speaks? boolean a command that is to print something

---Such as `half(8) should return 4`, or for a new function `"ab" becomes "ba"`.
---@param request string
---@param new_name? string the function is new, so "returns" says what it should do
---@return guided.Example[]
function examples.calls(request, new_name)
  local text, found = request:gsub("`", ""), {}
  for call, at in text:gmatch("([%a_][%w_]*%b())()") do
    local rest = text:sub(at):gsub("[%a_][%w_]*%(.*", "")
    local wanted = call:find("%(%s*[%d\"'[{-]")
      and (literal_after(rest, LINKS) or new_name and literal_after(rest, PLAIN_LINKS))
    local near = call:find("%(%s*[%d-]") and tonumber(literal_after(rest, ROUGH_LINKS) or "")
    found[#found + 1] = (wanted or near) and { given = call, wanted = wanted, near = near or nil } or nil
  end
  local takes_one = new_name and not found[1] and text:find(words.whole(new_name) .. "%([%w_]+%)")
  for at in (takes_one and text or ""):gmatch("[%s(]()") do
    local given = literal_at(text, math.tointeger(at))
    local wanted = given and literal_after(text:sub(at + #given), BECOMES)
    found[#found + 1] = wanted and { given = ("%s(%s)"):format(new_name, given), wanted = wanted } or nil
  end
  return found
end

---The command that a text without backticks starts with: a program, what it runs, and literal arguments.
---@param text string
---@return string?
local function bare_command(text)
  local line = text:match("^python3? %-m [%w_.]*[%w_]")
    or not text:find("^make") and text:match("^%w+ [%w_./-]+%.%a+")
    or text:match("^node %-%-test")
    or text:match("^npm run [%w:-]+")
    or text:match("^npm %a+")
    or text:match("^make test%f[%A]")
    or text:match("^make check%f[%A]")
  while line do
    local rest = text:sub(#line + 1)
    local argument = rest:match("^ %-%-[%w=-]+")
      or rest:match("^ %-%a%f[%s]")
      or rest:match("^ [%w_/.-]+%.%a+")
      or rest:match("^ %d[%d:.-]*%d")
    argument = argument or rest:find("^ [%d\"']") and " " .. (literal_at(rest, 2) or "")
    if not argument or argument == " " then
      return line
    end
    line = line .. argument
  end
end

---@param text string what follows a command
---@return string? # the one word that it is said to print, where that is no word of a sentence
local function bare_output(text)
  local word, rest = text:match("^ %a* ?prints? ([%w_:/.-]*%w)(.*)")
  local is_last = word and (rest:find("^%.?%s*$") or rest:find("^[.,;)]%s") or rest:find("^ and"))
  local is_value = is_last and (word:find("%u%u") or word:find("%w[_:/-]%w") or words.find(word, "^yes$|^no$"))
  return is_value and not words.find(word, "json|csv|html|xml|yaml") and word or nil
end

---Such as "`python3 half.py 8` should print 4".
---@param request string
---@param is_new? boolean the program is new, so "prints" says what it should do
---@return guided.Example[]
function examples.commands(request, is_new)
  local found = {}
  for place in (" " .. request):gmatch("()[%s`(]%a") do
    local at = math.tointeger(place) or 1
    local text = request:sub(at)
    local line = examples.PROGRAMS[text:match("^%w+")]
      and (request:sub(at - 1, at - 1) == "`" and text:match("^(%w+ [^`\n]+)`") or bare_command(text))
    if line and not line:find("<%a+>") and not line:find(" %u%u%u+%f[%s%z]") then
      local rest = text:sub(#line + 1):gsub("^[`)]", ""):gsub("%f[%w]" .. line:match("^%w+ ") .. ".*", "")
      local said = rest:gsub("`(.-)`", '"%1"')
      local wanted = literal_after(said, { "should print ", "should output ", "should say ", "^%s*%-> ", "^%s*→ " })
        or is_new
          and literal_after(
            said,
            { "^%s*prints ", "^%s*gives ", "^%s*outputs ", "should give ", "here ", "e%.g%. ", ", so " }
          )
      wanted = wanted or (is_new or rest:find("^ should")) and bare_output(rest) or nil
      local made = rest:match("^ should create `?([%w_./-]+%.%a+)")
        or is_new and rest:match("^ creates `?([%w_./-]+%.%a+)")
      line = made and ("%s && test -e %s"):format(line, made) or line
      found[#found + 1] = { given = line, wanted = wanted and (wanted:gsub("^[\"'](.*).$", "%1")) or nil }
      found[#found].speaks = is_new and words.find(rest:match("^[^.;`]*"), "prints?|shows?|outputs?") ~= nil
    end
  end
  local path, printed = request:match('([%w_/-]+%.[pj][ys]) %a+ ?%a* prints "([^"<{]+)"')
  if is_new and not found[1] and path and not words.find(request, "arguments?|input|stdin|reads?|name given") then
    found[1] = { given = (path:find("py$") and "python3 " or "node ") .. path, wanted = printed }
  end
  return found
end

return examples
