//! The three ways to offer tools, and how the neutral conversation is written out for each.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::calls::fence;
use super::model::Request;
use super::{Agent, Model};
use crate::script::Module;
use crate::store::{Message, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// The provider's own tool calls.
    Native,
    /// Calls as fenced blocks of text.
    Fence,
    /// Every reply is JSON that a schema holds to a valid call or an answer.
    Constrained,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Fence => "fence",
            Self::Constrained => "constrained",
        }
    }
}

impl Agent {
    pub(super) fn protocol(&self, model: &Model) -> Result<Protocol> {
        let (chosen, takes_tools) = (self.choices().protocol, model.facts.tools && !model.refused_tools.load(Relaxed));
        Ok(match chosen.as_deref().or(model.profile.protocol.as_deref()) {
            Some("fence") => Protocol::Fence,
            Some("constrained") if model.facts.grammar => Protocol::Constrained,
            Some("constrained") => bail!("{} has no constrained calls; use --tool-protocol native", model.provider),
            Some("native" | "auto") | None if takes_tools || chosen.is_some() => Protocol::Native,
            Some("native" | "auto") | None => Protocol::Fence,
            Some(other) => bail!("{other:?} is no tool protocol; use auto, native, fence or constrained"),
        })
    }

    pub(super) fn write_request(
        &self,
        protocol: Protocol,
        system: &str,
        tools: &[Arc<Module>],
        window: &[Arc<Message>],
    ) -> Request {
        let mut messages = vec![Message::new(Role::System, system)];
        messages.extend(window.iter().map(|message| self.write_message(protocol, message)));
        match protocol {
            Protocol::Native => {
                Request { messages, tools: tools.iter().map(|tool| offer(tool)).collect(), ..Request::default() }
            }
            Protocol::Fence => Request { messages, ..Request::default() },
            Protocol::Constrained => Request { messages, schema: Some(reply_schema(tools)), ..Request::default() },
        }
    }

    fn write_message(&self, protocol: Protocol, message: &Message) -> Message {
        let Message { role, content, calls, call, .. } = message;
        let (role, content) = match (protocol, role, call) {
            (Protocol::Native, ..) => return Message { prompt: None, whole: None, ..message.clone() },
            (_, _, Some(call)) => (Role::User, format!("Result of {}:\n{content}", call.name)),
            (Protocol::Fence, Role::Assistant, _) => {
                let blocks = calls.iter().map(|call| fence::write(call, self.host.tool(&call.name).as_deref()));
                let parts: Vec<_> =
                    [content.clone()].into_iter().filter(|text| !text.is_empty()).chain(blocks).collect();
                (Role::Assistant, parts.join("\n"))
            }
            (_, Role::Assistant, _) if calls.is_empty() => (Role::Assistant, json!({ "answer": content }).to_string()),
            (_, Role::Assistant, _) => {
                let lines =
                    calls.iter().map(|call| json!({ "name": call.name, "arguments": call.arguments }).to_string());
                (Role::Assistant, lines.collect::<Vec<_>>().join("\n"))
            }
            _ => (*role, content.clone()),
        };
        Message { images: message.images.clone(), ..Message::new(role, content) }
    }
}

/// A tool as a provider gets it.
pub fn offer(tool: &Module) -> Value {
    json!({ "name": tool.name, "description": tool.description(), "parameters": tool.schema.json })
}

fn reply_schema(tools: &[Arc<Module>]) -> Value {
    let call = |tool: &Arc<Module>| {
        let properties = json!({ "name": { "type": "string", "enum": [tool.name] }, "arguments": tool.schema.json });
        json!({ "type": "object", "properties": properties, "required": ["name", "arguments"] })
    };
    let answer = json!({ "type": "object", "properties": { "answer": { "type": "string" } }, "required": ["answer"] });
    json!({ "anyOf": tools.iter().map(call).chain([answer]).collect::<Vec<_>>() })
}
