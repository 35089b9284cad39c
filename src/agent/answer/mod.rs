//! An answer in JSON that fits the user's schema. Servers differ in what they enforce, so it is always checked here.

mod schema;

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::model::{Piece, Request};
use super::prompt::Preamble;
use super::protocol::Protocol;
use super::{Agent, Model};
use crate::event::Event;
use crate::lenient;
use crate::script::Kind;
use crate::store::{Message, Role};
use crate::sync::Locked;
pub use schema::OutputSchema;

const MAX_TRIES: u32 = 3;

impl Agent {
    /// From now on, a turn ends with JSON that fits, or fails.
    pub fn require_answer(&self, schema: OutputSchema) {
        *self.output_schema.locked() = Some(Arc::new(schema));
    }

    fn output_schema(&self) -> Option<Arc<OutputSchema>> {
        self.output_schema.locked().clone()
    }

    /// The prompt, with what the answer has to be.
    pub(super) async fn with_answer_format(&self, content: String, cancel: &CancellationToken) -> Result<String> {
        let Some(schema) = self.output_schema() else { return Ok(content) };
        let context = json!({ "schema": schema.json });
        Ok(format!("{content}\n\n{}", self.render(Kind::Prompt, "answer", &context, cancel).await?))
    }

    /// The schema for a request of the loop, where that leaves the model free to call tools and to write a plan.
    pub(super) fn schema_beside_tools(&self, model: &Model, protocol: Protocol) -> Option<Value> {
        let is_free = model.facts.schema_with_tools && protocol == Protocol::Native && !self.host.gate.planning();
        self.output_schema().filter(|_| is_free).map(|schema| schema.json.clone())
    }

    /// After the work: asks for the answer again, without tools and under the schema, unless it fits already.
    pub(super) async fn shape_answer(&self, cancel: &CancellationToken) -> Result<()> {
        let Some(schema) = self.output_schema() else { return Ok(()) };
        let mut text = self.answer();
        if serde_json::from_str(&text).is_ok_and(|answer| schema.check(&answer).is_ok()) {
            return Ok(());
        }
        self.host.events.send(Event::Retry { reason: "The answer is not yet JSON that fits the schema".into() });
        let mut tries = 0;
        loop {
            let problem = match json_in(&text).and_then(|answer| schema.check(&answer).map(|()| answer)) {
                Ok(answer) => {
                    self.say(&answer.to_string());
                    return Ok(());
                }
                Err(problem) => problem,
            };
            if tries == MAX_TRIES {
                bail!("the model gave no answer that fits the schema in {MAX_TRIES} more tries: {problem}");
            } else if tries > 0 && !text.trim().is_empty() {
                self.add(Message::new(Role::Assistant, text));
            }
            tries += 1;
            let context = json!({ "schema": schema.json, "problem": problem.to_string() });
            self.add(Message::new(Role::User, self.render(Kind::Prompt, "answer", &context, cancel).await?));
            text = self.ask_under(&schema, cancel).await?;
        }
    }

    async fn ask_under(&self, schema: &OutputSchema, cancel: &CancellationToken) -> Result<String> {
        let (model, mut text) = (self.model(cancel).await?, String::new());
        // Written as fences, the earlier calls and results are plain text, which every model can be sent.
        let system = "You answer with JSON alone.".into();
        let preamble = Preamble { protocol: Protocol::Fence, system, tools: Vec::new(), open: false };
        let request = Request {
            schema: Some(schema.json.clone()),
            // Under a grammar, a weak model can go on for ever.
            max_tokens: Some(model.window - model.prompt_room()),
            ..self.fitting_request(&model, &preamble, cancel).await?
        };
        let read = |piece| {
            match piece {
                Piece::Text { text: more } => text.push_str(&more),
                Piece::Thinking { text } => self.host.events.send(Event::Thinking { text }),
                Piece::Restart => text.clear(),
                _ => {}
            }
            ControlFlow::Continue(())
        };
        let ending = self.chat(&model, &request, cancel, read).await?;
        Ok(if ending.cut { String::new() } else { text.rsplit("</think>").next().unwrap_or_default().into() })
    }
}

/// The JSON that a reply is, with or without a fence around it.
fn json_in(text: &str) -> Result<Value> {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    let text = fenced.unwrap_or(text).trim();
    let repaired = || lenient::parse(text).filter(|_| text.starts_with(['{', '[']) && text.ends_with(['}', ']']));
    serde_json::from_str(text).or_else(|_| repaired().context("it is not JSON"))
}
