//! One conversation: its log, the frame of a turn, and the primitives that workflows are written on.
//!
//! What to send to the model, and what to do next, is up to a workflow in Lua. No front end is known here: all that
//! happens is sent as events.

mod agent;
mod api;
mod backend;
mod choices;
mod command;
mod conversation;
mod delegate;
mod dispatch;
mod display;
mod inbox;
pub mod mcp_server;
mod notes;
mod notify;
mod prompts;
mod runs;
mod shown_tools;
mod steering;
mod testing;
mod toolset;
mod turn;
mod warm;

pub use agent::{Agent, State};
pub use api::scope;
pub use choices::{Choices, parse_think, parse_window};
pub use command::run_command;
pub use conversation::Conversation;
pub use inbox::Attachment;
pub use runs::{CutStep, Journal, Resumption};
pub use testing::run_tests;
pub use turn::{end_conversation, end_unattended, resume_run, run_turn, start_run};
pub use warm::{prefetch, warm_up};
