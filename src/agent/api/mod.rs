//! The parts of the Lua API that need a conversation.

mod agent;
mod model;
mod session;
pub mod test;

use std::sync::Arc;

use mlua::{FromLuaMulti, IntoLuaMulti, Lua};

use super::Agent;
use crate::script::api::{Api, Extensions, Installer};
use crate::script::{Call, Kind, json};

pub fn extensions(agent: &Arc<Agent>) -> Extensions {
    let bind = |install: fn(&AgentApi) -> mlua::Result<()>| -> Installer {
        let agent = agent.clone();
        Arc::new(move |api| install(&AgentApi { api, agent: &agent }))
    };
    vec![
        ("agent", bind(agent::install)),
        ("model", bind(model::install)),
        ("modules", bind(test::install_runner)),
        ("session", bind(session::install)),
        ("tools", bind(install_tools)),
    ]
}

struct AgentApi<'a> {
    api: &'a Api<'a>,
    agent: &'a Arc<Agent>,
}

impl AgentApi<'_> {
    fn function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        work: impl Fn(&Lua, &Arc<Call>, &Arc<Agent>, A) -> anyhow::Result<R> + 'static,
    ) -> mlua::Result<()> {
        let agent = self.agent.clone();
        self.api.function(name, move |lua, call, arguments| work(lua, call, &agent, arguments))
    }

    /// A function that only modules of one kind may call.
    fn only_for<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        kind: Kind,
        name: &'static str,
        work: impl Fn(&Lua, &Arc<Call>, &Arc<Agent>, A) -> anyhow::Result<R> + 'static,
    ) -> mlua::Result<()> {
        self.function(name, move |lua, call, agent, arguments| {
            anyhow::ensure!(call.module.kind == kind, "only a {} may call `{name}`", kind.name());
            work(lua, call, agent, arguments)
        })
    }
}

fn install_tools(api: &AgentApi) -> mlua::Result<()> {
    api.function("show", |_, _, agent, names: Vec<String>| {
        agent.show_tools(names);
        Ok(())
    })?;
    // A workflow stands in for the model, so its calls are shown and logged like the model's.
    api.function("call", |lua, call, agent, (name, arguments): (String, mlua::Value)| {
        let arguments = json::from_lua(lua, &arguments)?;
        let outcome = match call.module.kind {
            Kind::Workflow => call.finish(agent.call_tool(name, arguments, call.nested())),
            _ => call.finish(call.host.run_tool(&call.host.find_tool(&name)?, &arguments, call.nested())),
        };
        Ok(crate::script::api::or_reason(outcome))
    })
}
