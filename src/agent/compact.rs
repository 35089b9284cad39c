//! Making room in the window: old results go first, then a summary replaces all but the latest step.
//!
//! This is the only place that rewrites what was sent before, so it frees a lot at once.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::budget::{head_and_tail, message_bytes};
use super::model::{Piece, Request};
use super::prompt::Preamble;
use super::{Agent, FailureKind, Model};
use crate::script::Kind;
use crate::store::{Message, Record, Role};
use crate::sync::Locked;

/// A shorter result costs about as much as the note that would replace it.
const WORTH_DROPPING: usize = 200;
/// Of those that began and steered the latest turn.
const MAX_PROMPTS_KEPT: usize = 5;

impl Agent {
    /// The next request, after compacting if it wouldn't fit.
    pub(super) async fn fitting_request(
        &self,
        model: &Model,
        preamble: &Preamble,
        cancel: &CancellationToken,
    ) -> Result<Request> {
        let (request, room) = (self.request(preamble), model.prompt_room());
        if model.meter.tokens(&request) <= room {
            return Ok(request);
        }
        let size = |window: &[Arc<Message>]| {
            model.meter.tokens(&self.write_request(preamble.protocol, &preamble.system, &preamble.tools, window))
        };
        let too_long = |tokens| {
            format!(
                "the prompt and the tools take about {tokens} tokens, and {} has room for {room}. Send less, use a \
                 smaller --preset, or raise `window` under [profiles.default] in config.toml",
                model.name
            )
        };
        let window = self.conversation.locked().window.clone();
        let least = size(&[self.after_summary("")]);
        ensure!(
            least <= room && window.len() > 1,
            too_long(least.max(size(&window[window.len().saturating_sub(1)..])))
        );
        let mut messages = without_old_results(&window);
        if size(&messages) <= least + (room - least) * 2 / 3 {
            self.host.events.notice("The window was full, so old tool results were dropped from it.");
        } else {
            let (older, latest) = window.split_at(latest_step(&window));
            let keep = if size(latest) <= size(&[]) + (room - least) * 2 / 3 { latest } else { &[] };
            let summary = self
                .summarise(model, if keep.is_empty() { &window } else { older }, (room - least) / 4, cancel)
                .await?;
            // The latest step may be the user's request itself, which needs no repeating.
            let head = match keep.first().is_some_and(|message| message.prompt.is_some()) {
                true => Arc::new(Message::new(Role::User, self.standing(&summary))),
                false => self.after_summary(&summary),
            };
            messages = [&[head], keep].concat();
            ensure!(size(&messages) <= room, too_long(size(&messages)));
            self.host.events.notice("The window was full, so the earlier conversation was summarised.");
        }
        self.replace_window(messages);
        Ok(self.request(preamble))
    }

    /// Summarises the whole conversation, because the user asked for it.
    pub(super) async fn compact(&self, cancel: &CancellationToken) -> Result<()> {
        let (model, window) = (self.model(cancel).await?, self.conversation.locked().window.clone());
        ensure!(window.len() > 1, "there is nothing to compact yet");
        let summary = self.summarise(&model, &window, model.window / 8, cancel).await?;
        self.replace_window(vec![self.after_summary(&summary), Arc::new(Message::new(Role::Assistant, "Understood."))]);
        Ok(())
    }

    fn replace_window(&self, messages: Vec<Arc<Message>>) {
        self.record(Record::Compaction { messages });
        self.host.workspace.forget_seen();
    }

    /// The summary, with the goal and the plan, which no summary is trusted to keep.
    fn standing(&self, summary: &str) -> String {
        let conversation = self.conversation.locked();
        let mut text = format!("A summary of our conversation so far:\n{summary}\n");
        text.extend(conversation.goal.iter().map(|goal| format!("\nThe goal: {goal}\n")));
        if conversation.plan.iter().any(|step| !step.done) {
            text.push_str("\nThe approved plan:\n");
            for (step, number) in conversation.plan.iter().zip(1..) {
                text.push_str(&format!("{number}. {}{}\n", step.text, if step.done { " (done)" } else { "" }));
            }
        }
        text
    }

