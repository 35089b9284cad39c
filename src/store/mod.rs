//! What every layer above builds on: the environment, places, settings with their path rules, and conversation logs.

mod config;
mod env;
mod files;
mod lock;
mod log;
mod patterns;
mod places;
mod record;
mod sharing;
mod survey;

pub use config::{Config, EndpointSettings, Rules};
pub use env::Env;
pub use files::{create_private_dir, decode_text, hex_digest, read_text, read_text_with, toml_fault, write_private};
pub use lock::lock_within;
pub use log::Log;
pub use patterns::{Patterns, any_glob};
pub use places::Places;
pub use record::{Header, Image, Message, Record, Replay, Role, StepState, ToolCall};
pub use sharing::{replace, try_claim};
pub use survey::{Survey, is_generated};
