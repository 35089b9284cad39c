//! `space eval`: gives a model everyday tasks, and reports how many it solves and at what cost.

mod attempt;
mod candidate;
mod child;
mod package;
mod report;
mod score;
mod task;
mod tune;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;

use super::context::Context;
use super::flags::{Flags, WrongUsage};
use super::stdio::{print, tell};
use crate::event::Reason;
use crate::model::{ChatRequest, provider_module};
use crate::store::create_private_dir;
use attempt::Bench;
use candidate::{Candidate, think_flag};
use task::Task;
use tune::Tuning;

const TASK_SECONDS: u32 = 240;
const TUNING_TASK_SECONDS: u32 = 90;
/// A change, a fix and a question, each of a few lines, since every candidate has to do them.
const TINY_TASKS: [&str; 3] = ["empty-average", "pool-size", "which-exception"];

#[derive(clap::Args)]
pub struct Arguments {
    /// Task files, or folders of them [default: the small built-in tasks]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Use the built-in tasks on real packages, which pip and npm download
    #[arg(long, conflicts_with = "paths")]
    held_out: bool,
    /// Only the tasks of this kind, or with this in their name
    #[arg(long, value_name = "WORD")]
    only: Option<String>,
    /// Save each task's project and transcript in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// The time limit for one task [default: 240, or 90 with --tune]
    #[arg(long, value_name = "N")]
    seconds: Option<NonZeroU32>,
    /// Print the tasks as a JSON list, and run nothing
    #[arg(long, conflicts_with = "keep")]
    export: bool,
    /// Try the workflows, tool protocols and thinking, and offer to save the best as the model's profile
    #[arg(long, conflicts_with_all = ["held_out", "keep", "export"])]
    tune: bool,
    /// The time limit for all of --tune
    #[arg(long, value_name = "N", default_value = "8", requires = "tune")]
    minutes: NonZeroU32,
}

