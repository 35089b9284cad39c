-- Many a failing test comes from one wrong operator. Trying each costs less than one answer from a model.

local source = require("space.guided.source")
local splice = require("space.guided.splice")
local testing = require("space.testing")

local mutants = {}

local MAX_MUTANTS = 40
local MAX_PROJECT_FILES = 2000
local SECONDS = 30

-- stylua: ignore
mutants.LIKELY = {
  { " < ", " <= " }, { " <= ", " < " }, { " > ", " >= " }, { " >= ", " > " }, { " [+-] 1%f[^%w.]", "" },
  { " %+(=?) ", " -%1 " }, { " %-(=?) ", " +%1 " }, { " // ", " / " }, { "floor%(", "ceil(" },
  { " and ", " or " }, { " or ", " and " }, { " && ", " || " }, { " || ", " && " },
  { "%f[%w_]min%(", "max(" }, { "%f[%w_]max%(", "min(" }, { "%f[%w_]any%(", "all(" }, { "%f[%w_]all%(", "any(" },
  { "=True", "=False" }, { "=False", "=True" }, { "^(%s%s%s%s+[%w_]+) = ", "%1 += " },
}
-- These pass a weak test by chance more often, so they come after the model's drafts.
-- stylua: ignore
mutants.UNLIKELY = {
  { " <(=?) ", " >%1 " }, { " >(=?) ", " <%1 " }, { " ==(=?) ", " !=%1 " }, { " !=(=?) ", " ==%1 " },
  { " %+ ", " * " }, { " %* ", " / ", " + " }, { " / ", " * ", " // " }, { " not ", " " }, { "%(!", "(" },
  { "%f[%w.]0%f[^%w.]", "1" }, { "%f[%w.]1%f[^%w.]", "0", "2" },
  { "%f[%w.]10+%f[^%w.]", "%00" }, { "%f[%w.](10+)0%f[^%w.]", "%1" }, { "(range%(.*)%):", "%1 + 1):" },
}

-- Reads the files to copy, an empty name, and then pairs of a path and a text.
-- Prints the number of the first pair that passes.
local SCRIPT = [[
copy=$(mktemp -d) && trap 'rm -rf "$copy"' EXIT || exit
while IFS= read -rd '' path && [ "$path" ]; do printf '%s\0' "$path"; done |
  tar --null -cf - -T - | tar -xf - -C "$copy"
root=$PWD; [ -d node_modules ] && ln -s "$root/node_modules" "$copy"
cd "$copy" && ulimit -t 10 || exit
while IFS= read -rd '' path && IFS= read -rd '' text; do
  count=$((count + 1)); printf %s "$text" >"$path"
  "$@" </dev/null >/dev/null 2>&1 && echo "$count" && break
  cp "$root/$path" "$path"
done]]

---@param region guided.Region
---@param rules string[][] each a pattern and its replacements
---@param found { file: guided.File, text: string }[]
local function collect(region, rules, found)
  local file = region.file
  for number = region.first + (region.last > region.first and 1 or 0), region.last do
    local line = file.lines[number]
    for _, rule in ipairs((source.is_comment(line) or line:find('"""')) and {} or rules) do
      local first, last = line:find(rule[1])
      while first and #found < MAX_MUTANTS do
        for index = 2, #rule do
          local changed = line:sub(1, first - 1) .. line:sub(first):gsub(rule[1], rule[index], 1)
          local text = splice.lines(file, number, number, changed .. "\n")
          local is_comment = rule[index] == " // " and file.grammar ~= "python"
          found[#found + 1] = not is_comment and source.parses(file.path, text) and { file = file, text = text } or nil
        end
        first, last = (rule[1]:find("^^") and "" or line):find(rule[1], last + 1)
      end
    end
  end
end

---Tries small changes in a copy of the project, where commands may run without a question.
---@param regions guided.Region[]
---@param rules string[][]
---@param paths string[] the project's files
---@return { file: guided.File, text: string }? # the first with which all the tests pass
function mutants.search(regions, rules, paths)
  local command, found = testing.detect()[1], {}
  for _, region in ipairs(regions) do
    collect(region, region.definition and rules or {}, found)
  end
  if not (command and found[1]) or (command.cwd or "") ~= "" or #paths > MAX_PROJECT_FILES then
    return nil
  end
  local input = {}
  for _, path in ipairs(paths) do
    input[#input + 1] = not (space.fs.info(path) or { secret = true }).secret and "./" .. path or nil
  end
  input[#input + 1] = ""
  for _, mutant in ipairs(found) do
    table.move({ mutant.file.path, mutant.text }, 1, 2, #input + 1, input)
  end
  space.status("Trying small changes in a copy")
  local result = space.process.run({ "bash", "-c", SCRIPT, "bash", table.unpack(command.argv) }, {
    stdin = table.concat(input, "\0") .. "\0",
    env = command.env,
    timeout = SECONDS,
    read_only = true,
    ask = false,
  })
  return result and found[tonumber(result.stdout)]
end

return mutants
