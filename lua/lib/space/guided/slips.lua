-- The slips that most small faults come from, each as a change to one line.

local slips = {}

local BOUNDARY = "exactly|or more|or less|or over|at least|inclusive|equals?|right at|boundary"
local LIMIT = "cap|capp%a+|at most|the most|never|no more|no less|maximum|minimum"
local ROUNDING = "rounds? up|rounded up|partial%a*|partly|leftover|remainder|last page"
local EVERY = "every|all the|only [%a ]-first|first [%a ]-only|just [%a ]-first"
local ONE = "only one|more than one|just one|" .. EVERY
local LOSS = "overwrit%a+|disappear%a*|wipe[sd]|vanish%a*|lost|append%a*|erase[sd]"
local CASE = "case|upper%a*|lower%a*|capital%a*"

---A pattern and its replacements. `sign` has the words with which people report that slip.
---@alias guided.Slip { [integer]: any, sign?: string }

-- stylua: ignore
---@type guided.Slip[]
slips.LIKELY = {
  { " ([<>]) ", " %1= ", sign = BOUNDARY }, { " ([<>])= ", " %1 ", sign = BOUNDARY },
  { " [+-] 1%f[^%w.]", "" }, { "(get%u*Month%(%))", "%1 + 1", "(%1 + 1)", sign = "month [%a ]-early|previous month" },
  { "range%(1, ", "range(" }, { "(for %(%a+ %w+ = )1;", "%10;", sign = "first" },
  { "(range%b())", function(call) return call:sub(1, -2) .. " + 1)" end },
  { " || ", " ?? ", sign = "zero|0|false" },
  { "= ([%w_.]+) or ([%w_.]+)$", "= %2 if %1 is None else %1", sign = "zero|0" },
  { "%.sort%(%)", ".sort((a, b) => a - b)", sign = "%d+|numbers?|numeric%a*|as text|as strings|alphabetical%a*" },
  { "%f[%w_]min%(", "max(", sign = LIMIT }, { "%f[%w_]max%(", "min(", sign = LIMIT },
  { "floor%(", "ceil(", "round(", sign = ROUNDING }, { "ceil%(", "floor(" },
  { "Math%.round%(", "Math.ceil(", "Math.floor(" },
  { " // ", " / " }, { "([%w_.]+%(?[%w_.]*%)?) // ([%w_.]+)", "(%1 + %2 - 1) // %2", sign = ROUNDING },
  { "^(%s%s%s%s+[%w_.]+) = ", "%1 += " }, { " %+(=?) ", " -%1 " }, { " %-(=?) ", " +%1 " },
  { "([%w_.]+) %- ([%w_.]+)", "%2 - %1" }, { "([%w_.]+) / ([%w_.]+)%f[^%w_.(]", "%2 / %1" },
  { "(%.replace%(/.-/i?),", "%1g,", sign = EVERY }, { "%.replace%(([\"'])", ".replaceAll(%1", sign = EVERY },
  { "(%.replace%(.-,.-), 1%)", "%1)", sign = EVERY }, { "^    (%s%s%s%s%s%s%s%s+return .*)", "%1" },
  { "^%s%s%s%s(%s%s%s%sreturn .*)", "%1" }, { "%f[%w_]break%f[^%w_]", "continue" },
  { "(open%(.-,%s*[\"'])w", "%1a", sign = LOSS }, { "writeFile", "appendFile", sign = LOSS },
  { "([%w_]+)%.sort%(", "[...%1].sort(", sign = "original|mutat%a+|in place" },
  { "(sorted%b())", function(call) return not call:find("reverse") and call:sub(1, -2) .. ", reverse=True)" end },
  { ", reverse=%a+", "" }, { "%.reverse%(%)", "" }, { "=True", "=False" }, { "=False", "=True" },
  { "%[1:%]", "" }, { "%[:%-1%]", "" }, { "%[0%]", "[-1]", "[1]" }, { "%[%-1%]", "[0]" }, { "%[1%]", "[0]", "[-1]" },
  { "split%([\"'] [\"']%)", "split()", "trim().split(/\\s+/)" }, { "(%.split%([\"'][^\"']+[\"'])%)", "%1, 1)" },
  { "parseInt%(([^,()]*)[^()]*%)", "parseFloat(%1)" }, { "%f[%w_]int%(", "round(", "float(" },
  { "getDay%(", "getDate(" }, { "%.append%(", ".extend(" }, { "%.pop%(%)", ".pop(0)", ".shift()" },
  { "%f[%w_]any%(", "all(" }, { "%f[%w_]all%(", "any(" }, { "%.some%(", ".every(" }, { "%.every%(", ".some(" },
  { "(f[\"'].*{[^{}:]+)}", "%1:02d}", "%1:.2f}", "%1:03d}", "%1:04d}", "%1:05d}" }, { "(:{[^{}:]+)}", "%1:02d}" },
  { "%${([^{}]+)}", '${String(%1).padStart(2, "0")}' },
  { "(if [%w_]+) in ([%w_.]+)%f[^%w_.([]", "%1.lower() in %2.lower()", sign = CASE },
  { "(if [%w_]+) in ([%w_.]+%b[])%f[^%].]", "%1.lower() in %2.lower()", sign = CASE },
  { "%.includes%(([%w_.]+)%)", ".toLowerCase().includes(%1.toLowerCase())", sign = CASE },
  { "([%w_\"'%]]) == ([%w_.]+)%f[^%w_.([]", "%1.lower() == %2.lower()" },
  { "([%w_.]+) === ([%w_.]+)%f[^%w_.([]", "%1.toLowerCase() === %2.toLowerCase()" },
  { "(%.splice%([%w_]+)%)", "%1, 1)", sign = "after it|the rest|following|as well|too many" },
  { "^(%s+%a+ [%w_]+ = )([%w_.]+%()", "%1await %2" },
  { "([\"'] %+ )([%w_.]+)%f[^%w_.([]", "%1str(%2)", sign = "concatenate" },
  { "([%w_.]+ [+-] [%w_.]+)( [*/] )", "(%1)%2" }, { "( [*/] )([%w_.]+ [+-] [%w_.]+)%f[^%w_.(]", "%1(%2)" },
  { "([%w_]+)%[([%w_]+)%] %+?= 1$", "%1[%2] = %1.get(%2, 0) + 1" },
  { "([%w_]+%[[%w_]+%]) %+?= 1;", "%1 = (%1 ?? 0) + 1;" },
  { "^(%s+[%w_.]+ = )([%w_]+)$", "%1list(%2)", "%1dict(%2)" },
  { "(%.reduce%b())", function(call) return call:sub(1, -2) .. ", 0)" end },
  { "([%w_]+) / ([%w_]+) %* ([%w_]+)", "%1 * %3 / %2" }, { "%f[%w]grep ", "grep -i " },
  { " %-([gl])t ", " -%1e " }, { " %-([gl])e ", " -%1t " }, { " > \"", ' >> "' }, { "| sort%f[%W]", "| sort -n" },
  { "(if %([%w_.]+) = ", "%1 === ", sign = "%a+" },
  { "^(%s+)([%w_]+)( = csv%.reader%b())$", "%1%2%3\n%1next(%2, None)", sign = "header|heading" },
  { " <= ([%w_.]+%.length;)", " < %1", sign = "undefined|nan" }, { "^            return [%w_]+;?$", "", sign = ONE },
  { "(%([%w_]+), ([%w_]+)([,)])",
    function(first, second, rest) return "(" .. second .. ", " .. first:sub(2) .. rest end },
  { "^(%s%s%s%s%s%s%s%s)([%w_]+ %+?= )", "%1self.%2" }, { "^(%s%s%s%s)([%w_]+ %+?= )", "%1this.%2" },
  { "Object%.assign%(([%w_])", "Object.assign({}, %1" }, { "([^$])/(%a?%.test%()", "%1$/%2" },
  { "re%.match%(", "re.fullmatch(" },
  { "%%Y%-%%M", "%%Y-%%m", sign = "%a+" }, { "^(%s+)([\"'`].*;)$", "%1return %2" },
  { "([%w_.]+) %+ ([%w_.]+)%f[^%w_.([]", "Number(%1) + Number(%2)", sign = "as strings|are strings" },
  { " and ", " or " }, { " or ", " and " }, { " && ", " || " }, { " || ", " && " },
}
-- These pass a weak test by chance more often, so they come after the model's drafts.
-- stylua: ignore
---@type guided.Slip[]
slips.UNLIKELY = {
  { " <(=?) ", " >%1 " }, { " >(=?) ", " <%1 " }, { " ==(=?) ", " !=%1 " }, { " !=(=?) ", " ==%1 " },
  { " %+ ", " * " }, { " %* ", " / ", " + " }, { " / ", " * ", " // " }, { " not ", " " }, { "([( ])!([%w(])", "%1%2" },
  { "(if [%w_.]+) in ", "%1 not in " }, { "if ([%w_])", "if not %1" }, { "if %(([%w_])", "if (!%1" },
  { "^(%s*return .*[%w_)%]])(;?)$", "%1.upper()%2", "%1.lower()%2", "%1.strip()%2", "%1 + 1%2", "%1 - 1%2" },
  { "^(%s*return .*[%w_)%]]);$", "%1.toUpperCase();", "%1.toLowerCase();", "%1.trim();" },
  { "^(%s*return )([^;]+)$", "%1round(%2, 2)", "%1abs(%2)", "%1sorted(%2)" }, { "^(%s+)([%w_.]+%(.*)", "%1return %2" },
  { " = 0(;?)$", " = -Infinity%1", ' = float("-inf")%1' }, { "%f[%w.]0%f[^%w.]", "1" },
  { "%f[%w.]1%f[^%w.]", "0", "2" },
  { "%f[%w.]10+%f[^%w.]", "%00" }, { "%f[%w.](10+)0%f[^%w.]", "%1" },
}

return slips
