//! One call in the conversation: its name and arguments put right, its events, and its result's record.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Agent;
use crate::event::Event;
use crate::gate::Denied;
use crate::lua::tools::{conform, run_for_model};
use crate::lua::{Kind, Scope};
use crate::store::{Message, Role, ToolCall};
use crate::sync::Locked;
use crate::text::head_and_tail;

const MAX_RESULT_BYTES: usize = 4 << 20;

/// A call as the conversation holds it.
#[derive(Serialize, Deserialize)]
pub struct RecordedCall {
    #[serde(flatten)]
    pub call: ToolCall,
    /// Why it can't run, for the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

#[derive(Serialize)]
pub struct ToolOutcome {
    pub ok: bool,
    /// The whole result, or the reason for the failure.
    pub output: String,
    /// The gate, a hook or a ceiling refused the call.
    pub denied: bool,
    /// One of the call's effects did more than read or check.
    pub acted: bool,
    /// The user interrupted the call.
    pub stopped: bool,
}

/// Records a reply. Its calls get their right names and shapes first, since a model copies its own history.
pub fn record_reply(agent: &Agent, mut reply: Message) -> Vec<RecordedCall> {
    agent.conversation.locked().identify(&mut reply.calls);
    let calls = Vec::from_iter(reply.calls.drain(..).map(|call| normalise(agent, call)));
    agent.add(Message { calls: calls.iter().map(|recorded| recorded.call.clone()).collect(), ..reply });
    calls
}

fn normalise(agent: &Agent, ToolCall { id, name, arguments }: ToolCall) -> RecordedCall {
    let tool = agent.host.tool_like(&name);
    let conformed = tool.as_ref().map(|tool| conform(tool, &arguments));
    let problem = conformed.as_ref().and_then(|it| it.as_ref().err()).map(|error| format!("{error:#}"));
    let arguments = match conformed {
        Some(Ok(conformed)) => conformed.into(),
        _ if arguments.is_object() => arguments,
        // Servers refuse a history in which arguments are anything but an object.
        _ => json!({}),
    };
    RecordedCall { call: ToolCall { id, name: tool.map_or(name, |tool| tool.name.clone()), arguments }, problem }
}

pub async fn run(agent: &Agent, RecordedCall { call, problem }: &RecordedCall, scope: Scope) -> ToolOutcome {
    let host = &agent.host;
    let scope = agent.steering.hold(scope);
    announce_call(agent, call);
    let (denials, actions) = (host.gate.denials(), host.gate.actions());
    let tool = host.find_tool(&call.name);
    let main_risk = tool.as_ref().ok().and_then(|tool| tool.risks.first());
    let is_over_ceiling =
        scope.parent.as_ref().zip(main_risk).is_some_and(|(caller, risk)| caller.require(*risk).is_err());
    let result = match (problem, tool) {
        (Some(problem), _) => Err(anyhow!("{problem}")),
        (None, Ok(tool)) => run_for_model(host, &tool, &call.arguments, scope.clone()).await,
        (None, Err(error)) => Err(error),
    };
    let ok = result.is_ok();
    let is_refused = result.as_ref().is_err_and(|error| is_over_ceiling || error.is::<Denied>());
    let output = result.unwrap_or_else(|error| format!("{error:#}"));
    let output = with_hook_context(agent, output, &scope).await;
    ToolOutcome {
        ok,
        output: for_the_log(agent, &output),
        denied: is_refused || host.gate.denials() > denials,
        acted: host.gate.actions() > actions,
        stopped: scope.cancel.is_cancelled(),
    }
}

/// Records a result in the words of `prompts/result`, with a `note` for the model.
pub async fn record_result(agent: &Agent, call: &ToolCall, outcome: &ToolOutcome, note: Option<String>) -> Result<()> {
    let ToolOutcome { ok, output, .. } = outcome;
    announce_result(agent, call, *ok, output.clone());
    let mut context = json!(outcome);
    context["id"] = call.id.as_str().into();
    context["room"] = agent.result_room().into();
    context["note"] = note.unwrap_or_default().into();
    // A call that was interrupted gets its result too.
    let content = agent.prompts.render(Kind::Prompt, "result", context, &CancellationToken::new()).await?;
    let whole = (!content.contains(output.as_str())).then(|| output.clone());
    agent.add(Message { whole, ..Message::result(call, *ok, content) });
    Ok(())
}

/// Runs a call that a workflow or a back end makes, as if the model had made it.
pub async fn call_as_model(agent: &Agent, name: String, arguments: Value, scope: Scope) -> Result<String> {
    agent.host.refresh().await;
    // The arguments may quote a file that no model has read.
    let masked = agent.host.secrets.mask_value(&arguments);
    let calls = vec![ToolCall { id: String::new(), name: name.clone(), arguments: masked }];
    let mut recorded = record_reply(agent, Message { calls, ..Message::new(Role::Assistant, "") });
    recorded[0] = normalise(agent, ToolCall { id: recorded[0].call.id.clone(), name, arguments });
    let outcome = run(agent, &recorded[0], scope).await;
    record_result(agent, &recorded[0].call, &outcome, None).await?;
    if outcome.ok { Ok(outcome.output) } else { Err(anyhow!(outcome.output)) }
}

/// Adds what the hooks say of the files that a call changed.
pub async fn with_hook_context(agent: &Agent, output: String, scope: &Scope) -> String {
    let context = agent.notifier.files_changed(&agent.host, scope).await;
    context.iter().fold(output, |output, more| output + "\n\n" + more)
}

/// A result as it is logged and sent to front ends: masked, and bounded.
pub fn for_the_log(agent: &Agent, output: &str) -> String {
    let output = agent.host.secrets.mask(output);
    head_and_tail(&output, MAX_RESULT_BYTES, |_, bytes| format!("{bytes} bytes left out")).unwrap_or(output)
}

pub fn announce_call(agent: &Agent, call: &ToolCall) {
    let arguments = agent.host.secrets.mask_value(&call.arguments);
    agent.host.events.send(Event::ToolCall { id: event_id(agent, call), name: call.name.clone(), arguments });
}

pub fn announce_result(agent: &Agent, call: &ToolCall, ok: bool, output: String) {
    agent.host.events.send(Event::ToolResult { id: event_id(agent, call), name: call.name.clone(), ok, output });
}

/// Keeps a sub-agent's calls apart from its caller's in the events.
fn event_id(agent: &Agent, call: &ToolCall) -> String {
    match agent.caller {
        Some(_) => format!("{}/{}", agent.conversation.locked().id, call.id),
        None => call.id.clone(),
    }
}
