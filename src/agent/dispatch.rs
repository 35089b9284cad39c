//! Running one call for the conversation: its events, its record, and a result that fits the window.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::Agent;
use super::budget::head_and_tail;
use super::guard::Guard;
use super::prompt::Preamble;
use crate::event::Event;
use crate::script::tools::conform;
use crate::script::{Module, Risk, Scope};
use crate::store::{Message, Role, ToolCall};
use crate::sync::Locked;

/// Of a result, as it is logged and sent to front ends.
const MAX_WHOLE_BYTES: usize = 1 << 20;
/// Until the model is known.
const DEFAULT_ROOM: usize = 8192;

impl Agent {
    pub(super) fn result_room(&self) -> usize {
        self.model.locked().as_ref().map_or(DEFAULT_ROOM, |model| model.result_room())
    }

    /// Gives calls their right names and shapes before they are recorded, since a model copies its own history.
    pub(super) fn tidy(&self, mut calls: Vec<ToolCall>) -> Vec<ToolCall> {
        self.conversation.locked().identify(&mut calls);
        let tidy = |ToolCall { id, name, arguments }| {
            let tool = self.host.tool_like(&name);
            let conformed = tool.as_ref().and_then(|tool| conform(tool, &arguments).ok()).map(Value::from);
            // Servers refuse a history in which arguments are anything but an object.
            let arguments = conformed.unwrap_or(if arguments.is_object() { arguments } else { json!({}) });
            ToolCall { id, name: tool.map_or(name, |tool| tool.name.clone()), arguments }
        };
        calls.into_iter().map(tidy).collect()
    }

    /// Runs a call that a workflow makes, as if the model had made it.
    pub(super) async fn call_tool(self: &Arc<Self>, name: String, arguments: Value, scope: Scope) -> Result<String> {
        self.host.refresh().await;
        let calls = self.tidy(vec![ToolCall { id: String::new(), name, arguments }]);
        self.add(Message { calls: calls.clone(), ..Message::new(Role::Assistant, "") });
        self.answer_call(&calls[0], None, scope).await
    }

    /// Gives the whole output, or the reason for the failure.
    pub(super) async fn answer_call(
        &self,
        call: &ToolCall,
        by_model: Option<(&Preamble, &mut Guard)>,
        scope: Scope,
    ) -> Result<String> {
        let ToolCall { id, name, arguments } = call.clone();
        let shown_id = self.event_id(id.clone());
        self.host.events.send(Event::ToolCall { id: shown_id.clone(), name: name.clone(), arguments });
        let (preamble, guard) = by_model.unzip();
        let tool = self.callable(&name, preamble);
        let can_write =
            |tool: &Arc<Module>| tool.risks.iter().any(|risk| risk.covers(Risk::Write) || *risk == Risk::Shell);
        let could_write = tool.as_ref().is_ok_and(can_write);
        let outcome = match tool {
            Ok(tool) => self.host.run_tool(&tool, &call.arguments, scope).await,
            Err(error) => Err(error),
        };
        let (ok, output) = (outcome.is_ok(), self.keys.hide(outcome.unwrap_or_else(|error| format!("{error:#}"))));
        let output =
            head_and_tail(&output, MAX_WHOLE_BYTES, |_, bytes| format!("{bytes} bytes left out")).unwrap_or(output);
        let room = self.result_room();
        let cut = head_and_tail(&output, room, |offset, bytes| {
            // It may have been a file, which the model has then not seen whole.
            self.host.workspace.forget_seen();
            format!("{bytes} bytes left out; read_result(id={id:?}, offset={offset}) has them")
        });
        let whole = cut.is_some().then(|| output.clone());
        let mut content = cut.unwrap_or_else(|| if output.is_empty() { "(empty)".into() } else { output.clone() });
        if !ok {
            content.insert_str(0, "Error: ");
        }
        content.extend(guard.and_then(|guard| guard.ran(call, &output, ok && could_write)));
        self.add(Message { whole, ..Message::result(call, ok, content) });
        self.host.events.send(Event::ToolResult { id: shown_id, name, ok, output: output.clone() });
        if ok { Ok(output) } else { Err(anyhow!(output)) }
    }

    fn callable(&self, name: &str, preamble: Option<&Preamble>) -> Result<Arc<Module>> {
        let Some(preamble) = preamble else { return self.host.find_tool(name) };
        let is_shown = preamble.tools.iter().any(|tool| tool.name == name);
        self.host.tool(name).filter(|_| is_shown || preamble.open).ok_or_else(|| {
            let names: Vec<_> = preamble.tools.iter().map(|tool| tool.name.as_str()).collect();
            anyhow!("There is no tool named {name:?}. Use one of: {}.", names.join(", "))
        })
    }
}
