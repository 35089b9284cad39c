//! `space modules`: writing, checking and testing modules.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::context::Context;
use super::flags::WrongUsage;
use super::report::Report;
use super::stdio::{print, tell};
use crate::authoring::{Folder, eject};
use crate::event::Reason;
use crate::lua::{Definitions, Host, Kind, log, templates};
use crate::session::run_tests;

#[derive(clap::Subcommand)]
pub enum ModulesCommand {
    /// Show every module with its layer, and what it replaces
    List { kind: Option<String> },
    /// Find mistakes in your modules, or in those at PATH, without calling them
    Check { path: Option<PathBuf> },
    /// Run your *_test.lua files, or those at PATH
    Test { path: Option<PathBuf> },
    /// Write a working module and its test, such as: new tool word_count
    New {
        kind: String,
        name: String,
        /// In the project's .space/, instead of your own folder
        #[arg(long)]
        project: bool,
    },
    /// Copy a built-in module to your folder, to change it
    Eject { kind: String, name: String },
    /// Show the reference of the Lua API, or a part of it, such as fs
    Api { topic: Option<String> },
    /// Show the latest lines that modules wrote with space.log
    Log,
}

pub async fn run(command: ModulesCommand, context: &Context) -> Result<u8> {
    let (host, mut events) = context.host()?;
    let mut report = Report::new(false, &context.cancel);
    let folders = |path: Option<PathBuf>| {
        if path.is_none() && host.places.project_config().is_dir() && !host.gate.trust.holds() {
            tell("This project's .space/ is not trusted, so it is left out. Name it to include it.");
        }
        Folder::find(&host, path.map(|path| context.folder().join(path)).as_deref())
    };
    if context.flags.plan && matches!(command, ModulesCommand::New { .. } | ModulesCommand::Eject { .. }) {
        tell("Nothing may change with --plan. Run this without it.");
        return Ok(Reason::Denied.exit_status());
    }
    match command {
        ModulesCommand::List { kind } => {
            let kind = kind.as_deref().map(parse_kind).transpose()?;
            report.during(&mut events, host.refresh()).await;
            list(&host, kind, context.flags.json)?;
        }
        ModulesCommand::Check { path } => return check(&folders(path)?, context.flags.json),
        ModulesCommand::Test { path } => return test(&host, &folders(path)?, context).await,
        ModulesCommand::New { kind, name, project } => new(&host, parse_kind(&kind)?, &name, project)?,
        ModulesCommand::Eject { kind, name } => {
            print(eject(&host, parse_kind(&kind)?, &name)?.display())?;
            templates::set_up_editor(&host.places.config)?;
        }
        ModulesCommand::Api { topic } => print(Definitions::read().reference(topic.as_deref())?)?,
        ModulesCommand::Log => log::last(&host.places, log::DEFAULT_LINES).iter().try_for_each(print)?,
    }
    Ok(0)
}

fn parse_kind(word: &str) -> Result<Kind> {
    Kind::parse(word).map_err(|error| WrongUsage(error.to_string()).into())
}

fn list(host: &Host, kind: Option<Kind>, json: bool) -> Result<()> {
    let modules = host.module_summaries(kind);
    if json {
        return print(serde_json::to_string(&modules)?);
    }
    for module in modules {
        let field = |name| module.get(name).and_then(Value::as_str).unwrap_or_default();
        let replaces = if field("replaces").is_empty() { "" } else { ", replaces " };
        print(format!(
            "{:<12} {:<24} {}{replaces}{}",
            field("kind"),
            field("name"),
            field("source"),
            field("replaces")
        ))?;
    }
    Ok(())
}

fn check(folders: &[Folder], json: bool) -> Result<u8> {
    let (counts, problems): (Vec<_>, Vec<_>) = folders.iter().map(Folder::check).unzip();
    let problems = problems.concat();
    if json { print(serde_json::to_string(&problems)?) } else { problems.iter().try_for_each(print) }?;
    tell(format!("{} file(s) checked, {} problem(s).", counts.iter().sum::<usize>(), problems.len()));
    Ok(u8::from(!problems.is_empty()))
}

async fn test(host: &Host, folders: &[Folder], context: &Context) -> Result<u8> {
    context.catch_signals()?;
    let mut outcomes = Vec::new();
    let ran = run_tests(host, folders, &context.cancel, |outcome| {
        let file = std::path::Path::new(&outcome.file).file_name().unwrap_or_default().display();
        let _ = match &outcome.failure {
            _ if context.flags.json => Ok(()),
            Some(failure) => print(format!("FAIL {file}: {}\n     {}", outcome.name, failure.replace('\n', "\n     "))),
            None => print(format!("ok   {file}: {}", outcome.name)),
        };
        outcomes.push(outcome);
    })
    .await;
    if context.cancel.is_cancelled() {
        return Ok(Reason::Interrupted.exit_status());
    }
    ran?;
    if context.flags.json {
        print(serde_json::to_string(&outcomes)?)?;
    }
    let failed = outcomes.iter().filter(|outcome| outcome.failure.is_some()).count();
    match outcomes.len() {
        0 => tell("No tests were found. A test is a NAME_test.lua beside its module."),
        count => tell(format!("{} passed, {failed} failed.", count - failed)),
    }
    Ok(u8::from(failed > 0))
}

fn new(host: &Host, kind: Kind, name: &str, project: bool) -> Result<()> {
    let root = if project { host.places.project_config() } else { host.places.config.clone() };
    let paths = templates::paths(&root, kind, name).map_err(|error| WrongUsage(error.to_string()))?;
    for path in paths.iter().chain([&paths[0].with_extension("md")]) {
        ensure!(path.symlink_metadata().is_err(), "{} exists already; choose another name", path.display());
    }
    if let Some(old) = host.registry.get(kind, name) {
        tell(format!("This replaces the {} {name}. `space modules eject` starts from that one's code.", old.layer));
    }
    let keeps_trust = project && (!root.exists() || host.gate.trust.holds());
    for (path, text) in paths.iter().zip(templates::texts(kind, name)?) {
        let file = std::fs::create_dir_all(root.join(kind.folder())).and_then(|()| std::fs::File::create_new(path));
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))?;
        print(path.display())?;
    }
    templates::set_up_editor(&root)?;
    if keeps_trust {
        host.gate.trust.grant()?;
    }
    tell("Edit them, then run `space modules check` and `space modules test`.");
    Ok(())
}
