//! The part of `space.session` with which a module of any kind steers. A command does what the user typed; any other
//! module has to ask before it widens what the user chose.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use mlua::{Lua, Value};
use serde_json::json;

use super::AgentApi;
use crate::lua::api::ask_user;
use crate::lua::{Call, HookEvent, Kind, Risk, json, run_hooks};
use crate::model::provider_module;
use crate::session::choices::AUTO;
use crate::session::{Agent, parse_think, parse_window, runs, toolset, turn};
use crate::store::Record;
use crate::sync::Locked;

pub fn install(api: &AgentApi) -> mlua::Result<()> {
    api.function("set", set)?;
    api.function("send", |_, call, agent, text: String| send(call, agent, &text, false))?;
    api.function("steer", |_, call, agent, text: String| send(call, agent, &text, true))?;
    api.function("compact", |_, call, agent, words: Option<String>| {
        let words = words.unwrap_or_default();
        if call.module.kind == Kind::Command {
            return call.finish(runs::compact(agent, &words, false, &call.cancel));
        }
        call.require(Risk::Read)?;
        agent.steering.set_compaction(Some(words));
        Ok(())
    })?;
    api.function("emit", |lua, call, _, (name, data): (String, Value)| {
        let mut event = json!({ "name": name, "from": call.module.name });
        if !data.is_nil() {
            event["data"] = json::from_lua(lua, &data)?;
        }
        call.finish(run_hooks(&call.host, HookEvent::EVENT, &call.nested(), || event)).map(drop)
    })
}

fn send(call: &Call, agent: &Agent, text: &str, steers: bool) -> Result<()> {
    ensure!(!text.trim().is_empty(), "the message is empty");
    match call.module.kind {
        // The user ran the command, so its prompt is theirs.
        Kind::Command => agent.inbox.steer(text),
        _ => agent.root().steering.send(call, text, steers)?,
    }
    if let Some(stage) = call.host.stage.get() {
        stage.locked().sent.push(json!({ "text": text, "steers": steers }));
    }
    Ok(())
}

fn set(lua: &Lua, call: &Arc<Call>, agent: &Arc<Agent>, (setting, value): (String, Value)) -> Result<()> {
    let (agent, host) = (agent.root(), &call.host);
    let name =
        || value.as_string().map(|name| name.to_string_lossy()).with_context(|| format!("{setting} takes a name"));
    let module = |kind| name().and_then(|name| host.registry.find(kind, &name).map(|_| Some(name)));
    let mut choices = agent.choices.locked().clone();
    match setting.as_str() {
        "name" => agent.conversation.locked().rename(&host.secrets.mask(&name()?), &host.places)?,
        "planning" => {
            let planning = value.as_boolean().context("planning takes true or false")?;
            if !planning && host.gate.planning() {
                confirm(call, "Leave plan mode?")?;
            }
            host.gate.set_planning(planning);
        }
        "goal" | "workflow" | "window" if call.module.kind != Kind::Command => {
            bail!("only a command may set {setting}")
        }
        "goal" => agent.record(Record::Goal { text: name().unwrap_or_default() }),
        "model" => {
            choices.model = Some(name()?);
            // A local server may pass some of its models on to another machine.
            if call.module.kind != Kind::Command && !agent.state().remote {
                let selection = crate::model::Selection { name: name()?, ..agent.selection() };
                if call.finish(agent.models.get(selection, &call.cancel))?.remote {
                    confirm(call, &format!("Send this conversation to {}, on another machine?", name()?))?;
                }
            }
        }
        "provider" => {
            provider_module(host, &name()?)?;
            if name()? != agent.selection().provider {
                confirm(call, &format!("Send this conversation to the provider {}?", name()?))?;
            }
            (choices.provider, choices.model) = (Some(name()?), None);
        }
        "preset" => {
            (choices.preset, choices.tools) = (module(Kind::Preset)?, None);
            if call.module.kind != Kind::Command && !toolset::of_preset(agent)?.open && name()? != agent.state().preset
            {
                confirm(call, &format!("Change to the preset {}?", name()?))?;
            }
        }
        "tools" if value.is_nil() => choices.tools = None,
        "tools" => {
            let listed = json::from_lua(lua, &value)?;
            let listed = json::as_list(&listed).context("tools takes a list of names, or nil")?;
            let mut names = Vec::new();
            for name in listed {
                let name = host.find_tool(name.as_str().context("tools takes a list of names")?)?.name.clone();
                names.extend(Some(name).filter(|name| !names.contains(name)));
            }
            choices.tools = Some(names);
        }
        "personality" => choices.personality = module(Kind::Personality)?,
        "workflow" if name()? == AUTO => choices.workflow = Some(AUTO.into()),
        "workflow" => choices.workflow = module(Kind::Workflow)?,
        "window" if value.is_nil() => choices.window = None,
        "window" => choices.window = Some(parse_window(&value.to_string()?)?),
        "think" if value.is_nil() => choices.think = None,
        "think" => choices.think = Some(value.as_boolean().map_or_else(|| parse_think(&name()?), |on| Ok(on.into()))?),
        _ => bail!(
            "{setting:?} can't be set; use name, tools, think, model, provider, preset, personality, workflow, window, \
             planning or goal"
        ),
    }
    agent.choose(|old| *old = choices);
    if matches!(setting.as_str(), "model" | "provider") {
        call.finish(turn::notify_model_changed(agent, &call.nested()));
    }
    Ok(())
}

/// No flag answers this.
fn confirm(call: &Call, question: &str) -> Result<()> {
    if call.module.kind != Kind::Command {
        let answer = ask_user(call, question, Some(vec!["no".into(), "yes".into()]))?;
        ensure!(answer.as_deref() == Some("yes"), "the user said no to: {question}");
    }
    Ok(())
}