impl Arguments {
    fn task_limit(&self) -> Duration {
        let default = if self.tune { TUNING_TASK_SECONDS } else { TASK_SECONDS };
        Duration::from_secs(self.seconds.map_or(default, u32::from).into())
    }
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<u8> {
    check_flags(&arguments, &context.flags)?;
    let mut tasks = choose(&arguments, &context.folder())?;
    for task in &mut tasks {
        task.add_package(context).with_context(|| task.name.clone())?;
    }
    if arguments.export {
        print(serde_json::to_string_pretty(&tasks)?)?;
        return Ok(0);
    }
    if context.env.which("node").is_none() && tasks.iter().flat_map(|task| &task.verify).any(|it| it.contains("node")) {
        tell("node is not installed, so the checks that run JavaScript will fail.");
    }
    match arguments.tune {
        true => tune(tasks, &arguments, context).await?,
        false => measure(tasks, &arguments, context).await?,
    }
    Ok(if context.cancel.is_cancelled() { Reason::Interrupted } else { Reason::Done }.exit_status())
}

async fn measure(tasks: Vec<Task>, arguments: &Arguments, context: &Context) -> Result<()> {
    let mut bench = Bench::new(&context.env, flags_for_ask(&context.flags), context.cancel.clone())?;
    let keep = arguments.keep.as_ref().map(|folder| std::path::absolute(context.folder().join(folder))).transpose()?;
    if let Some(keep) = &keep {
        if let Some(taken) = tasks.iter().map(|task| keep.join(&task.name)).find(|path| path.exists()) {
            bail!("{} exists already; give --keep a new folder", taken.display());
        }
        create_private_dir(keep)?;
    }
    context.catch_signals()?;
    let (limit, json) = (arguments.task_limit(), context.flags.json);
    tokio::task::spawn_blocking(move || report::run(&tasks, &mut bench, limit, keep.as_deref(), json)).await?
}

async fn tune(tasks: Vec<Task>, arguments: &Arguments, context: &Context) -> Result<()> {
    let (agent, _events) = context.agent()?;
    let model = agent.model(&context.cancel).await?;
    let current = Candidate::current(&agent, &model);
    let candidates = current.with_rivals(&model);
    tell(format!(
        "Trying {} ways to drive {}, the current one first, for at most {} min.",
        candidates.len(),
        model.name,
        arguments.minutes
    ));
    // Otherwise the first candidate would pay for loading the model.
    if !model.remote && provider_module(&agent.host, &model.provider)?.declared["warm_up"] == true {
        let load = ChatRequest { max_tokens: Some(1), ..ChatRequest::default() };
        agent.models.prefill(&model, &load, &context.cancel).await?;
    }
    // This project's settings may have chosen the model, and the tasks run elsewhere.
    let flags =
        Flags { model: Some(model.name.clone()), provider: Some(model.provider.clone()), ..context.flags.clone() };
    let mut tuning = Tuning {
        tasks,
        bench: Bench::new(&context.env, flags_for_ask(&flags), context.cancel.clone())?,
        task_limit: arguments.task_limit(),
        deadline: Instant::now() + Duration::from_secs(60) * arguments.minutes.get(),
        json: flags.json,
    };
    context.catch_signals()?;
    let best = tokio::task::spawn_blocking(move || tuning.find_best(candidates)).await??;
    if context.cancel.is_cancelled() {
        return Ok(());
    }
    let best = best.context("the time ran out before the current settings were measured; raise --minutes")?;
    let mut saved = None;
    if best == current {
        tell("Nothing did clearly better, so the current settings stay.");
    } else {
        tell(format!("The best is {}.", best.flags().join(" ")));
        saved = best.offer_to_save(&agent, &model, context).await?;
    }
    if flags.json {
        print(json!({ "type": "best", "candidate": best, "saved": saved.as_deref().map(Path::to_string_lossy) }))?;
    }
    Ok(())
}

fn choose(arguments: &Arguments, folder: &Path) -> Result<Vec<Task>> {
    let mut tasks = if arguments.paths.is_empty() {
        task::built_in(if arguments.held_out { "held-out" } else { "tuning" })?
    } else {
        task::load(arguments.paths.iter().map(|path| folder.join(path)))?
    };
    if let Some(word) = &arguments.only {
        tasks.retain(|task| task.kind == *word || task.name.contains(word));
        ensure!(!tasks.is_empty(), WrongUsage(format!("no task matches {word:?}; --export lists them")));
    } else if arguments.tune && arguments.paths.is_empty() {
        tasks.retain(|task| TINY_TASKS.contains(&task.name.as_str()));
    }
    Ok(tasks)
}

fn check_flags(arguments: &Arguments, flags: &Flags) -> Result<()> {
    if flags.plan || flags.latest || flags.resume.is_some() || flags.diff || flags.staged || !flags.file.is_empty() {
        let advice = "each task starts afresh; leave out --plan, --continue, --resume, --file, --diff and --staged";
        bail!(WrongUsage(advice.into()));
    }
    if arguments.tune && (flags.workflow.is_some() || flags.tool_protocol.is_some() || flags.think.is_some()) {
        bail!(WrongUsage("--tune chooses --workflow, --tool-protocol and --think itself; leave them out".into()));
    }
    Ok(())
}

fn flags_for_ask(flags: &Flags) -> Vec<String> {
    let passed_on = [
        ("model", &flags.model),
        ("provider", &flags.provider),
        ("preset", &flags.preset),
        ("personality", &flags.personality),
        ("workflow", &flags.workflow),
        ("tool-protocol", &flags.tool_protocol),
        ("window", &flags.window.map(|tokens| tokens.to_string())),
        ("think", &flags.think.as_ref().map(|think| think_flag(think).into())),
        ("max-steps", &flags.max_steps.map(|steps| steps.to_string())),
    ];
    passed_on.iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?))).collect()
}