    fn after_summary(&self, summary: &str) -> Arc<Message> {
        let mut text = self.standing(summary);
        let conversation = self.conversation.locked();
        let prompts = conversation.latest_request();
        let request = prompts[prompts.len().saturating_sub(MAX_PROMPTS_KEPT)..].join("\n");
        text.push_str(&format!("\nMy latest request, word for word:\n{request}"));
        Arc::new(Message::new(Role::User, text))
    }

    async fn summarise(
        &self,
        model: &Model,
        messages: &[Arc<Message>],
        tokens: u64,
        cancel: &CancellationToken,
    ) -> Result<String> {
        self.host.events.status("summarising the conversation");
        let (tokens, transcript) =
            (tokens.clamp(32, 1024), messages.iter().map(|message| line_for(message)).collect::<String>());
        let mut room = model.meter.bytes_in(model.prompt_room() * 3 / 4);
        loop {
            let cut = head_and_tail(&transcript, room, |_, _| "…".into());
            let context = json!({ "transcript": cut.as_ref().unwrap_or(&transcript) });
            let messages =
                vec![Message::new(Role::User, self.render(Kind::Prompt, "summary", &context, cancel).await?)];
            let request = Request { messages, max_tokens: Some(tokens), think: Some(false), ..Request::default() };
            let mut summary = String::new();
            let read = |piece| {
                match piece {
                    Piece::Text { text } => summary.push_str(&text),
                    Piece::Restart => summary.clear(),
                    _ => {}
                }
                ControlFlow::Continue(())
            };
            match self.chat(model, &request, cancel, read).await {
                Err(error) if FailureKind::of(&error) == FailureKind::Overflow && room > 1000 => room /= 2,
                Err(error) => return Err(error),
                Ok(_) => {
                    let summary = summary.rsplit("</think>").next().unwrap_or_default().trim();
                    return Ok(crate::text::head(summary, model.meter.bytes_in(tokens)).into());
                }
            }
        }
    }
}

/// Where the last message begins that isn't a result, so that calls and results stay paired.
fn latest_step(window: &[Arc<Message>]) -> usize {
    window.iter().rposition(|message| message.role != Role::Tool).unwrap_or(0)
}

fn without_old_results(window: &[Arc<Message>]) -> Vec<Arc<Message>> {
    let (older, latest) = window.split_at(latest_step(window));
    let lighten = |message: &Arc<Message>| match &message.call {
        Some(call) if message_bytes(message) > WORTH_DROPPING => {
            let content = format!("[dropped; read_result(id={:?}) has it]", call.id);
            Arc::new(Message { call: Some(call.clone()), ..Message::new(Role::Tool, content) })
        }
        _ if message.thinking.is_some() || message.replay.is_some() => {
            Arc::new(Message { thinking: None, replay: None, ..(**message).clone() })
        }
        _ => message.clone(),
    };
    older.iter().map(lighten).chain(latest.iter().cloned()).collect()
}

fn line_for(message: &Message) -> String {
    let short = |text: &str, room| head_and_tail(text, room, |_, _| "…".into()).unwrap_or_else(|| text.into());
    let calls: String = message
        .calls
        .iter()
        .map(|call| format!(" [{} {}]", call.name, short(&call.arguments.to_string(), 200)))
        .collect();
    match message.role {
        Role::Tool => format!("Result: {}\n", short(&message.content, 300)),
        Role::Assistant => format!("Assistant: {}{calls}\n", short(&message.content, 1000)),
        Role::User | Role::System => {
            format!("User: {}\n", short(message.prompt.as_ref().unwrap_or(&message.content), 3000))
        }
    }
}
