-- Lines that are a bug nearly wherever they stand, so that one in the code that a report leads to is its likely cause.

local words = require("space.guided.words")

local PURE = words.set([[
  strip lstrip rstrip lower upper title capitalize replace replaceAll trim toLowerCase toUpperCase padStart padEnd
  concat filter slice
]])
local FILLED = "$2%.update%(|$2%.append%(|$2%.extend%(|$2%.pop%(|$2%b[] = |$2%.push%(|Object%.assign%($2,"
local SECONDS = "[%w_.]*[Ss][Ee][Cc]%a*"

---@type fun(margin: string, target: string, method: string, rest: string): string?
local function kept(margin, target, method, rest)
  local is_unused = PURE[method] and PURE[rest:gsub("%b()", ""):match("%.(%a+);?$") or method]
  return is_unused and ("%s%s = %s.%s%s"):format(margin, target, target, method, rest) or nil
end

---@type fun(margin: string, name: string, rest: string): string?
local function added(margin, name, rest)
  local is_fresh = not rest:find(words.whole(name)) and not rest:find("^%d+;?$")
  return is_fresh and ("%s%s += %s"):format(margin, name, rest) or nil
end

-- stylua: ignore
---@type guided.Slip[]
return {
  -- Five cents shown as ".5".
  { "(}%.{[^{}:]+ %% 100)}", "%1:02d}", only = "python" },
  { "(}%.%${)([^{}]+ %% 100)}", '%1String(%2).padStart(2, "0")}', only = "script" },
  -- A result that is thrown away or overwritten.
  { "^(%s+)([%w_.]+)%.(%a+)(%(.*%);?)$", kept,
    only = "python script", with = "[(, ]$2[,)=]|$2 = ", without = "[[(,]\n" },
  { "^(%s+)(sorted%(([%w_.]+).*)", "%1%3 = %2", only = "python", without = "[[(,]\n" },
  { "^(%s%s%s%s+)([%w_]+) = (.*)$", added,
    with = "$2 = 0;?\n%s*for ", without = "$2 [+-]=|$2 = [^\n]*$2|[<>]=? $2|$2 [<>]|\n%s*if " },
  { " =([+-]) ", " %1= " },
  { "([=n] )([%w_.]+)%.sort%(%)", "%1sorted(%2)", only = "python" },
  { "([=n] )([%w_.]+)%.sort%((%a)", "%1sorted(%2, %3", only = "python" },
  { "([=n] )([%w_.]+)%.reverse%(%)", "%1%2[::-1]", only = "python" },
  { "=> { ([%w_.]+ [^;={}]+);? }%)", "=> %1)", with = "%.map%(|%.filter%(|%.find%(|%.some%(", without = "{ return" },
  { "^(%s+)(Promise%.all)", "%1await %2", with = "^%s*%a* ?async" },

  -- One object where there should be several.
  { "(%[%b[] %* [%w_.]+)%] %* ([%w_.]+)", "%1 for _ in range(%2)]", only = "python" },
  { "(%[[[{][%]}])%] %* ([%w_.]+)", "%1 for _ in range(%2)]", only = "python" },
  { "(Array%b())%.fill%((%[%])%)", "Array.from(%1, () => %2)" },
  { "(Array%b())%.fill%((%a*%s?Array.*)%)", "Array.from(%1, () => %2)" },
  { "^(%s+)([%w_]+) = (%u[%u%d_]+)$", "%1%2 = %3.copy()", only = "python", with = FILLED },
  { "^(%s+%a+ )([%w_]+) = (%u[%u%d_]+);$", "%1%2 = structuredClone(%3);", only = "script", with = FILLED },
  { "Object%.assign%(([%u_]+,)", "Object.assign({}, %1" },
  { "Object%.assign%((default)", "Object.assign({}, %1" },
  { "for %(var ", "for (let ", with = "=>|\n%s+[^\n]*function" },

  -- Defaults that override what was given.
  { "{%*%*(%l[%w_]*), %*%*([%u_]*DEFAULT[%u_]*)}", "{**%2, **%1}" },
  { "{ %.%.%.(%l[%w_]*), %.%.%.([%a_]*[Dd][Ee][Ff][Aa][%a_]*) }", "{ ...%2, ...%1 }" },

  -- Loops and indexes.
  { "^(%s*for .- in )([%w_.]+)([%a.()]-):$", "%1list(%2%3):",
    with = "$2%.remove%(|del $2%[|$2%.pop%(", without = "break|\n( +)%S[^\n]*%.remove%b()\n%1return" },
  { "range%(len(%b()) %- 1%)", "range(len%1)", without = "%+ ?1|%[%-1%]" },
  { "range%(1, len(%b())%)", "range(len%1)", without = "%- ?1|%[0%]|%[:" },
  { "(for %(%a+ %w+ = 0; %w+ <)= ([%w_.]+%.length;)", "%1 %2", without = "%- 1|slice" },
  { "(for %(%a+ ([%w_]+)) in ", "%1 of ", only = "script", without = "%[$2%]" },
  { "^(%s+)([%w_.]+%.splice%(([%w_]+), 1%);?)$", "%1if (%3 !== -1) %2",
    with = "$3 = [^\n]*ndexO?f?%(", without = "$3 [<>]|$3 [=!]=" },
  { "([%w_.]+)%[([%w_]+)%] = ([%w_.]+)%.get%([%w_]+, 0", "%1[%2] = %3.get(%2, 0", with = "= $1%.get%(" },
  { "| uniq | sort", "| sort | uniq", only = "shell" },
  { "| uniq", "| sort | uniq", only = "shell", without = "sort[^\n]* uniq" },

  -- Conditions that don't test what they seem to.
  { " is ([\"'%d])", " == %1", only = "python", with = "if [^\n\"']* is " },
  { " is not ([\"'%d])", " != %1", only = "python", with = "if [^\n\"']* is " },
  { " == ([\"'][%w_]+[\"']) or ([\"'][%w_]+[\"'])(:?)$", " in (%1, %2)%3", only = "python" },
  { "([%w_.]+) === ([\"'][%w_]+[\"']) || ([\"'])", "%1 === %2 || %1 === %3" },
  { "(if %([%w_.]+) = ", "%1 === ", only = "script" },
  { "(%.fi[ln]%a+%(%(?[%w_, ]*%)? => [%w_.]+) = ", "%1 === ", only = "script" },
  { "(if %(!?[%w_.]+)%.indexOf(%b()%))", "%1.includes%2" },
  { "(%.indexOf%b()) > 0", "%1 >= 0" },
  { "([%w_.]+) ===? NaN", "Number.isNaN(%1)" },
  { "%.[lu][op][wp]er%f[^%w_(]", "%0()", only = "python", with = "%.[lu][op][wp]er [=!]=|== [%w_]+%.[lu][op][wp]er" },
  { '(%[ "?%$[%w_{}]+"?) > ("?[$%d])', "%1 -gt %2", only = "shell" },
  { '(%[ "?%$[%w_{}]+"?) < ("?[$%d])', "%1 -lt %2", only = "shell" },
  { "if err == nil {$", "if err != nil {", with = "== nil {\n[^\n]*[Ee]rr" },

  -- Text.
  { "%.r?strip(%([\"']%.%w%w+[\"']%))", ".removesuffix%1" },
  { "%.rstrip(%([\"'][%w._-]*%a%a[%w._-]*[\"']%))", ".removesuffix%1" },
  { "%.lstrip(%([\"'][%w._:/-]*%a%a[%w._:/-]*[\"']%))", ".removeprefix%1" },
  { "([ (])([\"'][^\"'{]*{([%a_][%w_]*)[^}]*}[^\"']*[\"'])", "%1f%2",
    only = "python", with = "[( ]$3[,) ]", without = "format|replace|f[\"']" },
  { "([ (])[\"']([^\"'`]*%${[^\"'`]*)[\"']", "%1`%2`", only = "script", without = "`|replace" },
  { "(=%${encodeURI)%(", "%1Component(" },
  { "(=[\"'] %+ encodeURI)%(", "%1Component(" },

  -- Text where a number is needed, and whole numbers that are divided too early.
  { "(add_argument%(.*, )(default=%d+%f[,)])", "%1type=int, %2", without = "type=%a+, default=%d" },
  { "= (os%.[%w.]*get%a*%([^()]*, %d+%))$", "= int(%1)" },
  { "%.map%(parseInt%)", ".map(Number)" },
  { "([%w_.]+) / ([%w_.]+) %* (100)%f[^%d.]", "%1 * %3 / %2", only = "other" },

  -- Dates and times.
  { "(%b())%.seconds%f[^%w_]", "int(%1.total_seconds())", only = "python", without = "%.days" },
  { "([%w_]+)%.seconds%f[^%w_]", "int(%1.total_seconds())",
    only = "python", with = "$1 = [^\n]* %- ", without = "%.days" },
  { "%%Y([/-])%%M", "%%Y%1%%m" },
  { "%%d([/.-])%%M", "%%d%1%%m" },
  { "%%M([/-])%%d", "%%m%1%%d" },
  { "%%H:%%m", "%%H:%%M" },
  { "%%I:%%M", "%%H:%%M", without = "%%p" },
  { "(%.weekday%(%) in .)6, 7", "%15, 6" },
  { "(%.weekday%(%) >) 5", "%1= 5" },
  { "%.get%u*Month%(%)", "%0 + 1",
    without = "Month%(%) [+=!<>-]|Month%(%)%]|new Date%([^\n]*Month|set%u*Month|h %+ 1" },
  { "(new Date%([%w_]+, m%a*),", "%1 - 1,", with = "split|match", without = "%- 1" },
  { "%.getDay%(", ".getDate(", with = "getMonth", without = "getDate|%[[%w.]*getDay" },
  { "%.getYear%(", ".getFullYear(", only = "script" },
  { "Date%.now%(%) [+-] " .. SECONDS, "%0 * 1000", without = "1000|[Mm]illi" },
  { "(set[TI]%a+%(.*, " .. SECONDS .. ")%)", "%1 * 1000)", without = "1000|[Mm]illi" },
}
