//! `space.test`, which a test gets as `t`.

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result, anyhow, ensure};
use mlua::{LuaString, Value};
use serde::Deserialize;

use super::user::User;
use crate::event::Reason;
use crate::lua::api::{Installer, or_reason};
use crate::lua::stage::Stage;
use crate::lua::tools::run_tool;
use crate::lua::{Call, HookEvent, Kind, Layer, has_hook, json, run_hooks};
use crate::session::api::AgentApi;
use crate::session::{Agent, dispatch, run_command, run_turn, scope};
use crate::sync::Locked;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TurnOptions {
    provider: Option<String>,
    model: Option<String>,
    preset: Option<String>,
    personality: Option<String>,
    workflow: Option<String>,
}

pub fn extension(agent: &Arc<Agent>, user: &Arc<Mutex<User>>) -> (&'static str, Installer) {
    let (agent, user) = (agent.clone(), user.clone());
    let install: Installer = Arc::new(move |api| {
        let api = AgentApi { api, agent: &agent };
        install_world(&api)?;
        install_user(&api, &user)?;
        install_actions(&api, &user)
    });
    ("test", install)
}

fn stage(call: &Call) -> Result<MutexGuard<'_, Stage>> {
    Ok(call.host.stage.get().context("this works only in a test")?.locked())
}

fn install_world(api: &AgentApi) -> mlua::Result<()> {
    api.function("write", |_, call, _, (path, text): (String, LuaString)| {
        let file = call.host.workspace.locate(&path)?.absolute;
        let written =
            file.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&file, text.as_bytes()));
        written.with_context(|| format!("cannot write {path}"))
    })?;
    api.function("read", |lua, call, _, path: String| {
        let file = call.host.workspace.locate(&path)?.absolute;
        let bytes = file.is_file().then(|| std::fs::read(file)).transpose()?;
        Ok(bytes.map(|bytes| lua.create_string(bytes)).transpose()?)
    })?;
    api.function("http", |lua, call, _, (url, page): (String, Value)| {
        let url = url.parse().with_context(|| format!("{url:?} is not a URL like https://…"))?;
        let page = json::parse(lua, &page)?;
        stage(call)?.pages.push((url, page));
        Ok(())
    })?;
    api.function("requests", |lua, call, _, ()| json::give(lua, &stage(call)?.requests))?;
    api.function("env", |_, call, _, (name, value): (String, String)| {
        stage(call)?.variables.insert(name, value);
        Ok(())
    })?;
    api.function("settings", |lua, call, _, (module, settings): (String, Value)| {
        let settings = json::from_lua(lua, &settings)?;
        stage(call)?.settings.insert(module, settings);
        Ok(())
    })
}

fn install_user(api: &AgentApi, user: &Arc<Mutex<User>>) -> mlua::Result<()> {
    let [approving, answering, asked, told] = [(); 4].map(|()| user.clone());
    api.function("approve", move |_, _, _, approves: bool| {
        approving.locked().approves = approves;
        Ok(())
    })?;
    api.function("answer", move |_, _, _, answer: String| {
        answering.locked().answers.push_back(answer);
        Ok(())
    })?;
    api.function("notices", move |lua, _, _, ()| json::give(lua, &told.locked().catch_up().notices))?;
    api.function("screen", |lua, call, _, ()| json::give(lua, call.host.ui.board.borrow().clone()))?;
    api.function("approvals", move |lua, _, _, ()| json::give(lua, &asked.locked().approvals))
}

fn install_actions(api: &AgentApi, user: &Arc<Mutex<User>>) -> mlua::Result<()> {
    api.function("tool", |lua, call, agent, (name, arguments): (String, Value)| {
        let (tool, arguments) = (call.host.registry.find(Kind::Tool, &name)?, json::from_lua(lua, &arguments)?);
        let run = async {
            let scope = scope(agent, &call.cancel);
            let output = run_tool(&call.host, &tool, &arguments, scope.clone()).await?;
            Ok(dispatch::with_hook_context(agent, output, &scope).await)
        };
        Ok(or_reason(call.finish(agent.tracking_changes(&name, run))))
    })?;
    api.function("command", |_, call, agent, (name, argument): (String, Option<String>)| {
        // A built-in command would act as if the user had typed it, and so without a question.
        let is_built_in = call.host.registry.find(Kind::Command, &name)?.layer == Layer::BuiltIn;
        ensure!(!is_built_in, "a test can't run the built-in command /{name}");
        let shown = call.finish(run_command(agent, &name, &argument.unwrap_or_default(), Vec::new(), &call.cancel));
        Ok(or_reason(shown.map(|shown| shown + &agent.inbox.take_steering().join("\n\n"))))
    })?;
    api.function("hook", |lua, call, agent, (name, event): (String, Value)| {
        let (hook_event, scope) = (HookEvent::parse(&name)?, scope(agent, &call.cancel));
        let event = if event.is_nil() { serde_json::json!({}) } else { json::from_lua(lua, &event)? };
        ensure!(event.is_object(), "the event must be a table of named fields");
        ensure!(has_hook(&call.host, hook_event), "no hook that loads handles `{name}`");
        let passed = call.finish(agent.tracking_changes(&name, run_hooks(&call.host, hook_event, &scope, || event)));
        let (passed, refusal) = or_reason(passed.map(|mut passed| {
            if !passed.context.is_empty() {
                passed.event["context"] = passed.context.join("\n\n").into();
            }
            passed.event
        }));
        Ok((json::give(lua, passed)?, refusal))
    })?;
    api.function("sent", |lua, call, _, ()| json::give(lua, &stage(call)?.sent))?;
    api.function("compaction", |_, _, agent, ()| Ok(agent.steering.compaction()))?;
    let user = user.clone();
    api.function("turn", move |lua, call, agent, (prompt, options): (String, Value)| {
        let TurnOptions { provider, model, preset, personality, workflow } = json::parse(lua, &options)?;
        agent.choose(|choices| {
            (choices.preset, choices.personality, choices.workflow) = (preset, personality, workflow);
            choices.provider = provider.or(Some("scripted".into()));
            choices.model = model.or(Some("scripted".into()));
        });
        let reason = call.finish(run_turn(agent, &prompt, &call.cancel));
        Ok(or_reason(match (user.locked().catch_up().error.take(), reason) {
            (Some(error), _) => Err(anyhow!(error)),
            (None, Reason::Done | Reason::Denied) => Ok(agent.answer()),
            (None, Reason::Waiting) => Err(anyhow!("the workflow is waiting; queue its answer with t.answer")),
            (None, _) => Err(anyhow!("the turn stopped before it was done")),
        }))
    })
}
