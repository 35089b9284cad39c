-- Units of time and of size, as requests and names spell them.

local units = {}

-- stylua: ignore
local SCALES = {
  time = {
    ms = 1, milli = 1, msec = 1, millisecond = 1, sec = 1e3, second = 1e3, min = 6e4, minute = 6e4, hr = 36e5,
    hour = 36e5, day = 864e5, week = 6048e5,
  },
  size = {
    byte = 1, kb = 2 ^ 10, kib = 2 ^ 10, kilobyte = 2 ^ 10, mb = 2 ^ 20, mib = 2 ^ 20, megabyte = 2 ^ 20, gb = 2 ^ 30,
    gib = 2 ^ 30, gig = 2 ^ 30, gigabyte = 2 ^ 30,
  },
}
-- Written right after a number, where the kind is known.
local SUFFIXES = {
  time = { s = 1e3, m = 6e4, h = 36e5, d = 864e5, w = 6048e5 },
  size = { k = 2 ^ 10, ki = 2 ^ 10, m = 2 ^ 20, mi = 2 ^ 20, g = 2 ^ 30, gi = 2 ^ 30 },
}

---@class guided.Unit
---@field kind "time"|"size"
---@field size number in milliseconds or bytes

---@param word string
---@param kind? "time"|"size" lets a suffix such as `m` count
---@return guided.Unit?
function units.of(word, kind)
  word = word:lower()
  for own, scale in pairs(SCALES) do
    local size = scale[word] or scale[word:gsub("s$", "")] or own == kind and SUFFIXES[own][word]
    if size then
      return { kind = own, size = size }
    end
  end
end

---The last unit in a name or a comment. `min` is a minimum unless it ends the text.
---@param text string
---@return guided.Unit?
function units.named(text)
  local found
  for word, rest in text:gsub("(%l)(%u)", "%1 %2"):gmatch("(%a+)(%A*)") do
    found = (word:lower() ~= "min" or rest == "") and units.of(word) or found
  end
  return found or text:find("_[sS]$") and units.of("sec") or nil
end

---@param number number
---@return string # without a needless fraction
function units.show(number)
  return ("%.14g"):format(number)
end

return units
