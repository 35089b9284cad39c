-- Tries drafts in a copy of the project, so that the many that fail never touch it.

local scratch = {}

local MAX_PROJECT_FILES = 2000
local SECONDS = 45

-- Reads the command's words and the files to copy, each list with an empty end, and then pairs of a path and a text.
-- Prints each pair's exit status, up to the first that passes, and then the end of the last one's output.
local SCRIPT = [[
while IFS= read -rd '' word && [ "$word" ]; do set -- "$@" "${word#.}"; done
work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT && mkdir "$work/copy" || exit
while IFS= read -rd '' path && [ "$path" ]; do printf '%s\0' "$path"; done |
  tar --null -cf - -T - | tar -xf - -C "$work/copy"
root=$PWD; for kept in node_modules .venv venv; do [ -d $kept ] && ln -s "$root/$kept" "$work/copy"; done
cd "$work/copy" && ulimit -t 5 || exit
export PYTHONDONTWRITEBYTECODE=1
while IFS= read -rd '' path && IFS= read -rd '' text; do
  case $path in */*) mkdir -p "./${path%/*}" ;; esac
  printf %s "$text" >"./$path"
  "$@" </dev/null >"$work/log" 2>&1; status=$?
  echo $status; [ $status = 0 ] && break
  cp "$root/$path" "./$path" 2>/dev/null
done
tail -n 5 "$work/log" >&2]]

-- Every command is shown to the user, and the scripts would fill the screen.
local LAUNCHER = { "bash", "-c", 'read -rd "" try_in_a_copy; eval "$try_in_a_copy"' }

---@class guided.Command
---@field argv string[] exits with 0 if all is well
---@field env? table<string, string>

---@class guided.Version
---@field path string
---@field text string

---@class guided.Outcome
---@field passed? integer the first version that did
---@field status integer of the last that was tried
---@field log string the end of its output

---@param command guided.Command
---@param versions guided.Version[]
---@return guided.Outcome? # nil where the project is too large to copy, or commands may not run without a question
function scratch.try(command, versions)
  local listing, input = space.fs.list("", { limit = MAX_PROJECT_FILES }), { SCRIPT }
  if listing.total > MAX_PROJECT_FILES or not versions[1] then
    return nil
  end
  for _, word in ipairs(command.argv) do
    input[#input + 1] = "." .. word
  end
  input[#input + 1] = ""
  for _, path in ipairs(listing.paths) do
    input[#input + 1] = not (space.fs.info(path) or { secret = true }).secret and "./" .. path or nil
  end
  input[#input + 1] = ""
  for _, version in ipairs(versions) do
    table.move({ version.path, version.text }, 1, 2, #input + 1, input)
  end
  space.status("Trying it in a copy")
  local ran, result = pcall(space.process.run, LAUNCHER, {
    stdin = table.concat(input, "\0") .. "\0",
    env = command.env,
    timeout = SECONDS,
    read_only = true,
    ask = false,
  })
  local status = ran and result and tonumber(result.stdout:match("(%d+)\n$"))
  local passed = status == 0 and select(2, result.stdout:gsub("\n", "")) or nil
  return status and { passed = passed, status = status, log = result.stderr } or nil
end

return scratch
