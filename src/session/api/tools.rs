//! The part of `space.tools` that needs a conversation.

use anyhow::ensure;
use mlua::{Function, Variadic};
use serde_json::json;

use super::AgentApi;
use crate::lua::api::{call_tool, or_reason};
use crate::lua::{Kind, json};
use crate::session::dispatch::{self, RecordedCall};
use crate::session::toolset;
use crate::sync::Locked;

pub fn install(api: &AgentApi) -> mlua::Result<()> {
    api.function("show", |_, _, agent, names: Vec<String>| {
        toolset::show(agent, names, false);
        Ok(())
    })?;
    api.function("suggest", |_, _, agent, names: Vec<String>| {
        toolset::show(agent, names, true);
        Ok(())
    })?;
    api.function("shown", |lua, _, agent, ()| {
        let toolset = toolset::shown(agent)?;
        let tools = json!(Vec::from_iter(toolset.tools.iter().map(|tool| tool.tool_summary())));
        Ok((json::to_lua(lua, &tools)?, toolset.open))
    })?;
    // A workflow stands in for the model, so its calls are shown and logged like the model's.
    api.function("call", |lua, call, agent, (name, arguments): (String, mlua::Value)| {
        let arguments = json::from_lua(lua, &arguments)?;
        let denials = call.host.gate.denials();
        let outcome = match call.module.kind {
            Kind::Workflow => call.finish(dispatch::call_as_model(agent, name, arguments, call.nested())),
            _ => call_tool(call, &name, &arguments),
        };
        let is_denied = outcome.is_err() && call.host.gate.denials() > denials;
        let (output, reason) = or_reason(outcome);
        // A third value would show in `print(call(...))`, so there is one only where it says something.
        Ok((output, reason, Variadic::from_iter(is_denied.then_some(true))))
    })?;
    api.only_for(Kind::Workflow, "run", |lua, call, agent, (recorded, annotate): (mlua::Value, Option<Function>)| {
        let recorded: RecordedCall = json::parse(lua, &recorded)?;
        let next = agent.conversation.locked().missing_results().into_iter().next().and_then(|result| result.call);
        ensure!(
            next.is_some_and(|next| next.id == recorded.call.id && next.name == recorded.call.name),
            "run the calls that space.session.add gave, each once and in order"
        );
        let outcome = call.finish(dispatch::run(agent, &recorded, call.nested()));
        let for_lua = json::give(lua, &outcome)?;
        let note = match annotate.filter(|_| !outcome.stopped) {
            Some(annotate) => call.in_module(|| annotate.call(&for_lua)),
            None => Ok(None),
        };
        call.finish(dispatch::record_result(agent, &recorded.call, &outcome, note.clone().unwrap_or_default()))?;
        note?;
        Ok(for_lua)
    })
}
