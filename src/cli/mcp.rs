//! `space mcp`: space's own tools for an MCP client.

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::mpsc;

use super::{Context, approve, tell};
use crate::event::{Event, Question};
use crate::script::mcp::offer;
use crate::serve::mcp::Server;
use crate::text::printable;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Offer a preset's tools to an MCP client, on standard input and output
    Serve,
}

pub async fn run(command: Command, context: &Context) -> Result<u8> {
    match command {
        Command::Serve => serve(context).await,
    }
}

async fn serve(context: &Context) -> Result<u8> {
    let (agent, mut events) = context.agent()?;
    let (asker, questions) = mpsc::unbounded_channel();
    let server = Arc::new(Server::new(agent.clone(), questions, &context.cancel)?);
    tokio::spawn(async move {
        while let Some(event) = events.recv().await {
            match event {
                Event::Question(Question { effect, reply, .. }) => {
                    let _ = asker.send((printable(&approve::describe(&effect)).into_owned(), reply));
                }
                Event::Notice { text } => tell(text),
                _ => {}
            }
        }
    });
    context.catch_signals()?;
    let (input, output) = (as_file(std::io::stdin())?, as_file(std::io::stdout())?);
    let served = offer::serve(server.clone(), input, output, &context.cancel).await;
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
