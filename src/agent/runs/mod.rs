//! Running a Lua workflow. Its named steps are journalled in the conversation's log, so a run can be resumed:
//! the function runs again from the top, and each finished step gives its stored result without acting.

mod journal;
mod steps;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Agent, Attachment};
use crate::event::Reason;
use crate::script::Kind;
use crate::store::{Message, Record, Role, hex_digest};
use crate::sync::Locked;
pub use journal::Journal;
use steps::Run;

/// What the user says when resuming.
#[derive(Clone, Default)]
pub struct Resumption {
    /// For the step that is waiting.
    pub answer: Option<String>,
    /// What to do with a step that was cut in the middle.
    pub cut_step: Option<CutStep>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CutStep {
    Retry,
    Skip,
}

impl Agent {
    /// A turn that one workflow runs. It needs no model until the workflow asks for one.
    pub async fn start_run(self: &Arc<Self>, workflow: &str, input: &str, cancel: &CancellationToken) -> Reason {
        let run = async {
            self.host.registry.find(Kind::Workflow, workflow)?;
            let prompt = format!("{workflow} {input}").trim_end().to_owned();
            self.add(Message {
                prompt: Some(prompt.clone()),
                ..Message::new(Role::User, format!("Run the workflow {prompt}"))
            });
            let job = self.job(input, &self.take_attachments(input).await, cancel).await?;
            self.run_workflow(workflow, job, None, cancel).await
        };
        self.as_turn(run, cancel).await
    }

    /// Goes on with this conversation's latest run.
    pub async fn resume_run(self: &Arc<Self>, resumption: Resumption, cancel: &CancellationToken) -> Reason {
        let run = async {
            let journal =
                self.journal()?.context("this conversation has no workflow run; use --resume to go on with it")?;
            ensure!(
                !journal.finished,
                "this run has finished; `space workflow run {}` starts another",
                journal.workflow
            );
            ensure!(
                resumption.answer.is_none() || journal.status() == "waiting",
                "this run isn't waiting for an answer"
            );
            self.close_open_calls();
            let (workflow, job) = (journal.workflow.clone(), journal.job.clone());
            self.run_workflow(&workflow, job, Some((journal, resumption)), cancel).await
        };
        self.as_turn(run, cancel).await
    }

    fn journal(&self) -> Result<Option<Journal>> {
        Ok(Journal::of(&self.conversation.locked().records()?))
    }

    /// What a workflow's `run` is given.
    pub(super) async fn job(
        &self,
        prompt: &str,
        attachments: &[Attachment],
        cancel: &CancellationToken,
    ) -> Result<Value> {
        let describe = |it: &Attachment| json!({ "label": it.label, "text": it.text, "is_file": it.path.is_some() });
        Ok(json!({
            "prompt": prompt,
            "attachments": attachments.iter().map(describe).collect::<Vec<_>>(),
            "planning": self.host.gate.planning(),
            "instructions": self.instructions(),
            "notes": self.notes_for_prompt(),
            "personality": self.personality(cancel).await?,
        }))
    }

    pub(super) async fn run_workflow(
        self: &Arc<Self>,
        name: &str,
        job: Value,
        resumed: Option<(Journal, Resumption)>,
        cancel: &CancellationToken,
    ) -> Result<Reason> {
        let workflow = self.host.registry.find(Kind::Workflow, name)?;
        let digest = hex_digest(workflow.source.text.as_bytes());
        if resumed.as_ref().is_some_and(|(journal, _)| journal.digest != digest) {
            let path = &workflow.source.path;
            self.host
                .events
                .notice(format!("{path} has changed since this run began. Finished steps are matched by name."));
        }
        let run = Arc::new(match resumed {
            Some((journal, resumption)) => Run::resumed(self, journal, resumption),
            None => Run::new(self, Record::Run { workflow: name.into(), digest, job: job.clone() }),
        });
        let (mut scope, steps) = (self.scope(cancel), run.clone());
        scope.extensions.push(("workflow", Arc::new(move |api| steps.install(api))));
        let returned = self.host.call(&workflow, Some("run"), vec![job], scope).await;
        if let Some(why) = run.paused() {
            self.host.events.notice(why);
            return Ok(Reason::Waiting);
        }
        let returned = returned?;
        // Also when it gave up: replaying its steps would only lead to the same end.
        if run.is_journalled() {
            self.record(Record::RunFinished);
        }
        returned.into_result()?.as_str().filter(|text| !text.is_empty()).into_iter().for_each(|text| self.say(text));
        Ok(Reason::Done)
    }
}
