//! Lua modules: finding them, keeping them current, and running them within their ceilings.
//!
//! Each call gets a fresh VM on a thread of its own, with its authority bound in at creation. So no module
//! can reach another's state, a call ends on the code it began with, and a stuck one can be abandoned.

pub mod api;
mod cache;
mod call;
mod chunk;
mod clock;
mod definitions;
mod endpoint;
mod error;
mod front_matter;
mod hook_event;
mod hooks;
mod host;
pub mod json;
mod json_schema;
mod kind;
pub mod log;
mod mcp_tool;
mod module;
mod pack_source;
mod registry;
mod risk;
mod run;
pub mod schema;
pub mod skills;
pub mod sources;
pub mod stage;
mod stop;
pub mod templates;
pub mod tools;
pub mod ui;
pub mod vm;
mod watch;

pub use call::{Call, Scope};
pub use definitions::Definitions;
pub use endpoint::Endpoint;
pub use error::{message_in, without_built_in_place};
pub use hook_event::HookEvent;
pub use hooks::{has_hook, run_hooks};
pub use host::Host;
pub use json_schema::OutputSchema;
pub use kind::{Kind, Layer, SKILL_FILE};
pub use module::Module;
pub use pack_source::{FoundPacks, PackSource, ReadyPack};
pub use registry::{Registry, describe};
pub use risk::Risk;
pub use run::{Returned, call_module};
pub use sources::Source;
pub use watch::Watch;
