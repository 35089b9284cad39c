//! Sub-agents: a turn in a conversation of its own, within the ceiling of the module that asked for it.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::agent::Caller;
use super::choices::{AUTO, LOOP};
use super::{Agent, Choices, turn};
use crate::event::Reason;
use crate::lua::{Call, Risk};
use crate::sync::Locked;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub prompt: String,
    pub preset: Option<String>,
    pub model: Option<String>,
    pub workflow: Option<String>,
    pub max_steps: Option<u32>,
    /// A ceiling below the caller's.
    pub risk: Option<serde_json::Value>,
    /// Streams its replies to the user.
    #[serde(default)]
    pub show: bool,
}

/// Gives the sub-agent's answer. Its changes belong to the running turn, and its conversation isn't stored.
pub async fn run(parent: &Arc<Agent>, call: &Arc<Call>, task: Task) -> Result<String> {
    // The sub-agent's prompt holds the project's map and instructions.
    call.require(Risk::Read)?;
    ensure!(!task.prompt.trim().is_empty(), "the sub-agent needs a `prompt`");
    let own = parent.choices();
    let keeps_tools = task.preset.is_none();
    // The workflow that asks for a sub-agent would only ask for another.
    let would_recur = |name: &String| name != LOOP && call.chain().any(|call| call.module.name == *name);
    let workflow = task.workflow.or(own.workflow.filter(|name| !would_recur(name)));
    let choices = Choices {
        workflow: workflow.or_else(|| Some(AUTO.into())),
        model: task.model.or(own.model),
        preset: task.preset.or(own.preset),
        max_steps: task.max_steps.or(own.max_steps),
        tools: own.tools.filter(|_| keeps_tools),
        voice: false,
        ..own
    };
    let ceiling = task.risk.map_or_else(|| Ok(call.clone()), |risk| lowered(call, risk))?;
    let caller = Caller { agent: parent.clone(), call: ceiling, show: task.show };
    let agent = Agent::assemble(parent.models.clone(), parent.host.clone(), choices, Some(caller));
    agent.extensions.locked().clone_from(&parent.extensions.locked());
    // Neither model has seen what the other one read.
    parent.host.workspace.forget_seen();
    let outcome = turn::run(&agent, &task.prompt, &call.cancel).await;
    parent.host.workspace.forget_seen();
    match outcome? {
        Reason::Done => Ok(agent.answer()),
        Reason::Unfinished => bail!("the sub-agent's work is unfinished, or failed its checks. {}", agent.answer()),
        _ => bail!("the sub-agent stopped before it was done; give it a smaller task, or more `max_steps`"),
    }
}

/// The call, as if its module had declared only `risk`.
fn lowered(call: &Arc<Call>, risk: serde_json::Value) -> Result<Arc<Call>> {
    let mut risks = Risk::parse(&risk)?;
    risks.push(Risk::Read);
    Ok(Call::new(&call.host, &call.module.with_risks(risks), call.nested()))
}
