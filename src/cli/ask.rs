//! `space ask`: one job without the TUI.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;

use super::context::Context;
use super::flags::WrongUsage;
use super::report::Report;
use super::stdio::read_piped;
use crate::event::{Event, Reason};
use crate::lua::OutputSchema;
use crate::session::{Attachment, end_conversation, run_turn};
use crate::setup::{ensure_ready, lacks_something};

#[derive(clap::Args)]
pub struct AskOptions {
    prompt: Vec<String>,
    /// Show the model a PNG, JPEG, GIF or WebP image
    #[arg(long, value_name = "FILE")]
    image: Vec<PathBuf>,
    /// Make the answer JSON that fits this JSON Schema
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,
}

pub async fn run(options: AskOptions, context: &Context) -> Result<u8> {
    let mut report = Report::new(context.flags.json, &context.cancel);
    match ask(options, context, &mut report).await {
        // A program that reads the events needs the last one whatever happens.
        Err(error) if context.flags.json && !error.is::<WrongUsage>() => {
            report.show(Event::Error { message: format!("{error:#}") });
            report.show(Event::Done { reason: Reason::Failed });
            Err(error)
        }
        outcome => report.exit_status(outcome?),
    }
}

async fn ask(options: AskOptions, context: &Context, report: &mut Report) -> Result<Reason> {
    let mut prompt = options.prompt.join(" ");
    let mut piped = if std::io::stdin().is_terminal() { String::new() } else { read_piped()? };
    if prompt.trim().is_empty() {
        prompt = std::mem::take(&mut piped);
    }
    anyhow::ensure!(
        !prompt.trim().is_empty(),
        WrongUsage("say what to do, such as: space ask \"Explain main.py\"".into())
    );
    let (agent, mut events) = context.agent()?;
    options.image.iter().try_for_each(|path| agent.inbox.attach_image_file(path))?;
    if let Some(path) = options.output_schema {
        agent.require_answer(OutputSchema::read(&agent.host.places.cwd.join(path))?);
    }
    report.during(&mut events, context.attach_flagged(&agent)).await?;
    if !piped.trim().is_empty() {
        agent.inbox.attach(Attachment::text("Piped input", piped));
    }
    context.catch_signals()?;
    if report.during(&mut events, lacks_something(&agent, &context.cancel)).await {
        context.cancel.run_until_cancelled(ensure_ready(&agent)).await;
    }
    let reason = report.during(&mut events, run_turn(&agent, prompt.trim(), &context.cancel)).await;
    // `done` stays the last line of the JSON.
    Report::new(false, &context.cancel).during(&mut events, end_conversation(&agent, &context.cancel)).await;
    Ok(reason)
}
