//! One streamed request to a model, in the form that is the same for every provider.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::body::{self, Written};
use super::client::ProviderClient;
use super::described::Model;
use super::failure::{Failure, FailureKind, Retries};
use super::request::{ChatRequest, LeftOut};
use super::server::ModelServer;
use super::thinking::{Brevity, Thinking};
use super::thoughts::{Piece, ThoughtFilter};
use crate::event::Event;
use crate::lua::Scope;
use crate::store::{Replay, ToolCall};
use crate::sync::Locked;

const MAX_REPLY_BYTES: usize = 16 << 20;
/// A reply whose last so many bytes repeat a short stretch will never end.
const ENDLESS_BYTES: usize = 6000;
const ENDLESS_PERIOD: usize = 600;

#[derive(Default, Serialize)]
pub struct Reply {
    pub text: String,
    pub thinking: String,
    pub calls: Vec<ToolCall>,
    /// The reply hit a limit on its length.
    pub cut: bool,
    /// The reply was stopped for repeating itself.
    pub endless: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
    /// Of the request and the reply together.
    pub tokens: u64,
}

/// What a provider emits.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Emitted {
    Text { text: String },
    Thinking { text: String },
    Call(ToolCall),
    Done(Ending),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ending {
    cut: bool,
    endless: bool,
    input_tokens: u64,
    output_tokens: u64,
    /// Spent writing the reply.
    seconds: f64,
    /// What the provider wants back with this reply, such as signed reasoning.
    replay: Option<Value>,
}

/// A reply as it arrives. Dropping it ends the request.
///
/// The request is repeated after a busy server, a broken stream, a refusal of the history or too long a thought.
pub struct Stream<'a> {
    client: &'a ProviderClient,
    model: &'a Model,
    request: &'a ChatRequest,
    cancel: &'a CancellationToken,
    retries: Retries,
    left_out: LeftOut,
    attempt: Attempt<'a>,
}

/// One call of the provider's `chat`.
struct Attempt<'a> {
    /// `None` once it has returned, with `outcome`.
    call: Option<BoxFuture<'a, Result<Value>>>,
    outcome: Result<()>,
    emitted: mpsc::Receiver<Value>,
    thinking: Thinking,
    prefix: Option<String>,
    thoughts: ThoughtFilter,
    ready: VecDeque<Piece>,
    reply: Reply,
    ending: Option<Ending>,
    bytes: usize,
    count: u64,
    is_over: bool,
}

pub async fn prefill(
    client: &ProviderClient,
    model: &Model,
    request: &ChatRequest,
    cancel: &CancellationToken,
) -> Result<()> {
    let left_out = model.learned.locked().left_out.clone();
    let thinking = Thinking::new(model, request, Brevity::AsAsked).without_room();
    let mut attempt = Attempt::start(client, model, request, thinking, &left_out, cancel)?;
    while attempt.next(false).await?.is_some() {}
    if let Some(ending) = attempt.ending {
        model.meter.correct(request, ending.input_tokens);
    }
    Ok(())
}

impl<'a> Stream<'a> {
    pub(super) fn start(
        client: &'a ProviderClient,
        model: &'a Model,
        request: &'a ChatRequest,
        cancel: &'a CancellationToken,
    ) -> Result<Self> {
        let left_out = model.learned.locked().left_out.clone();
        let thinking = Thinking::new(model, request, Brevity::AsAsked);
        let attempt = Attempt::start(client, model, request, thinking, &left_out, cancel)?;
        Ok(Self { client, model, request, cancel, retries: Retries::default(), left_out, attempt })
    }

    /// `None` at the end of the reply.
    pub async fn next(&mut self) -> Result<Option<Piece>> {
        let brevity = match self.attempt.next(self.request.schema.is_some()).await {
            Ok(Some(piece)) => return Ok(Some(piece)),
            Ok(None) => match self.after_thought() {
                Some(brevity) => brevity,
                None => return Ok(None),
            },
            Err(error) => {
                self.recover(error).await?;
                self.attempt.thinking.brevity.clone()
            }
        };
        let thinking = Thinking::new(self.model, self.request, brevity);
        self.attempt = Attempt::start(self.client, self.model, self.request, thinking, &self.left_out, self.cancel)?;
        Ok(Some(Piece::Restart))
    }

