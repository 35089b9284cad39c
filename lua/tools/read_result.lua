local output = require("space.output")

local PART_BYTES = 16000

---@type space.Tool
return {
  description = "Read a cut result.",
  risk = "filesystem-read",
  parameters = { { name = "id", type = "string" }, { name = "offset", type = "integer", optional = true } },
  ---@param args { id: string, offset?: integer }
  run = function(args)
    local whole = space.session.result(args.id)
    if not whole then
      return nil, ("No result has the id %q. Use the id that the cut result names."):format(args.id)
    end
    return output.page(whole, args.offset or 0, output.room(PART_BYTES))
  end,
}
