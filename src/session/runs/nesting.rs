//! The part of `space.workflow` with which a workflow runs another, or a part of itself, in the same turn.

use anyhow::{Context, ensure};
use mlua::{Function, MultiValue, Value};

use crate::lua::api::Api;
use crate::lua::{Kind, call_module, json};

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("call", |lua, call, (name, job): (String, Value)| {
        ensure!(call.module.kind == Kind::Workflow, "only a workflow may call another; use space.agent.run");
        let registry = &call.host.registry;
        // A file that replaces a built-in workflow wraps it by its own name.
        let workflow = match call.module.name == name {
            true => registry.shipped(Kind::Workflow, &name).with_context(|| format!("{name} can't call itself"))?,
            false => registry.find(Kind::Workflow, &name)?,
        };
        let run = call_module(&call.host, &workflow, Some("run"), vec![json::from_lua(lua, &job)?], call.nested());
        Ok(call.finish(run)?.into_lua(lua)?)
    })?;
    api.function("read_only", |_, call, work: Function| {
        Ok(call.host.gate.read_only(|| call.in_module(|| work.call::<MultiValue>(())))?)
    })
}
