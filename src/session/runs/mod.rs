//! Running a Lua workflow. Its named steps are journalled in the conversation's log, so a run can be resumed:
//! the function runs again from the top, and each finished step gives its stored result without acting.

mod journal;
mod nesting;
mod steps;

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Agent, Attachment, notes, scope};
use crate::event::Reason;
use crate::lua::{Kind, call_module, without_built_in_place};
use crate::store::{Record, hex_digest};
use crate::sync::Locked;
pub use journal::Journal;
use steps::Run;
pub use steps::{CutStep, Resumption};

const DEFAULT_MAX_STEPS: u32 = 50;

/// How a workflow says that it ends with its work unfinished.
#[derive(Deserialize)]
struct Ending {
    kind: EndingKind,
    message: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum EndingKind {
    Limit,
    Unfinished,
}

/// What a workflow's `run` is given.
pub async fn job(agent: &Agent, prompt: &str, attachments: &[Attachment], cancel: &CancellationToken) -> Result<Value> {
    let choices = agent.choices();
    let describe = |it: &Attachment| json!({ "label": it.label, "text": it.text, "is_file": it.path.is_some() });
    let mut job = json!({
        "prompt": prompt,
        "attachments": attachments.iter().map(describe).collect::<Vec<_>>(),
        "planning": agent.host.gate.planning(),
        "instructions": agent.prompts.instructions(agent.result_room()),
        "notes": notes::for_prompt(&agent.host),
        "personality": agent.prompts.personality(choices.personality.as_deref(), cancel).await?,
        "max_steps": choices.max_steps.unwrap_or(DEFAULT_MAX_STEPS),
        "interactive": agent.host.gate.grants().interactive,
        "allow_run": agent.host.gate.grants().run,
        "is_sub_agent": agent.caller.is_some(),
    });
    if let Some(schema) = &*agent.output_schema.locked() {
        job["schema"] = schema.json.clone();
    }
    Ok(job)
}

pub async fn run_workflow(
    agent: &Arc<Agent>,
    name: &str,
    job: Value,
    resumed: Option<(Journal, Resumption)>,
    cancel: &CancellationToken,
) -> Result<Reason> {
    let workflow = agent.host.registry.find(Kind::Workflow, name)?;
    let digest = hex_digest(workflow.source.text.as_bytes());
    if resumed.as_ref().is_some_and(|(journal, _)| journal.digest != digest) {
        let path = &workflow.source.path;
        let notice = format!("{path} has changed since this run began. Finished steps are matched by name.");
        agent.host.events.notice(notice);
    }
    let run = Arc::new(match resumed {
        Some((journal, resumption)) => Run::resumed(agent, journal, resumption),
        None => Run::new(agent, Record::Run { workflow: name.into(), digest, job: job.clone() }),
    });
    let mut scope = scope(agent, cancel);
    let steps = run.clone();
    scope.extensions.push(("workflow", Arc::new(move |api| steps.install(api))));
    scope.extensions.push(("workflow", Arc::new(nesting::install)));
    let returned = call_module(&agent.host, &workflow, Some("run"), vec![job], scope).await;
    if let Some(why) = run.paused() {
        agent.host.events.notice(why);
        return Ok(Reason::Waiting);
    }
    let returned = returned.map_err(|error| without_built_in_place(&error))?;
    // Also when it gave up: replaying its steps would only lead to the same end.
    if run.is_journalled() {
        agent.record(Record::RunFinished);
    }
    if returned.value.is_null() && returned.reason.is_object() {
        let ending: Ending = serde_json::from_value(returned.reason).with_context(|| workflow.source.path.clone())?;
        agent.host.events.notice(ending.message);
        return Ok(if ending.kind == EndingKind::Limit { Reason::Limit } else { Reason::Unfinished });
    }
    if let Some(answer) = returned.into_result()?.as_str().filter(|text| !text.is_empty()) {
        agent.say(answer);
    }
    Ok(Reason::Done)
}

/// With `keeps_latest`, what the model has yet to see, or has just said, stays as it is.
pub async fn compact(agent: &Arc<Agent>, words: &str, keeps_latest: bool, cancel: &CancellationToken) -> Result<()> {
    let mut job = job(agent, words, &[], cancel).await?;
    job["keeps_latest"] = keeps_latest.into();
    run_workflow(agent, "compact", job, None, cancel).await.map(drop)
}

/// Call it between steps, where every call has its result.
pub async fn compact_if_asked(agent: &Arc<Agent>, cancel: &CancellationToken) {
    let Some(words) = agent.steering.compaction() else { return };
    match compact(agent, &words, true, cancel).await {
        Ok(()) => agent.host.events.notice("The conversation was summarised, as a module asked."),
        Err(error) => agent.host.events.notice(format!("The conversation was not summarised: {error:#}")),
    }
    agent.steering.set_compaction(None);
}
