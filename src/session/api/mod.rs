//! The parts of the Lua API that need a conversation.

mod agent;
mod model;
mod modules;
mod plan;
mod request;
mod session;
mod steering;
mod table;
mod tools;
mod window;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Agent;
use crate::authoring;
use crate::lua::Scope;
use crate::lua::api::Installer;
use crate::sync::Locked;
pub use request::parse_request;
pub use table::AgentApi;

/// The scope of a module that runs in this conversation.
pub fn scope(agent: &Arc<Agent>, cancel: &CancellationToken) -> Scope {
    let bind = |install: fn(&AgentApi) -> mlua::Result<()>| -> Installer {
        let agent = agent.clone();
        Arc::new(move |api| install(&AgentApi { api, agent: &agent }))
    };
    let mut extensions = vec![
        ("agent", bind(agent::install)),
        ("model", bind(model::install)),
        ("modules", Arc::new(authoring::api::install)),
        ("modules", bind(modules::install)),
        ("session", bind(session::install)),
        ("session", bind(plan::install)),
        ("session", bind(steering::install)),
        ("session", bind(window::install)),
        ("tools", bind(tools::install)),
    ];
    extensions.extend(agent.extensions.locked().clone());
    let parent = agent.caller.as_ref().map(|caller| caller.call.clone());
    Scope { extensions, parent, ..Scope::new(cancel) }
}
