//! A `space.*` table whose functions are also given the conversation.

use std::sync::Arc;

use anyhow::Result;
use mlua::{FromLuaMulti, IntoLuaMulti, Lua};

use crate::lua::api::Api;
use crate::lua::{Call, Kind};
use crate::session::Agent;

pub struct AgentApi<'a> {
    pub api: &'a Api<'a>,
    pub agent: &'a Arc<Agent>,
}

impl AgentApi<'_> {
    pub fn function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        work: impl Fn(&Lua, &Arc<Call>, &Arc<Agent>, A) -> Result<R> + 'static,
    ) -> mlua::Result<()> {
        let agent = self.agent.clone();
        self.api.function(name, move |lua, call, arguments| work(lua, call, &agent, arguments))
    }

    /// A function that only modules of one kind may call.
    pub fn only_for<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        kind: Kind,
        name: &'static str,
        work: impl Fn(&Lua, &Arc<Call>, &Arc<Agent>, A) -> Result<R> + 'static,
    ) -> mlua::Result<()> {
        self.function(name, move |lua, call, agent, arguments| {
            anyhow::ensure!(call.module.kind == kind, "only a {} may call `{name}`", kind.name());
            work(lua, call, agent, arguments)
        })
    }
}
