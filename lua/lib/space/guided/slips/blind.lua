-- Slips that nothing in a report points to. They are tried blindly, where a check can tell the right one.

local blind = {}

---@param step integer
---@return fun(number: string): string?
local function moved(step)
  return function(number)
    return #number < 9 and tonumber(number) + step >= 0 and ("%d"):format(tonumber(number) + step) or nil
  end
end

-- stylua: ignore
---@type guided.Slip[]
blind.LIKELY = {
  -- Arithmetic.
  { " [+-] 1%f[^%w.]", "" },
  { " %+(=?) ", " -%1 " },
  { " %-(=?) ", " +%1 " },
  { "^(%s%s%s%s+[%w_.]+) = ", "%1 += " },
  { "([%w_.]+ [+-] [%w_.]+)( [*/] )", "(%1)%2" },
  { "( [*/] )([%w_.]+ [+-] [%w_.]+)%f[^%w_.(]", "%1(%2)" },
  { "([%w_]+) / ([%w_]+) %* ([%w_]+)", "%1 * %3 / %2" },
  { "floor%(", "round(" },
  { "ceil%(", "floor(" },
  { "Math%.round%(", "Math.floor(" },
  { "%f[%w_]int%(", "round(", "float(", only = "python" },
  -- Logic.
  { " and ", " or " },
  { " or ", " and " },
  { " && ", " || " },
  { " || ", " && ", " ?? " },
  { "=True", "=False" },
  { "=False", "=True" },
  { "^    (%s%s%s%s+return .*)", "%1", only = "python" },
  { "^(%s+)if (%(?([%w_]+).*[:{])$", "%1while %2", with = "[:{]\n%s+$3 [+-]?= " },
  -- Lists and tables.
  { "%[0%]", "[-1]", "[1]" },
  { "%[%-1%]", "[0]" },
  { "%[1%]", "[0]", "[-1]" },
  { "%.reverse%(%)", "" },
  { "%.pop%(%)", ".pop(0)", ".shift()" },
  { "([%w_]+)%[([%w_]+)%] %+?= 1$", "%1[%2] = %1.get(%2, 0) + 1", only = "python" },
  { "([%w_]+%[[%w_]+%]) %+?= 1;", "%1 = (%1 ?? 0) + 1;", only = "script" },
  { "^(%s+[%w_.]+ = )([%w_]+)$", "%1list(%2)", "%1dict(%2)", only = "python" },
  { "| sort%f[%W]", "| sort -n", "| sort -u", "| sort -r", only = "shell" },
  -- Text.
  { "(%.split%([\"'][^\"']+[\"'])%)", "%1, 1)", only = "python" },
  { "(f[\"'].*{[^{}:]+)}", "%1:02d}", "%1:.2f}", "%1:03d}", "%1:04d}", "%1:05d}", only = "python" },
  { "%${([^{}]+)}", '${String(%1).padStart(2, "0")}', only = "script" },
  { "([^$])/(%a?%.test%()", "%1$/%2" },
  -- Calls.
  { "%(([^(),=]+), ([^(),=]+)([,)])", "(%2, %1%3" },
  { "getDay%(", "getDate(" },
  { "^(%s+%a+ [%w_]+ = )([%w_.]+%()", "%1await %2", with = "async" },
  { "^(%s+)([%w_]+ %+?= )", "%1self.%2", with = "%(self" },
  { "^(%s+)([%w_]+ %+?= )", "%1this.%2", only = "script" },
  { "^(%s+)([\"'`].*;)$", "%1return %2" },
}

-- These pass a weak test by chance more often, so they come after the model's drafts.
-- stylua: ignore
---@type guided.Slip[]
blind.UNLIKELY = {
  -- Another operator.
  { " <(=?) ", " >%1 " },
  { " >(=?) ", " <%1 " },
  { " [<>] ", " == " },
  { " ==(=?) ", " !=%1 ", " <= ", " >= " },
  { " !=(=?) ", " ==%1 " },
  { " %+ ", " * " },
  { " %* ", " / ", " + " },
  { " / ", " * " },
  { " [/%%] ", " // ", only = "python" },
  { " // ", " %% ", only = "python" },
  { " [|^](=?) ", " &%1 " },
  -- The opposite condition.
  { " not ", " " },
  { "([( ])!([%w(])", "%1%2" },
  { "(if [%w_.]+) in ", "%1 not in ", only = "python" },
  { "if ([%w_])", "if not %1", only = "python" },
  { "if %(([%w_])", "if (!%1" },
  { "(=> )([%w_.]+%))", "%1!%2" },
  -- A step that was left out.
  { "(for [%w_, ]+ in )([%w_.]+%(?%)?)%f[%s:)%]]", "%1reversed(%2)", "%1sorted(%2)", only = "python" },
  { "^%s*return .*[%w_)%]]$", "%0.upper()", "%0.lower()", "%0.strip()", "%0[::-1]", only = "python" },
  { "^(%s*return )(.+)$", "%1round(%2, 2)", "%1abs(%2)", "%1sorted(%2)", "%1max(0, %2)", only = "python" },
  { "^(%s*return .*[%w_)%]]);$", "%1.toUpperCase();", "%1.toLowerCase();", "%1.trim();", only = "script" },
  { "^(%s*return )(.+);$", "%1Math.max(0, %2);", "%1Math.round(%2);", only = "script" },
  { "^(%s*return .*[%w_)%]])(;?)$", "%1 + 1%2", "%1 - 1%2" },
  { "^(%s*return )(.-) %+ (.-)(;?)$", "%1%3 + %2%4" },
  { "^(%s+)([%w_.]+%(.*)", "%1return %2" },
  { "^(.* = .*/ 6?3?60+%)?)(;?)$", "%1 %% 60%2" },
  { "%.day%f[^%w_]", ".date()", only = "python" },
  { "%[0%]", "[:-1]", only = "python" },
  -- What should wrap around: an index, or the minutes, hours or degrees of a circle.
  { "([%w_.]+)%[([^][]* [+-] [^][]*)%]", "%1[(%2) %% len(%1)]", only = "python" },
  { "([%w_.]+)%[([^][]* [+-] [^][]*)%]", "%1[(%2) %% %1.length]", only = "script" },
  { "^(%s*return )(.* [+-] .*)$", "%1(%2) %% (24 * 60)", "%1(%2) %% 24", "%1(%2) %% 360", only = "python" },
  -- Another number.
  { "%f[%w.]%d+%f[^%w.]", moved(1), moved(-1) },
  { "%f[%w.][1-9]%d*0%f[^%w.]", "%00", "60" },
  { "%f[%w.]([1-9]%d*0)0%f[^%w.]", "%1" },
  { "([[(,] ?%l[%w_]?[%w_]?)%f[]),]", "%1 + 1", "%1 - 1" },
}

return blind
