//! space: a coding agent for the terminal. Rust does mechanism, Lua does behaviour.

mod event;
mod gate;
mod net;
mod process;
mod setup;
mod store;
mod sync;
mod text;
mod tui;
mod workspace;
