local MAX_SECONDS = 300

return {
  description = "Wait, for example for a server to start.",
  aliases = { "sleep" },
  parameters = { { name = "seconds", type = "number", aliases = { "duration" } } },
  ---@param args { seconds: number }
  run = function(args)
    if args.seconds < 0 or args.seconds > MAX_SECONDS then
      return nil, ("seconds must be from 0 to %d."):format(MAX_SECONDS)
    end
    space.sleep(args.seconds)
    return ("Waited %g s."):format(args.seconds)
  end,
}
