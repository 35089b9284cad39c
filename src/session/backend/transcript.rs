//! What a back end emits, shown as it comes and logged in the shape that every provider can be sent.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::event::Event;
use crate::model::Model;
use crate::session::conversation::INTERRUPTED;
use crate::session::{Agent, dispatch};
use crate::store::{Message, Record, Role, ToolCall};
use crate::sync::Locked;

const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_STATE_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Emitted {
    Text { text: String },
    Thinking { text: String },
    Call(ToolCall),
    Result { id: String, ok: bool, output: String },
    Usage { input_tokens: u64, output_tokens: u64 },
    State { state: Value },
}

pub struct Transcript<'a> {
    agent: &'a Agent,
    model: &'a Model,
    /// The number of the turn's prompt.
    prompt: usize,
    reply: String,
    /// Calls may overlap, so each is logged only with its result.
    open: Vec<ToolCall>,
}

impl<'a> Transcript<'a> {
    pub fn new(agent: &'a Agent, model: &'a Model, prompt: usize) -> Self {
        Self { agent, model, prompt, reply: String::new(), open: Vec::new() }
    }

    pub fn take(&mut self, piece: Value) -> Result<()> {
        let (agent, provider) = (self.agent, self.model.provider.clone());
        // The other agent may count its ids afresh in each turn.
        let unique = |id: &str, prompt: usize| format!("t{prompt}-{id}");
        match serde_json::from_value(piece).with_context(|| format!("{provider}: emit"))? {
            Emitted::Text { text } => {
                self.reply.push_str(&text);
                ensure!(self.reply.len() <= MAX_REPLY_BYTES, "the reply is over the limit of 16 MB");
                agent.show(&text);
            }
            Emitted::Thinking { text } => agent.display.locked().thinking(text),
            Emitted::Call(ToolCall { id, name, arguments }) => {
                self.end_reply();
                let arguments =
                    if arguments.is_object() { agent.host.secrets.mask_value(&arguments) } else { json!({}) };
                let call = ToolCall { id: unique(&id, self.prompt), name, arguments };
                dispatch::announce_call(agent, &call);
                self.open.push(call);
            }
            Emitted::Result { id, ok, output } => {
                let place = self.open.iter().position(|call| call.id == unique(&id, self.prompt));
                let call = self.open.remove(place.with_context(|| format!("{provider}: a result for no call, {id}"))?);
                self.close(call, ok, &output);
            }
            Emitted::Usage { input_tokens, output_tokens } => {
                agent.conversation.locked().tokens = input_tokens.saturating_add(output_tokens);
                let window = self.model.window;
                agent.host.events.send(Event::Usage { input_tokens, output_tokens, window, tokens_per_second: None });
            }
            Emitted::State { state } => {
                ensure!(state.to_string().len() <= MAX_STATE_BYTES, "{provider}: the state is over the limit of 64 KB");
                agent.record(Record::Backend { provider, prompt: self.prompt, state });
            }
        }
        Ok(())
    }

    pub fn end_reply(&mut self) {
        self.agent.display.locked().end();
        let reply = std::mem::take(&mut self.reply);
        if !reply.trim().is_empty() {
            self.agent.add(Message::new(Role::Assistant, reply.trim()));
        }
    }

    pub fn finish(mut self) {
        for call in std::mem::take(&mut self.open) {
            self.close(call, false, INTERRUPTED);
        }
        self.end_reply();
    }

    fn close(&self, call: ToolCall, ok: bool, output: &str) {
        let output = dispatch::for_the_log(self.agent, output);
        self.agent.add(Message { calls: vec![call.clone()], ..Message::new(Role::Assistant, "") });
        self.agent.add(Message::result(&call, ok, if output.is_empty() { "(empty)" } else { &output }));
        dispatch::announce_result(self.agent, &call, ok, output);
    }
}
