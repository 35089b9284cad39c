//! The frame of a turn: its events, its hooks and its prompt. A workflow or a back end does the rest.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::choices::LOOP;
use super::{Agent, Journal, Resumption, State, backend, runs, scope, toolset};
use crate::event::{Event, Reason};
use crate::lua::{HookEvent, Kind, Scope, has_hook, run_hooks};
use crate::model::{Model, provider_module};
use crate::store::{Message, Record, Role};
use crate::sync::Locked;

/// How often `turn_end` may send the model back to work in one turn.
const MAX_FOLLOW_UPS: usize = 3;
/// For `conversation_end`, where nobody is left to interrupt it.
const END_LIMIT: Duration = Duration::from_secs(10);
/// The workflow that gets an answer into the form that `--output-schema` names.
const SHAPE_ANSWER: &str = "shape-answer";

/// Every way out ends with `Event::Done`.
pub async fn run_turn(agent: &Arc<Agent>, prompt: &str, cancel: &CancellationToken) -> Reason {
    frame(agent, with_hooks(agent, prompt, cancel), cancel).await
}

/// A turn that one workflow runs. It needs no model until the workflow asks for one.
pub async fn start_run(agent: &Arc<Agent>, workflow: &str, input: &str, cancel: &CancellationToken) -> Reason {
    let run = async {
        agent.host.registry.find(Kind::Workflow, workflow)?;
        let prompt = format!("{workflow} {input}").trim_end().to_owned();
        agent.add(Message {
            prompt: Some(prompt.clone()),
            ..Message::new(Role::User, format!("Run the workflow {prompt}"))
        });
        let job = runs::job(agent, input, &agent.inbox.take_attachments(input, false).await, cancel).await?;
        runs::run_workflow(agent, workflow, job, None, cancel).await
    };
    frame(agent, run, cancel).await
}

/// Goes on with this conversation's latest run.
pub async fn resume_run(agent: &Arc<Agent>, resumption: Resumption, cancel: &CancellationToken) -> Reason {
    let run = async {
        let journal = Journal::of(&agent.conversation.locked().records()?)
            .context("this conversation has no workflow run; use --resume to go on with it")?;
        ensure!(!journal.finished, "this run has finished; `space workflow run {}` starts another", journal.workflow);
        ensure!(resumption.answer.is_none() || journal.status() == "waiting", "this run isn't waiting for an answer");
        agent.close_open_calls();
        let (workflow, job) = (journal.workflow.clone(), journal.job.clone());
        runs::run_workflow(agent, &workflow, job, Some((journal, resumption)), cancel).await
    };
    frame(agent, run, cancel).await
}

/// Frames `work` with a turn's first and last events, and makes it one step of undo.
async fn frame(agent: &Agent, work: impl Future<Output = Result<Reason>>, cancel: &CancellationToken) -> Reason {
    let (host, id) = (&agent.host, agent.conversation.locked().id.clone());
    let number = agent.conversation.locked().prompts().count() + 1;
    host.events.send(Event::Session { id: id.clone() });
    host.gate.take_denied();
    let work = async {
        let outcome = work.await;
        let unrecorded = agent.display.locked().end();
        agent.close_open_calls();
        agent.steering.end_turn();
        // The user read this much, and may refer to it.
        if cancel.is_cancelled() && !unrecorded.trim().is_empty() {
            agent.add(Message::new(Role::Assistant, format!("{unrecorded} [interrupted]")));
        }
        outcome
    };
    let outcome = agent.tracking_changes(&format!("{id}#{number}"), work).await;
    let denied = host.gate.take_denied();
    let reason = match outcome {
        _ if cancel.is_cancelled() => Reason::Interrupted,
        Ok(Reason::Done | Reason::Unfinished) if denied => Reason::Denied,
        Ok(reason) => reason,
        Err(error) => {
            host.events.send(Event::Error { message: format!("{error:#}") });
            if denied { Reason::Denied } else { Reason::Failed }
        }
    };
    host.events.send(Event::Done { reason });
    reason
}

