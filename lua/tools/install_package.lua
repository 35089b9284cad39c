local output = require("space.output")
local packages = require("space.packages")
local shell = require("space.shell")

local SECONDS = 900

return {
  description = "Install a package into the project's environment.",
  risk = { "shell", "network" },
  parameters = {
    { name = "name", type = "string", aliases = { "package" } },
    { name = "manager", type = "string", optional = true, enum = packages.names },
  },
  ---@param args { name: string, manager?: string }
  run = function(args)
    local name = output.trim(args.name)
    if not name:find("^[%w@.][%w@./_:+,=<>~^!*%[%]-]*$") then
      return nil, "name must be one package, such as requests or left-pad@1.3, without options or spaces."
    end
    local found = args.manager and { args.manager } or packages.detect()
    if found[2] then
      return nil, ("The project uses %s. Say which as manager."):format(table.concat(found, " and "))
    end
    local line = packages.managers[found[1] or "python"].install(shell.quote(name))
    local result = space.process.run(line, { network = true, timeout = SECONDS })
    if result.code ~= 0 then
      return nil,
        ("`%s` %s:\n%s"):format(line, result.timed_out and "ran out of time" or "failed", output.ending(result, 15))
    end
    return ("Installed %s with `%s`.\n%s"):format(name, line, output.ending(result, 2))
  end,
}
