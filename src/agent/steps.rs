//! The loop: stream a reply, run its calls, send the results back, until the model is done.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use tokio_util::sync::CancellationToken;

use super::calls::{Reply, ReplyReader, Slip};
use super::guard::Guard;
use super::model::{Piece, Request};
use super::prompt::Preamble;
use super::{Agent, DEFAULT_MAX_STEPS, Failure, FailureKind, Model};
use crate::event::{Event, Reason};
use crate::store::{Message, Role};
use crate::sync::Locked;

const MAX_OVERFLOWS: u32 = 4;

impl Agent {
    pub(super) fn new_guard(&self) -> Guard {
        Guard::new(self.choices().max_steps.unwrap_or(DEFAULT_MAX_STEPS))
    }

    pub(super) async fn work(self: &Arc<Self>, guard: &mut Guard, cancel: &CancellationToken) -> Result<Reason> {
        loop {
            if let Some(why) = guard.next_step() {
                self.host.events.notice(why);
                return Ok(Reason::Limit);
            }
            for text in self.take_steering() {
                self.add(Message { prompt: Some(text.clone()), ..Message::new(Role::User, text) });
            }
            let (reply, preamble) = self.next_reply(cancel).await?;
            let Reply { text, thinking, calls, slip, replay } = reply;
            let said = Message { thinking, replay, ..Message::new(Role::Assistant, text.as_str()) };
            if let Some(slip) = slip {
                self.correct(slip, said, &preamble, guard);
            } else if !calls.is_empty() {
                self.host.refresh().await;
                let calls = self.tidy(calls);
                self.add(Message { calls: calls.clone(), ..said });
                for call in &calls {
                    // A failure is the model's to read, not the turn's.
                    let _ = self.answer_call(call, Some((&preamble, &mut *guard)), self.scope(cancel)).await;
                    ensure!(!cancel.is_cancelled(), "interrupted");
                }
            } else {
                self.add(said);
                let changed_before = Vec::from_iter(self.conversation.locked().changed_paths.iter().cloned());
                match guard.doubt(&text, &changed_before).filter(|_| !self.host.gate.planning()) {
                    Some(reminder) => {
                        self.host
                            .events
                            .send(Event::Retry { reason: "The model claimed a change that it didn't make".into() });
                        self.add(Message::new(Role::User, reminder));
                    }
                    None if self.steering.locked().is_empty() => return Ok(Reason::Done),
                    None => {}
                }
            }
        }
    }

    /// Tells the model what to send instead.
    fn correct(&self, slip: Slip, said: Message, preamble: &Preamble, guard: &mut Guard) {
        guard.slipped();
        if !said.content.is_empty() {
            self.add(said);
        }
        match slip {
            // The text so far is good, and the rest follows it.
            Slip::CutAnswer => self.host.events.notice(slip.summary()),
            _ => self.host.events.send(Event::Retry { reason: slip.summary().into() }),
        }
        let tools: Vec<_> = preamble.tools.iter().map(|tool| tool.name.as_str()).collect();
        self.add(Message::new(Role::User, slip.advice(preamble.protocol, &tools)));
    }

    /// Asks again where the request was at fault: it was too long, or the server takes no tools.
    async fn next_reply(self: &Arc<Self>, cancel: &CancellationToken) -> Result<(Reply, Preamble)> {
        let mut overflows = 0;
        loop {
            self.host.refresh().await;
            let model = self.model(cancel).await?;
            let preamble = self.preamble(&model, cancel).await?;
            let added = self.before_request(&model, &self.scope(cancel), || self.request(&preamble).messages).await?;
            added.into_iter().for_each(|message| self.add(message));
            let mut request = self.fitting_request(&model, &preamble, cancel).await?;
            request.schema = request.schema.or_else(|| self.schema_beside_tools(&model, preamble.protocol));
            let error = match self.read_reply(&model, &request, &preamble, cancel).await {
                Ok(reply) => return Ok((reply, preamble)),
                Err(error) => error,
            };
            match FailureKind::of(&error) {
                FailureKind::Overflow if overflows < MAX_OVERFLOWS => {
                    overflows += 1;
                    model.overflowed(&request, error.downcast_ref().and_then(|it: &Failure| it.window));
                }
                FailureKind::NoTools if self.protocol(&model)? != preamble.protocol => {
                    self.host
                        .events
                        .notice(format!("{} takes no native tool calls, so it gets the fence protocol.", model.name));
                }
                FailureKind::NoTools => bail!("{error}; use --tool-protocol fence"),
                FailureKind::BadCall => return Ok((Reply::slipped(Slip::Unparsed(error.to_string())), preamble)),
                _ => return Err(error),
            }
        }
    }

    async fn read_reply(
        &self,
        model: &Model,
        request: &Request,
        preamble: &Preamble,
        cancel: &CancellationToken,
    ) -> Result<Reply> {
        let start = || (ReplyReader::new(preamble.protocol), self.display());
        let (mut reader, mut display) = start();
        let read = |piece| {
            match piece {
                Piece::Text { text } => display.show(reader.text(&text)),
                Piece::Thinking { text } => display.show(reader.thinking(text)),
                Piece::Call(call) => reader.call(call),
                Piece::Restart | Piece::Done(_) => (reader, display) = start(),
            }
            if reader.is_endless() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let ending = self.chat(model, request, cancel, read).await.inspect_err(|_| {
            // The user read this much, and may refer to it.
            if cancel.is_cancelled() && !reader.shown().is_empty() {
                self.add(Message::new(Role::Assistant, format!("{} [interrupted]", reader.shown())));
            }
        })?;
        let window = self.conversation.locked().window.clone();
        // What the user typed is theirs to have run; what came from a file or a tool is not.
        let is_quoted = |call: &str| {
            let mut outside = window.iter().filter(|message| message.role == Role::Tool || message.prompt.is_some());
            outside.any(|message| {
                message.content.contains(call) && !message.prompt.as_ref().is_some_and(|typed| typed.contains(call))
            })
        };
        let (reply, rest) = reader.finish(ending.cut, &|name| self.host.tool_like(name), &is_quoted);
        display.finish(rest);
        let replay = ending.replay.filter(|_| reply.slip.is_none()).map(|data| model.replay(data));
        Ok(Reply { replay, ..reply })
    }
}
