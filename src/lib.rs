//! space: a coding agent for the terminal. Rust does mechanism, Lua does behaviour.

mod agent;
mod cli;
mod event;
mod gate;
mod lenient;
mod net;
mod process;
mod script;
mod serve;
mod setup;
mod store;
mod sync;
mod text;
mod tui;
mod voice;
mod workspace;

#[doc(hidden)]
pub use cli::run_command_line;
