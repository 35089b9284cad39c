-- What a draft dropped that nobody asked it to. In mending one case, a small model often forgets the others.

local source = require("space.guided.source")
local splice = require("space.guided.splice")
local words = require("space.guided.words")

local losses = {}

local REPLACING = "instead|replace|change|rather than|no longer"
-- Texts, constants, and calls of plain functions.
local DETAILS = { '"([^"\n]*[%w<][^"\n]*)"', "%f[%w_]%u[%u%d_][%u%d_]+%f[^%w_]", "[^.%w_]([%l_][%w_]+)%(" }

---@param file guided.File
---@param old string
---@param new string
---@param wish string
---@return string?
local function dropped(file, old, new, wish)
  old, new = old:gsub('""".-"""', ""):gsub("'", '"'), new:gsub("'", '"')
  for index, pattern in ipairs(DETAILS) do
    for detail in old:gmatch(pattern) do
      local is_own = index < #DETAILS
        or select(2, file.text:gsub(words.whole(detail), "")) > 1 and file.text:find(words.whole(detail) .. "[ ,\n]")
        or source.definition(file, detail)
      if is_own and not new:find(detail, 1, true) and not wish:find(detail, 1, true) then
        return detail
      end
    end
  end
end

---@param region guided.Region
---@param text string the file's, with the region rewritten
---@param wish string
---@return string? # the first such detail
function losses.of(region, text, wish)
  local draft = source.parse(region.file.path, text)
  local new = source.slice(draft, region.first, math.max(region.last + #draft.lines - #region.file.lines, region.first))
  return dropped(region.file, source.slice(region.file, region.first, region.last), new, wish)
end

---What speaks against a draft that passes a test: it dropped something, or it singles out the test's own input.
---@param region guided.Region
---@param text string
---@param test string
---@return string? # for the user
function losses.doubt(region, text, test)
  local lost, old = losses.of(region, text, ""), region.file.text:gsub("'", '"')
  for _, pattern in ipairs({ '== (%b"")', "== (%d%d+)" }) do
    for value in text:gsub("'", '"'):gmatch(pattern) do
      if test:gsub("'", '"'):find("(" .. value, 1, true) and not old:find(value, 1, true) then
        return ("makes a special case of the test's %s"):format(value)
      end
    end
  end
  return lost and "no longer uses " .. lost
end

---Where a draft puts a new condition in the place of an unrelated one, the file with both.
---@param region guided.Region
---@param text string
---@param wish string
---@return string?
function losses.joined(region, text, wish)
  local file, lines = region.file, source.parse("", text).lines
  for at = region.first, #lines == #file.lines and region.last or 0 do
    local old, new = file.lines[at], lines[at]
    local form = file.grammar == "python" and "^(%s*if )(.*)(:)$" or "^(%s*if %()(.*)(%) [{tr].*)$"
    local before, was, after = old:match(form)
    local _, is = new:match(form)
    -- `role != "a"` for `role != "b"` is the same condition, changed.
    local is_other = was and is and was:match("^%S+ %S+") ~= is:match("^%S+ %S+") and not words.find(wish, REPLACING)
    if is_other and words.find(file.lines[at + 1] .. after, "raise|throw") and dropped(file, was, is, wish) then
      local either = is .. (file.grammar == "python" and " or " or " || ") .. was
      return splice.lines(source.parse(file.path, text), at, at, before .. either .. after .. "\n")
    end
  end
end

return losses
