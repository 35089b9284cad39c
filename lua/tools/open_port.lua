return {
  description = "Ask to open a localhost port between the sandbox and the user's machine.",
  aliases = { "expose_port", "forward_port" },
  risk = { "shell", "network" },
  parameters = {
    { name = "port", type = "integer" },
    {
      name = "direction",
      type = "string",
      enum = { "in", "out" },
      default = "in",
      description = "in: the user's browser reaches your server. out: commands reach the user's database",
    },
  },
  ---@param args { port: integer, direction: "in"|"out" }
  run = function(args)
    space.process.open_port(args.port, args.direction)
    return ("%s can now reach localhost:%d."):format(args.direction == "in" and "The user" or "Commands", args.port)
  end,
}
