//! Runs a slash command.

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::{Agent, scope};
use crate::lua::api::Extensions;
use crate::lua::{Kind, Scope, call_module};

/// Stands for what follows a Markdown command's name.
const ARGUMENT: &str = "$ARGUMENTS";

/// Gives the Markdown that the command returns, which may be empty.
pub async fn run_command(
    agent: &Arc<Agent>,
    name: &str,
    argument: &str,
    extensions: Extensions,
    cancel: &CancellationToken,
) -> Result<String> {
    let host = &agent.host;
    host.refresh().await;
    let command = host.registry.find(Kind::Command, name)?;
    if let Some(prompt) = command.declared["prompt"].as_str().filter(|_| command.source.is_markdown()) {
        agent.inbox.steer(match prompt.contains(ARGUMENT) {
            true => prompt.replace(ARGUMENT, argument),
            false => format!("{prompt}\n\n{argument}").trim_end().into(),
        });
        return Ok(String::new());
    }
    let mut scope = scope(agent, cancel);
    scope.extensions.extend(extensions);
    let run = async {
        let typed = Scope { consented: true, ..scope.clone() };
        let returned = call_module(host, &command, Some("run"), vec![argument.into()], typed).await;
        agent.inbox.attach_context(agent.notifier.files_changed(host, &scope).await);
        returned
    };
    let shown = agent.tracking_changes(&format!("/{name}"), run).await?.into_result()?;
    Ok(shown.as_str().unwrap_or_default().into())
}
