//! `space tools`: the tools, without a model.

use anyhow::{Context as _, Result};
use serde_json::Value;

use super::context::Context;
use super::flags::WrongUsage;
use super::report::Report;
use super::stdio::{print, read_piped, tell};
use crate::event::{Event, Reason};
use crate::lua::tools::run_for_model;
use crate::session::scope;

#[derive(clap::Subcommand)]
pub enum ToolsCommand {
    /// Show every tool with its risk and where it comes from
    List,
    /// Run one tool, through the same gate as for a model
    Run {
        name: String,
        /// The arguments as a JSON object, or - to read them from standard input
        #[arg(value_name = "JSON", default_value = "{}")]
        arguments: String,
    },
}

pub async fn run(command: ToolsCommand, context: &Context) -> Result<u8> {
    let (agent, mut events) = context.agent()?;
    let host = &agent.host;
    let mut report = Report::new(false, &context.cancel);
    report.during(&mut events, host.refresh()).await;
    let ToolsCommand::Run { name, arguments } = command else {
        report.during(&mut events, host.mcp.discover_tools()).await;
        let tools = report.during(&mut events, async { host.tools() }).await;
        if context.flags.json {
            print(serde_json::to_string(&tools.iter().map(|tool| tool.summary()).collect::<Vec<_>>())?)?;
            return Ok(0);
        }
        for tool in tools {
            let risks: Vec<_> = tool.risks.iter().map(|risk| risk.name()).collect();
            let (name, signature, layer) = (&tool.name, tool.schema.signature(), &tool.layer);
            print(format!("{name}({signature})  [{}; {layer}]\n    {}", risks.join(", "), tool.description()))?;
        }
        return Ok(0);
    };
    let text = if arguments == "-" { read_piped()? } else { arguments };
    let arguments: Value = serde_json::from_str(&text)
        .context(WrongUsage("the arguments must be JSON, such as '{\"path\": \"README.md\"}'".into()))?;
    if host.tool_like(&name).is_none() {
        report.during(&mut events, host.mcp.discover_tools()).await;
    }
    let tool = host.find_tool(&name)?;
    context.catch_signals()?;
    host.workspace.assume_all_seen();
    let run = run_for_model(host, &tool, &arguments, scope(&agent, &context.cancel));
    let outcome = report.during(&mut events, agent.tracking_changes(&tool.name, run)).await;
    let reason = match outcome {
        _ if context.cancel.is_cancelled() => Reason::Interrupted,
        Ok(_) => Reason::Done,
        Err(_) if host.gate.take_denied() => Reason::Denied,
        Err(_) => Reason::Failed,
    };
    let (ok, output) = (outcome.is_ok(), outcome.unwrap_or_else(|error| format!("{error:#}")));
    match ok {
        _ if context.flags.json => {
            print(serde_json::to_string(&Event::ToolResult { id: "1".into(), name, ok, output })?)?
        }
        true => print(output.strip_suffix('\n').unwrap_or(&output))?,
        false => tell(output),
    }
    Ok(reason.exit_status())
}