async fn with_hooks(agent: &Arc<Agent>, prompt: &str, cancel: &CancellationToken) -> Result<Reason> {
    let host = &agent.host;
    host.checkpoints.set_title(prompt);
    host.refresh().await;
    let scope = scope(agent, cancel);
    start_conversation(agent, &scope).await?;
    notify_model_changed(agent, &scope).await;
    let Some(mut prompt) = hook_input(agent, prompt, &scope).await?.or_else(|| sent_prompt(agent)) else {
        return Ok(Reason::Done);
    };
    let start = run_hooks(host, HookEvent::TURN_START, &scope, || json!({ "prompt": prompt })).await?;
    prompt = start.event["prompt"].as_str().unwrap_or(&prompt).to_owned();
    agent.inbox.attach_context(start.context);
    let mut follow_ups = 0;
    loop {
        let outcome = run(agent, &prompt, cancel).await;
        let reason = *outcome.as_ref().unwrap_or(&Reason::Failed);
        if cancel.is_cancelled() {
            return outcome;
        }
        agent.inbox.attach_context(agent.notifier.files_changed(host, &scope).await);
        let event = || json!({ "prompt": prompt, "answer": agent.answer(), "reason": reason });
        let end = run_hooks(host, HookEvent::TURN_END, &scope, event).await;
        let end = outcome.and(end)?;
        agent.inbox.attach_context(end.context);
        runs::compact_if_asked(agent, cancel).await;
        prompt = match end.event["follow_up"].as_str() {
            _ if reason != Reason::Done => return Ok(reason),
            Some(_) if follow_ups == MAX_FOLLOW_UPS => {
                host.events.notice(format!("Stopped: a hook still asks for more after {MAX_FOLLOW_UPS} follow-ups."));
                return Ok(Reason::Limit);
            }
            Some(next) => {
                follow_ups += 1;
                host.events.send(Event::Retry { reason: "A hook asks for more".into() });
                next.into()
            }
            None => match sent_prompt(agent) {
                Some(prompt) => prompt,
                None => return Ok(reason),
            },
        };
    }
}

/// What the user typed, as the hooks leave it. `None` where one of them has handled it.
pub async fn hook_input(agent: &Agent, typed: &str, scope: &Scope) -> Result<Option<String>> {
    let event = run_hooks(&agent.host, HookEvent::INPUT, scope, || json!({ "prompt": typed })).await?.event;
    Ok((event["handled"] != true).then(|| event["prompt"].as_str().unwrap_or(typed).into()))
}

/// All that modules have sent and no step has taken, as one prompt.
fn sent_prompt(agent: &Agent) -> Option<String> {
    Some(agent.steering.take(false).join("\n\n")).filter(|prompt| !prompt.is_empty())
}