    /// How to ask again, where a thought left no room for the answer.
    fn after_thought(&self) -> Option<Brevity> {
        let Attempt { reply, thinking, thoughts, .. } = &self.attempt;
        if reply.thinking.trim().is_empty() {
            return None;
        }
        thinking.saw_thought(self.model, thoughts.saw_lone_tag);
        let has_answer = !reply.text.trim().is_empty() || !reply.calls.is_empty();
        let thought = match (reply.endless, reply.cut) {
            (true, _) if !has_answer => without_repeats(&reply.thinking),
            (_, true) => &reply.thinking,
            _ => return None,
        };
        let brevity = thinking.after_cut(self.model, self.request, thought, has_answer)?;
        self.client.host.events.send(Event::Retry { reason: "The model thought for too long".into() });
        Some(brevity)
    }

    /// Gives the error back, unless another try may go better.
    async fn recover(&mut self, error: anyhow::Error) -> Result<()> {
        let (model, events) = (self.model, &self.client.host.events);
        let Some(failure) = error.downcast_ref::<Failure>() else { return Err(error) };
        match failure.kind {
            FailureKind::NoTools => model.learned.locked().refused_tools = true,
            FailureKind::Overflow => {
                model.meter.overflowed(self.request, model.window, failure.window, model.sets_window);
            }
            FailureKind::MustThink if self.attempt.thinking.step_up(model) => return Ok(()),
            // Some servers answer 500 to what they can't read.
            kind if kind == FailureKind::Other || (kind == FailureKind::Busy && self.retries.are_spent()) => {
                if self.attempt.count == 0
                    && let Some(part) = body::leave_out_more(&mut self.left_out, model, self.request)
                {
                    events.send(Event::Retry { reason: format!("{failure}. Leaving out {part}") });
                    return Ok(());
                }
            }
            _ => {}
        }
        self.retries.pause(error, events, self.cancel).await
    }

    /// The text of the pieces so far.
    pub fn text(&self) -> &str {
        &self.attempt.reply.text
    }

    /// The reply so far. Called before the end, it stops the model.
    pub fn finish(self) -> Reply {
        let (Attempt { mut reply, ending, count, prefix, .. }, model) = (self.attempt, self.model);
        let mut learned = model.learned.locked();
        (learned.left_out, learned.has_answered) = (self.left_out, true);
        if let Some(ending) = &ending {
            model.meter.correct(self.request, ending.input_tokens);
        }
        // The server's counts never come for a dropped stream.
        let estimate =
            || Ending { input_tokens: model.meter.tokens(self.request), output_tokens: count, ..Ending::default() };
        let Ending { input_tokens, output_tokens, seconds, replay, .. } = ending.unwrap_or_else(estimate);
        let tokens_per_second = (seconds > 0.0).then(|| output_tokens as f64 / seconds);
        let usage = Event::Usage { input_tokens, output_tokens, window: model.window, tokens_per_second };
        self.client.host.events.send(usage);
        if reply.endless {
            reply.text.truncate(without_repeats(&reply.text).len());
        }
        let replay =
            replay.map(|data| Replay { provider: model.provider.clone(), model: model.name.clone(), prefix, data });
        Reply { replay, tokens: input_tokens.saturating_add(output_tokens), ..reply }
    }
}

impl<'a> Attempt<'a> {
    fn start(
        client: &'a ProviderClient,
        model: &'a Model,
        request: &ChatRequest,
        thinking: Thinking,
        left_out: &LeftOut,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let Written { body, prefix } = body::write(&client.host, model, request, &thinking, left_out)?;
        let (emit, emitted) = mpsc::channel(256);
        let scope = Scope { emit: Some(emit), ..Scope::new(cancel) };
        let call = async move {
            let server = ModelServer::find(&client.host, &model.provider)?;
            if model.remote {
                client.host.events.notice_once(server.remote_notice(&model.name));
            }
            client.call(&server, "chat", vec![body], scope).await
        };
        Ok(Self {
            call: Some(call.boxed()),
            outcome: Ok(()),
            emitted,
            thoughts: ThoughtFilter::new(thinking.is_untagged),
            thinking,
            prefix,
            ready: VecDeque::new(),
            reply: Reply::default(),
            ending: None,
            bytes: 0,
            count: 0,
            is_over: false,
        })
    }

