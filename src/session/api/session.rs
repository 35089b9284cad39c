//! `space.session`: the conversation. Any module may look; only a slash command may leave it for another.

use std::path::Path;

use anyhow::ensure;
use serde_json::json;

use super::AgentApi;
use crate::lua::json::give;
use crate::lua::{HookEvent, Kind, Risk, run_hooks};
use crate::model::{ChatRequest, message_bytes};
use crate::session::{Attachment, notes, toolset, turn, warm};
use crate::store::{Header, Log, Record, Role};
use crate::sync::Locked;

const MAX_LISTED: usize = 200;

pub fn install(api: &AgentApi) -> mlua::Result<()> {
    install_reading(api)?;
    install_for_commands(api)?;
    api.function("remember", |_, call, _, note: String| {
        call.require(Risk::Write)?;
        ensure!(call.is_consented() || !call.host.gate.planning(), "nothing may change while planning");
        notes::remember(&call.host, &note)
    })
}

fn install_reading(api: &AgentApi) -> mlua::Result<()> {
    api.function("state", |lua, _, agent, ()| give(lua, agent.state()))?;
    // The conversation holds the project's files.
    api.function("prompts", |lua, call, agent, ()| {
        call.require(Risk::Read)?;
        give(lua, Vec::from_iter(agent.conversation.locked().prompts()))
    })?;
    api.function("request", |lua, call, agent, ()| {
        call.require(Risk::Read)?;
        give(lua, agent.conversation.locked().latest_request())
    })?;
    api.function("changed_paths", |lua, call, agent, ()| {
        call.require(Risk::Read)?;
        give(lua, &agent.conversation.locked().changed_paths)
    })?;
    api.function("history", |lua, call, agent, ()| {
        call.require(Risk::Read)?;
        give(lua, agent.history())
    })?;
    api.function("result", |_, call, agent, id: String| {
        call.require(Risk::Read)?;
        let result =
            agent.history().into_iter().rfind(|message| message.call.as_ref().is_some_and(|call| call.id == id));
        Ok(result.map(|result| result.whole.clone().unwrap_or_else(|| result.content.clone())))
    })?;
    api.function("notes", |_, call, _, ()| {
        call.require(Risk::Read)?;
        Ok((notes::read(&call.host)?, notes::file(&call.host).display().to_string()))
    })?;
    api.function("context", |lua, call, agent, ()| {
        let model = call.finish(agent.model(&call.cancel))?;
        let ChatRequest { messages, tools, .. } = call.finish(warm::next_request(agent, &model, &call.cancel))?;
        let system = messages.iter().filter(|message| message.role == Role::System).map(message_bytes).sum();
        let window = agent.conversation.locked().window.clone();
        let tokens_of =
            |role| model.meter.tokens_in(window.iter().filter(|it| it.role == role).map(|it| message_bytes(it)).sum());
        let context = json!({
            "window": model.window,
            "system": model.meter.tokens_in(system),
            "tools": model.meter.tokens(&ChatRequest { tools, ..ChatRequest::default() }),
            "user": tokens_of(Role::User),
            "assistant": tokens_of(Role::Assistant),
            "results": tokens_of(Role::Tool),
            "shown": Vec::from_iter(toolset::shown(agent)?.tools.iter().map(|tool| &tool.name)),
        });
        give(lua, context)
    })
}

fn install_for_commands(api: &AgentApi) -> mlua::Result<()> {
    api.only_for(Kind::Command, "attach", |_, call, agent, (path, text): (String, Option<String>)| {
        let attachment = match text {
            Some(text) => Attachment::text(&path, text),
            None => {
                call.require(Risk::Read)?;
                if !call.is_consented() {
                    call.host.workspace.locate(&path)?;
                }
                call.off_clock(|| call.wait(agent.inbox.file(Path::new(&path))))??
            }
        };
        agent.inbox.attach(attachment);
        Ok(())
    })?;
    api.only_for(Kind::Command, "clear", |_, call, agent, ()| {
        let id = agent.conversation.locked().id.clone();
        call.finish(run_hooks(&call.host, HookEvent::BEFORE_CLEAR, &call.nested(), || json!({ "id": id })))?;
        agent.clear();
        Ok(())
    })?;
    api.only_for(Kind::Command, "resume", |_, call, agent, part: String| {
        let id = Log::find(&call.host.places, &part)?;
        call.finish(run_hooks(&call.host, HookEvent::BEFORE_RESUME, &call.nested(), || json!({ "id": id })))?;
        agent.resume(Some(&id))?;
        call.finish(turn::notify_model_changed(agent, &call.nested()));
        Ok(())
    })?;
    api.only_for(Kind::Command, "fork", |_, _, agent, ()| agent.fork())?;
    api.only_for(Kind::Command, "add_folder", |_, call, _, path: String| {
        ensure!(call.is_consented(), "only the built-in /add-dir, or --add-dir, may open a folder to the tools");
        Ok(call.host.places.add_folder(Path::new(&path))?.display().to_string())
    })?;
    api.only_for(Kind::Command, "trust", |_, call, _, ()| {
        ensure!(call.is_consented(), "only the built-in /trust, or `space trust`, may trust a project");
        let folder = call.host.places.project_config();
        ensure!(folder.is_dir(), "this project has no .space/ to trust");
        call.host.gate.trust.grant()?;
        call.finish(call.host.refresh());
        Ok(())
    })?;
    api.only_for(Kind::Command, "list", |lua, call, _, ()| {
        let places = &call.host.places;
        let with_age = |header: Header| {
            let mut listed = json!(header);
            listed["age"] = Log::age(places, &header.id).into();
            listed
        };
        give(lua, Vec::from_iter(Log::list_here(places).take(MAX_LISTED).map(with_age)))
    })?;
    api.only_for(Kind::Command, "rewind", |_, call, agent, prompt: usize| {
        let count = agent.conversation.locked().prompts().count();
        ensure!((1..=count).contains(&prompt), "there is no prompt {prompt}; this conversation has {count}");
        agent.record(Record::Rewind { prompt });
        call.host.workspace.forget_seen();
        Ok(())
    })
}