/// Records the prompt with its attachments, and hands it over.
pub async fn run(agent: &Arc<Agent>, prompt: &str, cancel: &CancellationToken) -> Result<Reason> {
    let host = &agent.host;
    agent.close_open_calls();
    let mut images = agent.inbox.take_images();
    let typed = |content: &str| Message { prompt: Some(prompt.into()), ..Message::new(Role::User, content) };
    // Even a prompt that reached no model is kept, so that it can be resumed.
    let keep_prompt = |_: &anyhow::Error| agent.add(typed(prompt));
    let model = agent.model(cancel).await.inspect_err(keep_prompt)?;
    if agent.conversation.locked().model != Some((model.provider.clone(), model.name.clone())) {
        agent.record(Record::Model { provider: model.provider.clone(), model: model.name.clone() });
    }
    let preset = agent.choices().preset.and_then(|name| host.registry.get(Kind::Preset, &name));
    let listed = preset.as_ref().map(|preset| &preset.declared["tools"]);
    cancel.run_until_cancelled(host.mcp.discover_tools_for(listed, prompt)).await;
    let attachments = agent.inbox.take_attachments(prompt, model.facts.images).await;
    images.extend(agent.inbox.take_images());
    let content = agent.prompts.request(prompt, &attachments, &model, cancel).await.inspect_err(keep_prompt)?;
    let message = Message { images, ..typed(&content) };
    let provider = provider_module(host, &model.provider)?;
    if provider.has_function("turn") {
        return backend::run(agent, &provider, &model, message, cancel).await;
    }
    let workflow = match message.images.is_empty() {
        // Only in the loop is every effect a tool's call, which a ceiling can hold.
        true if agent.steering.is_held() => LOOP.into(),
        true => agent.choices().workflow_for(&model),
        false => workflow_for_images(agent, &model).inspect_err(keep_prompt)?,
    };
    toolset::show_named(agent, prompt);
    // Another workflow may not show images.
    let may_fall_back = agent.choices().workflow.is_none() && message.images.is_empty();
    agent.add(message);
    let mut job = runs::job(agent, prompt, &attachments, cancel).await?;
    if let Some(fallback) = model.profile.fallback.as_ref().filter(|name| may_fall_back && **name != workflow) {
        job["fallback"] = fallback.as_str().into();
    }
    match runs::run_workflow(agent, &workflow, job.clone(), None, cancel).await? {
        Reason::Done if !job["schema"].is_null() => runs::run_workflow(agent, SHAPE_ANSWER, job, None, cancel).await,
        reason => Ok(reason),
    }
}

fn workflow_for_images(agent: &Agent, model: &Model) -> Result<String> {
    ensure!(model.facts.images, "{} can't see images; choose a model with vision, or leave them out", model.name);
    let name = agent.choices().workflow.unwrap_or_else(|| LOOP.into());
    let shows_images = name == LOOP || agent.host.registry.find(Kind::Workflow, &name)?.declared["images"] == true;
    ensure!(shows_images, "the workflow {name} can't show the model an image; use --workflow {LOOP}");
    Ok(name)
}

async fn start_conversation(agent: &Arc<Agent>, scope: &Scope) -> Result<()> {
    let id = agent.conversation.locked().id.clone();
    if agent.started.locked().as_ref() != Some(&id) {
        end_conversation(agent, &scope.cancel).await;
        let event = || json!({ "id": id, "resumed": !agent.conversation.locked().window.is_empty() });
        agent.inbox.attach_context(run_hooks(&agent.host, HookEvent::CONVERSATION_START, scope, event).await?.context);
        *agent.started.locked() = Some(id);
    }
    Ok(())
}

/// Tells the hooks that the conversation which had the latest turn is over. A front end calls it before it quits.
pub async fn end_conversation(agent: &Arc<Agent>, cancel: &CancellationToken) {
    let Some(id) = agent.started.locked().take().filter(|_| !cancel.is_cancelled()) else { return };
    let scope = scope(agent, cancel);
    if let Err(error) = run_hooks(&agent.host, HookEvent::CONVERSATION_END, &scope, || json!({ "id": id })).await {
        agent.host.events.notice(format!("{error:#}"));
    }
}

/// Like `end_conversation`, once the user has left. Close the events first, so that no question waits.
pub async fn end_unattended(agent: &Arc<Agent>) {
    let _ = tokio::time::timeout(END_LIMIT, end_conversation(agent, &CancellationToken::new())).await;
}

pub async fn notify_model_changed(agent: &Agent, scope: &Scope) {
    if has_hook(&agent.host, HookEvent::MODEL_CHANGED) {
        let State { model, provider, remote, .. } = agent.state();
        if agent.notifier.is_new_model(&provider, &model) {
            let event = || json!({ "model": model, "provider": provider, "remote": remote });
            let _ = run_hooks(&agent.host, HookEvent::MODEL_CHANGED, scope, event).await;
        }
    }
}
