//! `space workflow`: running, resuming and showing workflows.

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use super::context::Context;
use super::report::Report;
use super::stdio::print;
use crate::event::Events;
use crate::lua::Kind;
use crate::session::{Conversation, CutStep, Journal, Resumption, resume_run, start_run};
use crate::store::{Log, Places, StepState};
use crate::text::head;

/// How many of the latest conversations are searched for runs.
const MAX_SEARCHED: usize = 100;

#[derive(clap::Subcommand)]
pub enum WorkflowCommand {
    /// Show the workflows, and this project's recent runs
    List,
    /// Start a workflow
    Run { name: String, input: Vec<String> },
    /// Go on with a run, without repeating its finished steps
    Resume {
        id: String,
        /// Answer the question that it is waiting on
        #[arg(long, value_name = "TEXT")]
        answer: Option<String>,
        /// Run a step again that stopped in the middle
        #[arg(long, conflicts_with = "skip")]
        retry: bool,
        /// Take such a step as done, with no result
        #[arg(long)]
        skip: bool,
    },
    /// Draw a run's steps and their state
    Show { id: String },
}

pub async fn run(command: WorkflowCommand, context: &Context) -> Result<u8> {
    let (agent, mut events) = context.agent()?;
    let (places, cancel) = (&agent.host.places, &context.cancel);
    let mut report = Report::new(
        context.flags.json && matches!(command, WorkflowCommand::Run { .. } | WorkflowCommand::Resume { .. }),
        cancel,
    );
    match command {
        WorkflowCommand::List => {
            let mut workflows = report.during(&mut events, async { agent.host.registry.list(Kind::Workflow) }).await;
            workflows.retain(|workflow| workflow.declared["internal"] != true);
            let ids = Log::list_here(places).take(MAX_SEARCHED).map(|header| header.id);
            let runs: Vec<_> = ids.filter_map(|id| Some((journal(places, &id).ok()?, id))).collect();
            if context.flags.json {
                let summary =
                    |(run, id): &(Journal, _)| json!({ "id": id, "workflow": run.workflow, "status": run.status() });
                let runs = Vec::from_iter(runs.iter().map(summary));
                let workflows = Vec::from_iter(workflows.iter().map(|workflow| workflow.summary()));
                return print(json!({ "workflows": workflows, "runs": runs })).map(|()| 0);
            }
            for workflow in workflows {
                print(format!("{:<12} {}", workflow.name, workflow.description()))?;
            }
            if !runs.is_empty() {
                print("\nRuns:")?;
            }
            for (run, id) in runs {
                print(format!("{id}  {:<10} {}", run.status(), run.workflow))?;
            }
            Ok(0)
        }
        WorkflowCommand::Show { id } => {
            let journal = journal(places, &Log::find(places, &id)?)?;
            print(if context.flags.json { serde_json::to_string(&journal)? } else { draw(&journal) }).map(|()| 0)
        }
        WorkflowCommand::Run { name, input } => {
            report.during(&mut events, context.attach_flagged(&agent)).await?;
            context.catch_signals()?;
            let reason = report.during(&mut events, start_run(&agent, &name, &input.join(" "), cancel)).await;
            report.exit_status(reason)
        }
        WorkflowCommand::Resume { id, answer, retry, skip } => {
            agent.resume(Some(&id))?;
            context.catch_signals()?;
            let cut_step = retry.then_some(CutStep::Retry).or(skip.then_some(CutStep::Skip));
            let reason = report.during(&mut events, resume_run(&agent, Resumption { answer, cut_step }, cancel)).await;
            report.exit_status(reason)
        }
    }
}

fn journal(places: &Places, id: &str) -> Result<Journal> {
    Journal::of(&Conversation::stored_records(places, id, &Events::channel().0)?)
        .with_context(|| format!("{id} has no workflow steps; see `space sessions show {id}`"))
}

fn draw(journal: &Journal) -> String {
    let mut lines = vec![format!("{}: {}", journal.workflow, journal.status())];
    for (index, step) in journal.steps.iter().enumerate() {
        let (mark, detail) = match &step.state {
            StepState::Done { values, .. } => match values.iter().find(|value| !value.is_null()) {
                Some(Value::String(text)) => ('✓', text.clone()),
                value => ('✓', value.map(Value::to_string).unwrap_or_default()),
            },
            StepState::Started => ('…', "running, or cut in the middle".into()),
            StepState::Failed { message } => ('✗', message.clone()),
            StepState::Waiting { question } => ('?', question.clone()),
        };
        let branch = if index + 1 == journal.steps.len() { '└' } else { '├' };
        let detail = head(detail.lines().next().unwrap_or_default(), 70);
        lines.push(format!("{branch} {mark} {:<20} {detail}", step.name).trim_end().into());
    }
    lines.join("\n")
}
