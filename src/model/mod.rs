//! Models: where they are served, what they can do, how large their window is, and one streamed request.
//!
//! Nothing here knows of a conversation, or chooses what to send.

mod body;
mod catalog;
mod client;
mod described;
mod facts;
mod failure;
mod key;
mod meter;
pub mod ollama;
mod profile;
mod request;
mod server;
mod stream;
mod thinking;
mod thoughts;

pub use catalog::{Models, Selection};
pub use described::Model;
pub use failure::{Failure, FailureKind};
pub use meter::{MAX_WINDOW, MIN_WINDOW, message_bytes};
pub use profile::tuned_profile_name;
pub use request::ChatRequest;
pub use server::{ModelServer, provider_module};
pub use stream::Reply;
pub use thoughts::Piece;
