//! The first run: getting an Ollama and a model. Each step asks first, and none runs when all is well.

pub mod console;
pub mod download;
mod first_run;
mod gguf;
pub mod hub;
mod import;
mod install;
mod server;
mod source;

pub use first_run::{can_help, ensure_model, ensure_ready, ensure_ready_within, lacks_something, remember};
pub use import::import;
pub use server::OllamaSetup;
