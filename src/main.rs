use std::process::ExitCode;

fn main() -> ExitCode {
    if cfg!(windows) {
        // The main thread has 1 MB of stack there, and the limits on nesting count on the 8 MB of other systems.
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(space::run_command_line);
        return thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(ExitCode::FAILURE);
    }
    space::run_command_line()
}
