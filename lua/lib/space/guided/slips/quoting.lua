-- Puts quotes around the variables and the commands that a shell script leaves bare.

local source = require("space.guided.source")

---@param file guided.File
---@return string
return function(file)
  return (
    file.text:gsub("[^\n]+", function(line)
      local is_list = line:find("^%s*for ") or line:find("((", 1, true) or source.is_comment(line)
      line = line:gsub("^(%s*for %S+ in )%$%(ls ([^\n)]*[*][^)]*)%)", "%1%2"):gsub("^(%s*for %S+ in )%$[@*]", '%1"$@"')
      for _, expansion in ipairs({ "()(%${?[%w_@]+}?)", "()(%$%b())" }) do
        local whole = line
        line = whole:gsub(expansion, function(at, bare)
          local before = whole:sub(1, at - 1):gsub(".*%$%(%f[^(]([^)]*)$", "%1"):gsub('%b""', ""):gsub("%b''", "")
          local is_safe = before:find("[\"']")
            or before:find("^%s*[%w_]+=%S*$")
            or is_list and not line:find("*", 1, true)
          return not is_safe and '"' .. bare .. '"' or nil
        end)
      end
      return line
    end)
  )
end