    async fn next(&mut self, is_json: bool) -> Result<Option<Piece>> {
        while self.ready.is_empty() && !self.is_over {
            match self.receive().await {
                Some(value) => self.take(value, is_json)?,
                None => {
                    std::mem::replace(&mut self.outcome, Ok(()))?;
                    let message = "the reply broke off".into();
                    ensure!(self.ending.is_some(), Failure { kind: FailureKind::Busy, message, ..Failure::default() });
                    self.end();
                }
            }
        }
        let piece = self.ready.pop_front();
        let (whole, more) = match &piece {
            Some(Piece::Text(more)) => (&mut self.reply.text, more),
            Some(Piece::Thinking(more)) => (&mut self.reply.thinking, more),
            Some(Piece::Retract) => {
                self.reply.text.clear();
                return Ok(piece);
            }
            _ => return Ok(piece),
        };
        whole.push_str(more);
        // Looked at once a kilobyte.
        if whole.len() % 1000 < more.len() && is_endless(whole) {
            (self.reply.endless, self.is_over) = (true, true);
        }
        Ok(piece)
    }

    fn end(&mut self) {
        self.ready.extend(self.thoughts.finish(self.reply.cut));
        self.is_over = true;
    }

    /// `None` once the provider has returned, and all that it emitted was taken.
    async fn receive(&mut self) -> Option<Value> {
        if let Some(call) = &mut self.call {
            tokio::select! {
                Some(value) = self.emitted.recv() => return Some(value),
                returned = call => self.outcome = returned.map(drop),
            }
            self.call = None;
        }
        self.emitted.try_recv().ok()
    }

    fn take(&mut self, value: Value, is_json: bool) -> Result<()> {
        self.bytes += value["text"].as_str().map_or_else(|| value.to_string().len(), |text| text.len().max(1));
        ensure!(self.bytes <= MAX_REPLY_BYTES, "the reply is over the limit of 16 MB");
        self.count += 1;
        match serde_json::from_value(value).context("the provider's emit")? {
            // Under a schema, a model can run on in white space after its last brace.
            Emitted::Text { text } if is_json && text.trim().is_empty() && is_whole_object(&self.reply.text) => {
                self.is_over = true;
            }
            Emitted::Text { text } => self.ready.extend(self.thoughts.push(&text)),
            Emitted::Thinking { text } => {
                // This server keeps the thought apart, so the text is the answer.
                self.thoughts.withholds = false;
                self.ready.push_back(Piece::Thinking(text));
            }
            Emitted::Call(call) => self.reply.calls.push(call),
            Emitted::Done(ending) => {
                (self.reply.cut, self.reply.endless) = (ending.cut, ending.endless);
                self.ending = Some(ending);
            }
        }
        let has_answer = !self.reply.text.is_empty() || !self.reply.calls.is_empty() || self.ending.is_some();
        let is_thinking = !has_answer && self.ready.iter().all(|piece| matches!(piece, Piece::Thinking(_)));
        let thought = self.reply.thinking.len() + self.thoughts.withheld();
        if is_thinking && !self.thoughts.has_closed() && thought > self.thinking.room_bytes {
            self.reply.cut = true;
            self.end();
        }
        Ok(())
    }
}

fn is_whole_object(text: &str) -> bool {
    text.trim_end().ends_with('}') && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn without_repeats(text: &str) -> &str {
    &text[..text.floor_char_boundary(text.len().saturating_sub(ENDLESS_BYTES))]
}

fn is_endless(text: &str) -> bool {
    let Some(tail) = text.as_bytes().last_chunk::<ENDLESS_BYTES>() else { return false };
    (1..=ENDLESS_PERIOD).any(|period| tail[period..] == tail[..ENDLESS_BYTES - period])
}
