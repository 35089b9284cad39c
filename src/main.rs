fn main() -> std::process::ExitCode {
    space::run_command_line()
}
