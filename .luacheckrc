-- Only what a module's environment really has: no io, no load, and a small os.
std = "lua54"
read_globals = { "space" }
not_globals = { "io", "load", "loadfile", "dofile", "debug", "package" }
max_line_length = 120
exclude_files = { "target" }
files["lua/types"] = { globals = { "space" }, unused_args = false, max_line_length = false }
