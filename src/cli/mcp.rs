//! `space mcp`: the user's MCP servers, and space's own tools for a client.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde_json::json;
use tokio::sync::mpsc;

use super::context::Context;
use super::flags::WrongUsage;
use super::report::Report;
use super::stdio::{print, tell};
use crate::event::{Event, Question};
use crate::mcp::{PATIENCE, Spec};
use crate::serve::mcp::StdioServer;
use crate::session::mcp_server;
use crate::setup::console::has_terminal;
use crate::text::printable;

#[derive(clap::Subcommand)]
pub enum McpCommand {
    /// Save a server, and start it once to learn its tools
    Add(Add),
    /// Forget a server
    Remove { name: String },
    /// Try each server, and show its tools
    List,
    /// Offer a preset's tools to an MCP client, on standard input and output
    Serve,
}

#[derive(clap::Args)]
pub struct Add {
    name: String,
    /// The address of a server that speaks streamable HTTP
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    url: Option<String>,
    /// A variable for the command
    #[arg(long, value_name = "NAME=VALUE", conflicts_with = "url")]
    env: Vec<String>,
    /// A header for the URL
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,
    /// The command that starts the server
    #[arg(last = true)]
    command: Vec<String>,
}

pub async fn run(command: McpCommand, context: &Context) -> Result<u8> {
    match command {
        McpCommand::Add(options) => add(options, context).await,
        McpCommand::Remove { name } => {
            let (host, mut events) = context.host()?;
            let removed = async { host.mcp.remove(&name, || Ok(())) };
            Report::new(false, &context.cancel).during(&mut events, removed).await?;
            tell(format!("Removed {name}."));
            Ok(0)
        }
        McpCommand::List => list(context).await,
        McpCommand::Serve => serve(context).await,
    }
}

async fn add(Add { name, url, env, header, mut command }: Add, context: &Context) -> Result<u8> {
    let (host, mut events) = context.host()?;
    // The server is for every project, so a path must not depend on this folder.
    if let Some(program) = command
        .first_mut()
        .filter(|program| program.contains('/') && !program.contains('$') && !program.starts_with('~'))
    {
        *program = std::path::absolute(host.places.cwd.join(&*program))?.display().to_string();
    }
    let pairs = |given: &[String], mark: char| -> Result<_> {
        let pair = |text: &String| text.split_once(mark).map(|(name, value)| (name.trim().into(), value.trim().into()));
        let pairs: Option<_> = given.iter().map(pair).collect();
        pairs.context(WrongUsage("write --env NAME=VALUE and --header 'NAME: VALUE'".into()))
    };
    let spec = Spec::new(command, url).map_err(|error| WrongUsage(format!("{error}; a command goes after --")))?;
    let spec = Spec { env: pairs(&env, '=')?, headers: pairs(&header, ':')?, ..spec };
    let added = [host.mcp.add(&name, &spec, || Ok(()))?];
    let tried = host.mcp.connect(&added, patience());
    match Report::new(false, &context.cancel).during(&mut events, tried).await.pop() {
        Some(Err(error)) => tell(format!("Saved {name}, but {error:#}\n`space mcp list` tries it again.")),
        _ => tell(format!("Added {name}. Tools: {}.", added[0].tools().len())),
    }
    Ok(0)
}

async fn list(context: &Context) -> Result<u8> {
    let (host, mut events) = context.host()?;
    let servers = host.mcp.all();
    let tried = async {
        // Refreshing reports a project that isn't trusted.
        host.refresh().await;
        host.mcp.connect(&servers, patience()).await
    };
    let outcomes = Report::new(false, &context.cancel).during(&mut events, tried).await;
    let mut rows = Vec::new();
    for (server, outcome) in servers.iter().zip(outcomes) {
        let tools: Vec<_> = server.tools().iter().map(|tool| tool.name.clone()).collect();
        let (name, target, error) = (&server.name, server.spec.target(), outcome.err().map(|e| format!("{e:#}")));
        let source = if server.in_project { "project" } else { "user" };
        if !context.flags.json {
            let state =
                error.clone().unwrap_or_else(|| if tools.is_empty() { "no tools".into() } else { tools.join(", ") });
            print(format!("{name}  {target}  [{source}]\n    {}", state.replace('\n', "\n    ")))?;
        }
        rows.push(json!({ "name": name, "target": target, "source": source, "tools": tools, "error": error }));
    }
    if context.flags.json {
        print(json!(rows))?;
    } else if rows.is_empty() && !host.mcp.has_problems() {
        tell("There are no MCP servers. `space mcp add` adds one.");
    }
    Ok(host.mcp.has_problems().into())
}

/// A person can wait for a first download, or interrupt it.
fn patience() -> Option<std::time::Duration> {
    (!has_terminal()).then_some(PATIENCE)
}

async fn serve(context: &Context) -> Result<u8> {
    let (agent, mut events) = context.agent()?;
    let (asker, questions) = mpsc::unbounded_channel();
    let server = Arc::new(StdioServer::new(agent.clone(), questions, &context.cancel)?);
    tokio::spawn(async move {
        while let Some(event) = events.recv().await {
            match event {
                Event::Question(Question { effect, reply, .. }) => {
                    let _ = asker.send((printable(&crate::gate::describe(&effect)).into_owned(), reply));
                }
                Event::Notice { text } => tell(text),
                _ => {}
            }
        }
    });
    context.catch_signals()?;
    let (input, output) = (as_file(std::io::stdin())?, as_file(std::io::stdout())?);
    let served = mcp_server::serve(server.clone(), input, output, &context.cancel).await;
    context.cancel.cancel();
    server.finish().await;
    agent.host.runner.shut_down();
    served.map(|()| 0)
}

#[cfg(unix)]
fn as_file(stream: impl std::os::fd::AsFd) -> Result<tokio::fs::File> {
    Ok(std::fs::File::from(stream.as_fd().try_clone_to_owned()?).into())
}

#[cfg(windows)]
fn as_file(stream: impl std::os::windows::io::AsHandle) -> Result<tokio::fs::File> {
    Ok(std::fs::File::from(stream.as_handle().try_clone_to_owned()?).into())
}
