//! The command line: its arguments, and one file for each command.

mod acp;
mod ask;
mod bench;
#[cfg(unix)]
mod bridge;
mod completions;
mod context;
mod doctor;
mod eval;
mod flags;
mod mcp;
mod models;
mod modules;
mod pack;
mod questions;
mod report;
mod sessions;
mod setup;
mod start;
mod stdio;
mod tools;
mod undo;
mod voices;
mod workflow;

use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::Result;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio_util::sync::CancellationToken;

use crate::gate::Trust;
use crate::store::Env;
use crate::sync::Locked;
use context::Context;
use flags::{Flags, WrongUsage};
use stdio::tell;

/// A coding agent for the terminal that keeps your code on your machine.
#[derive(Parser)]
#[command(name = "space", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// The first message of the TUI, which opens when no command is named
    prompt: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Open the TUI
    Start { prompt: Vec<String> },
    /// Do one job without the TUI; piped input is attached
    Ask(ask::AskOptions),
    /// List, show, export or delete conversations
    #[command(subcommand)]
    Sessions(sessions::SessionsCommand),
    /// Install and start Ollama, and get a model
    Setup(setup::SetupOptions),
    /// Check the server, the model, the sandbox and the modules
    Doctor,
    /// Measure the model's speed and memory
    Bench,
    /// List, download or import Ollama's models
    #[command(subcommand)]
    Models(models::ModelsCommand),
    /// List the tools, or run one without a model
    #[command(subcommand)]
    Tools(tools::ToolsCommand),
    /// Use MCP servers, or be one
    #[command(subcommand)]
    Mcp(mcp::McpCommand),
    /// Write, check and test your own Lua modules
    #[command(subcommand)]
    Modules(modules::ModulesCommand),
    /// Add, fetch, update or remove packs of shared modules
    #[command(subcommand)]
    Pack(pack::PackCommand),
    /// List, install or try the voices
    #[command(subcommand)]
    Voices(voices::VoicesCommand),
    /// Measure how many everyday tasks a model solves
    Eval(eval::Arguments),
    /// List, run, resume or show workflows
    #[command(subcommand)]
    Workflow(workflow::WorkflowCommand),
    /// Serve an editor over the Agent Client Protocol
    Acp,
    #[cfg(unix)]
    #[command(hide = true)]
    Bridge { socket: std::path::PathBuf },
    /// Load this project's .space/ as it is now
    Trust,
    /// Take back the last turn's changes to files
    Undo(undo::UndoOptions),
    /// Print completions for a shell, or the manual page
    Completions(completions::CompletionsOptions),
}

/// Runs the `space` program.
pub fn run_command_line() -> ExitCode {
    let Cli { command, prompt, flags } = parse_one_command().unwrap_or_else(parse);
    if let Some(meant) = misspelt_command(&prompt) {
        let typed = prompt.join(" ");
        tell(format!("space: did you mean `space {meant}`? To send this as a prompt, run `space start {typed}`."));
        return ExitCode::from(2);
    }
    let command = command.unwrap_or(Command::Start { prompt });
    let context = Context { env: Env::current(), flags, cancel: CancellationToken::new(), hosts: Mutex::default() };
    let outcome = tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| {
        let outcome = runtime.block_on(async {
            let outcome = dispatch(command, &context).await;
            let hosts = std::mem::take(&mut *context.hosts.locked());
            futures_util::future::join_all(hosts.iter().map(|host| host.mcp.close())).await;
            outcome
        });
        // Don't wait for a thread that is still reading the terminal.
        runtime.shutdown_background();
        outcome
    });
    ExitCode::from(outcome.unwrap_or_else(|error| Err(error.into())).unwrap_or_else(|error| {
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return 0;
        }
        tell(format!("space: {error:#}"));
        if error.is::<WrongUsage>() { 2 } else { 1 }
    }))
}

/// Parses a line that starts with a command's name without setting up the other commands. clap would copy every global
/// flag into each of them first, which is a tenth of a start.
///
/// `None` for any other line, and for one that needs help or an error printed: those are the full parser's.
fn parse_one_command() -> Option<Cli> {
    let name = std::env::args_os().nth(1)?;
    let command = Command::augment_subcommands(clap::Command::default()).find_subcommand(name)?.clone();
    let matches = Flags::augment_args(clap::Command::new("space")).subcommand(command).try_get_matches().ok()?;
    let (command, flags) = (Command::from_arg_matches(&matches).ok()?, Flags::from_arg_matches(&matches).ok()?);
    Some(Cli { command: Some(command), prompt: Vec::new(), flags })
}

/// Parses any line, or exits with the reason. A prompt may start with a dash, as a list or a report about a flag does.
fn parse() -> Cli {
    let is_prose = |text: &str| text.starts_with('-') && text.split_whitespace().nth(2).is_some();
    let as_text = std::env::args_os().map(|word| match word.to_str() {
        Some(text) if is_prose(text) => format!(" {text}").into(),
        _ => word,
    });
    Cli::try_parse().or_else(|_| Cli::try_parse_from(as_text)).unwrap_or_else(|error| error.exit())
}

/// The command that a prompt is one slip away from. Short words are too often real ones, such as `task` and `back`.
fn misspelt_command(words: &[String]) -> Option<String> {
    let (first, rest) = words.split_first()?;
    let all = Cli::command();
    let is_near = |name: &str| first.len() > 4 && strsim::damerau_levenshtein(first, name) == 1;
    let command = all.get_subcommands().find(|command| !command.is_hide_set() && is_near(command.get_name()))?;
    let fits = rest.first().is_none_or(|next| command.find_subcommand(next).is_some());
    (fits && !first.starts_with(char::is_uppercase))
        .then(|| [&[command.get_name().to_owned()], rest].concat().join(" "))
}

/// Gives the exit status.
async fn dispatch(command: Command, context: &Context) -> Result<u8> {
    if context.flags.resume.as_deref() == Some("") && !matches!(command, Command::Start { .. }) {
        sessions::lines(&context.places()?, false).into_iter().for_each(tell);
        anyhow::bail!(WrongUsage("--resume needs a conversation's id here; --continue takes the latest".into()));
    }
    match command {
        Command::Start { prompt } => start::run(prompt, context).await,
        Command::Ask(options) => ask::run(options, context).await,
        Command::Sessions(command) => sessions::run(command, context),
        Command::Setup(options) => setup::run(options, context).await,
        Command::Acp => acp::run(context).await,
        #[cfg(unix)]
        Command::Bridge { socket } => bridge::run(&socket),
        Command::Completions(options) => completions::run(options, &Cli::command()),
        Command::Doctor => doctor::run(context).await,
        Command::Bench => bench::run(context).await,
        Command::Models(command) => models::run(command, context).await,
        Command::Mcp(command) => mcp::run(command, context).await,
        Command::Pack(command) => pack::run(command, context).await,
        Command::Voices(command) => voices::run(command, context).await,
        Command::Eval(arguments) => eval::run(arguments, context).await,
        Command::Tools(command) => tools::run(command, context).await,
        Command::Modules(command) => modules::run(command, context).await,
        Command::Undo(options) => undo::run(options, context),
        Command::Workflow(command) => workflow::run(command, context).await,
        Command::Trust => {
            let places = context.places()?;
            Trust::new(&places).grant()?;
            tell(format!("Trusted {} as it is now.", places.project_config().display()));
            Ok(0)
        }
    }
}
