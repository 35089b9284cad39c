//! `space.session`: the conversation. Any module may look; only a slash command may change the user's choices.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde_json::json;

use super::AgentApi;
use crate::agent::budget::message_bytes;
use crate::agent::protocol::{Protocol, offer};
use crate::script::json::give;
use crate::script::{Kind, Risk};
use crate::store::{Log, Record, Role};
use crate::sync::Locked;

const MAX_LISTED: usize = 200;

pub fn install(api: &AgentApi) -> mlua::Result<()> {
    install_reading(api)?;
    install_for_commands(api)?;
    api.function("remember", |_, call, agent, note: String| {
        call.require(Risk::Write)?;
        ensure!(call.is_consented() || !call.host.gate.planning(), "nothing may change while planning");
        agent.remember(&note)
    })?;

    api.only_for(Kind::Workflow, "propose", |_, call, agent, plan: String| {
        agent.say(&plan);
        Ok(call.off_clock(|| call.finish(agent.propose(&plan, &call.cancel))))
    })?;
    api.only_for(Kind::Workflow, "finish_step", |_, _, agent, number: usize| {
        agent.finish_step(number.wrapping_sub(1));
        Ok(())
    })
}

fn install_reading(api: &AgentApi) -> mlua::Result<()> {
    api.function("state", |lua, _, agent, ()| give(lua, agent.state()))?;
    // The conversation holds the project's files.
    api.function("prompts", |lua, call, agent, ()| {
        call.require(Risk::Read)?;
        give(lua, Vec::from_iter(agent.conversation.locked().prompts()))
    })?;
    api.function("history", |lua, call, agent, ()| {
        call.require(Risk::Read)?;
        give(lua, agent.history())
    })?;
    api.function("result", |_, call, agent, id: String| {
        call.require(Risk::Read)?;
        let conversation = agent.conversation.locked();
        let result = conversation.history().rfind(|message| message.call.as_ref().is_some_and(|call| call.id == id));
        Ok(result.map(|result| result.whole.clone().unwrap_or_else(|| result.content.clone())))
    })?;
    api.function("notes", |_, call, agent, ()| {
        call.require(Risk::Read)?;
        Ok((agent.notes()?, agent.notes_file().display().to_string()))
    })?;
    api.function("context", |lua, call, agent, ()| {
        let model = call.finish(agent.model(&call.cancel))?;
        let (preamble, window) =
            (call.finish(agent.preamble(&model, &call.cancel))?, agent.conversation.locked().window.clone());
        let of = |role| {
            model
                .meter
                .tokens_in(window.iter().filter(|message| message.role == role).map(|it| message_bytes(it)).sum())
        };
        let tools = preamble
            .tools
            .iter()
            .filter(|_| preamble.protocol == Protocol::Native)
            .map(|tool| offer(tool).to_string().len());
        let (system, tools) = (model.meter.tokens_in(preamble.system.len()), model.meter.tokens_in(tools.sum()));
        let shown: Vec<_> = preamble.tools.iter().map(|tool| &tool.name).collect();
        give(
            lua,
            json!({ "window": model.window, "system": system, "tools": tools, "user": of(Role::User),
            "assistant": of(Role::Assistant), "results": of(Role::Tool), "shown": shown }),
        )
    })
}

fn install_for_commands(api: &AgentApi) -> mlua::Result<()> {
    api.only_for(Kind::Command, "set", |_, call, agent, (setting, value): (String, mlua::Value)| {
        let name =
            || value.as_string().map(|name| name.to_string_lossy()).with_context(|| format!("{setting} takes a name"));
        let module = |kind| name().and_then(|name| call.host.registry.find(kind, &name).map(|_| Some(name)));
        let mut choices = agent.choices.locked().clone();
        match setting.as_str() {
            "planning" => call.host.gate.set_planning(value.as_boolean().context("planning takes true or false")?),
            "goal" => agent.record(Record::Goal { text: name().unwrap_or_default() }),
            "model" => choices.model = Some(name()?),
            "provider" => {
                agent.provider_module(&name()?)?;
                (choices.provider, choices.model) = (Some(name()?), None);
            }
            "preset" => choices.preset = module(Kind::Preset)?,
            "personality" => choices.personality = module(Kind::Personality)?,
            "workflow" if ["auto", "agent"].contains(&&*name()?) => choices.workflow = Some(name()?),
            "workflow" => choices.workflow = module(Kind::Workflow)?,
            _ => {
                bail!("{setting:?} can't be set; use model, provider, preset, personality, workflow, planning or goal")
            }
        }
        agent.choose(|old| *old = choices);
        Ok(())
    })?;
    api.only_for(Kind::Command, "send", |_, _, agent, prompt: String| {
        agent.steer(prompt);
        Ok(())
    })?;
    api.only_for(Kind::Command, "attach", |_, call, agent, (path, text): (String, Option<String>)| {
        let attachment = match text {
            Some(text) => crate::agent::Attachment::text(&path, text),
            None => {
                call.require(Risk::Read)?;
                if !call.is_consented() {
                    call.host.workspace.locate(&path)?;
                }
                call.off_clock(|| call.wait(agent.file_attachment(Path::new(&path))))??
            }
        };
        agent.attach(attachment);
        Ok(())
    })?;
    api.only_for(Kind::Command, "compact", |_, call, agent, ()| call.finish(agent.compact(&call.cancel)))?;
    api.only_for(Kind::Command, "clear", |_, _, agent, ()| {
        agent.clear();
        Ok(())
    })?;
    api.only_for(Kind::Command, "resume", |_, _, agent, id: String| agent.resume(Some(&id)))?;
    api.only_for(Kind::Command, "list", |lua, call, _, ()| {
        give(lua, Vec::from_iter(Log::list_here(&call.host.places).take(MAX_LISTED)))
    })?;
    api.only_for(Kind::Command, "rewind", |_, call, agent, prompt: usize| {
        let count = agent.conversation.locked().prompts().count();
        ensure!((1..=count).contains(&prompt), "there is no prompt {prompt}; this conversation has {count}");
        agent.record(Record::Rewind { prompt });
        call.host.workspace.forget_seen();
        Ok(())
    })
}
