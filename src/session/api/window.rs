//! The part of `space.session` that a loop is written on: the messages that the model sees, and what the user is shown.

use anyhow::{Context, Result, ensure};
use mlua::{Function, LuaString};
use serde_json::{Value, json};

use super::AgentApi;
use super::request::{parse_message, parse_messages};
use crate::event::Event;
use crate::lenient;
use crate::lua::json::{from_lua, give, to_lua};
use crate::lua::{HookEvent, Kind, Risk, run_hooks};
use crate::session::conversation::paired;
use crate::session::{dispatch, notes, runs, turn};
use crate::store::{Message, Record, Role};
use crate::sync::Locked;
use crate::workspace::git::Git;

/// How many files the map of the project is drawn from.
const MAP_FILES: usize = 300;

pub fn install(api: &AgentApi) -> mlua::Result<()> {
    install_messages(api)?;
    install_prompts(api)?;
    api.only_for(Kind::Workflow, "show", |_, _, agent, text: LuaString| {
        agent.show(&text.to_string_lossy());
        Ok(())
    })?;
    api.only_for(Kind::Workflow, "retry", |_, call, agent, reason: String| {
        agent.display.locked().discard();
        call.host.events.send(Event::Retry { reason });
        Ok(())
    })?;
    api.only_for(Kind::Workflow, "check_answer", |_, _, agent, text: String| {
        let schema = agent.output_schema.locked().clone().context("no schema was given for the answer")?;
        let checked = json_in(&text).and_then(|answer| schema.check(&answer).map(|()| answer.to_string()));
        Ok(crate::lua::api::or_reason(checked))
    })
}

fn install_messages(api: &AgentApi) -> mlua::Result<()> {
    api.function("messages", |lua, call, agent, ()| {
        call.require(Risk::Read)?;
        let window = agent.conversation.locked().window.clone();
        let messages = Vec::from_iter(window.iter().map(|message| Message { whole: None, ..(**message).clone() }));
        Ok(to_lua(lua, &json!(messages))?)
    })?;
    api.only_for(Kind::Workflow, "add", |lua, call, agent, message: mlua::Value| {
        // Only the host says what the user typed, or what a tool gave.
        let message = Message { prompt: None, call: None, ..parse_message(from_lua(lua, &message)?)? };
        let is_valid = message.role == Role::Assistant || (message.role == Role::User && message.calls.is_empty());
        ensure!(is_valid, "add a user's or an assistant's message; space.tools.run records a result");
        if !message.calls.is_empty() {
            call.finish(call.host.refresh());
        }
        agent.close_open_calls();
        Ok(to_lua(lua, &json!(dispatch::record_reply(agent, message)))?)
    })?;
    api.only_for(Kind::Workflow, "replace", |lua, call, agent, messages: mlua::Value| {
        let messages = Vec::from_iter(parse_messages(from_lua(lua, &messages)?)?.into_iter().map(Into::into));
        agent.record(Record::Compaction { messages: paired(&messages) });
        call.host.workspace.forget_seen();
        Ok(())
    })?;
    api.only_for(Kind::Workflow, "before_compaction", |lua, call, _, event: mlua::Value| {
        let event = from_lua(lua, &event)?;
        let passed = call.finish(run_hooks(&call.host, HookEvent::BEFORE_COMPACTION, &call.nested(), || event));
        let summary = passed.map(|passed| passed.event["summary"].as_str().map(|text| call.host.secrets.mask(text)));
        Ok(summary.map_or_else(|refusal| (None, Some(format!("{refusal:#}"))), |summary| (summary, None)))
    })?;
    api.only_for(Kind::Workflow, "take_steering", |_, call, agent, ()| {
        call.finish(runs::compact_if_asked(agent, &call.cancel));
        let mut texts = Vec::new();
        for typed in agent.inbox.take_steering() {
            match call.finish(turn::hook_input(agent, &typed, &call.nested())) {
                Ok(text) => texts.extend(text),
                Err(refusal) => call.host.events.notice(format!("{refusal:#}")),
            }
        }
        texts.extend(agent.steering.take(true));
        for text in &texts {
            agent.add(Message { prompt: Some(text.clone()), ..Message::new(Role::User, text) });
        }
        Ok(texts)
    })
}

fn install_prompts(api: &AgentApi) -> mlua::Result<()> {
    api.function("render", |lua, call, agent, (name, context): (String, mlua::Value)| {
        call.finish(agent.prompts.render(Kind::Prompt, &name, from_lua(lua, &context)?, &call.cancel))
    })?;
    api.function("guidance", |lua, call, agent, ()| {
        call.require(Risk::Read)?;
        let choices = agent.choices();
        let personality = call.finish(agent.prompts.personality(choices.personality.as_deref(), &call.cancel))?;
        let instructions = agent.prompts.instructions(agent.result_room());
        let shell = if cfg!(windows) { call.host.runner.shell().ok().map(|shell| shell.name()) } else { Some("bash") };
        let os = std::env::consts::OS;
        give(
            lua,
            json!({ "personality": personality, "instructions": instructions, "voice": choices.voice, "os": os, "shell": shell }),
        )
    })?;
    api.function("instructions", |lua, call, agent, path: String| {
        call.require(Risk::Read)?;
        give(lua, agent.prompts.instructions_for(&path, agent.result_room() / 2))
    })?;
    api.only_for(Kind::Workflow, "pin", |lua, call, agent, write: Function| {
        call.require(Risk::Read)?;
        if let Some(text) = agent.conversation.locked().context.clone() {
            return Ok(text);
        }
        let (places, files) = (&call.host.places, call.host.workspace.project_files(MAP_FILES));
        let project = json!({
            "more": files.len() == MAP_FILES,
            "files": files,
            "folder": places.cwd.strip_prefix(&places.root).unwrap_or(&places.cwd).to_string_lossy(),
            "notes": notes::for_prompt(&call.host),
            "added": Vec::from_iter(places.added.all().iter().map(|folder| folder.display().to_string())),
            "branch": Git::open(&places.root).and_then(|git| git.branch()).unwrap_or_default(),
        });
        let project = give(lua, project)?;
        let text: String = call.in_module(|| write.call(project))?;
        agent.record(Record::Context { text: text.clone() });
        Ok(text)
    })
}

/// The JSON that a reply is, with or without a fence around it.
fn json_in(text: &str) -> Result<Value> {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    let text = fenced.unwrap_or(text).trim();
    let repaired = || lenient::parse(text).filter(|_| text.starts_with(['{', '[']) && text.ends_with(['}', ']']));
    serde_json::from_str(text).or_else(|_| repaired().context("it is not JSON"))
}
