//! One streamed request to a model, in the form that is the same for every provider.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Failure, FailureKind, Model};
use crate::agent::Agent;
use crate::event::Event;
use crate::script::Scope;
use crate::store::{Message, Replay, ToolCall};
use crate::sync::Locked;

const MAX_REPLY_BYTES: usize = 16 << 20;

#[derive(Default, Serialize)]
pub struct Request {
    pub messages: Vec<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// How the reply should start. A provider may ignore it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening: Option<String>,
    /// These override the profile's.
    #[serde(skip)]
    pub options: Map<String, Value>,
    #[serde(skip)]
    pub think: Option<bool>,
}

/// What a provider emits.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Piece {
    Text {
        text: String,
    },
    Thinking {
        text: String,
    },
    Call(ToolCall),
    Done(Ending),
    /// From the host: what came before is void.
    #[serde(skip)]
    Restart,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Ending {
    /// The reply hit a limit on its length.
    pub cut: bool,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Spent writing the reply.
    pub seconds: f64,
    /// What the provider wants back with this reply, such as signed reasoning.
    pub replay: Option<Value>,
}

impl Agent {
    /// Streams one reply to `read`, which may end it early. A busy server or a broken stream is tried again.
    pub(in crate::agent) async fn chat(
        &self,
        model: &Model,
        request: &Request,
        cancel: &CancellationToken,
        mut read: impl FnMut(Piece) -> ControlFlow<()>,
    ) -> Result<Ending> {
        let mut tries = 0;
        loop {
            match self.chat_once(model, request, cancel, &mut read).await {
                Err(error) => {
                    model.refused_tools.fetch_or(FailureKind::of(&error) == FailureKind::NoTools, Relaxed);
                    self.pause_to_retry(error, &mut tries, cancel).await?;
                    let _ = read(Piece::Restart);
                }
                Ok(ending) => {
                    let Ending { input_tokens, output_tokens, seconds, .. } = ending;
                    let tokens_per_second = (seconds > 0.0).then(|| output_tokens as f64 / seconds);
                    self.conversation.locked().tokens = input_tokens.saturating_add(output_tokens);
                    self.host.events.send(Event::Usage {
                        input_tokens,
                        output_tokens,
                        window: model.window,
                        tokens_per_second,
                    });
                    return Ok(ending);
                }
            }
        }
    }

    pub(in crate::agent) async fn chat_once(
        &self,
        model: &Model,
        request: &Request,
        cancel: &CancellationToken,
        read: &mut impl FnMut(Piece) -> ControlFlow<()>,
    ) -> Result<Ending> {
        let (server, body) = (self.server(&model.provider)?, self.neutral_request(model, request)?);
        if model.remote {
            self.tell_once(server.remote_notice(&model.name));
        }
        let ((emit, mut pieces), stream) = (mpsc::channel(256), cancel.child_token());
        let scope = Scope { emit: Some(emit), ..Scope::new(&stream) };
        let mut call = std::pin::pin!(self.call_provider(&server, "chat", vec![body], scope));
        let (mut ending, mut outcome, mut bytes, mut count) = (None, None, 0, 0);
        loop {
            let value = match &outcome {
                Some(_) => pieces.try_recv().ok(),
                None => tokio::select! {
                    Some(value) = pieces.recv() => Some(value),
                    ended = &mut call => {
                        outcome = Some(ended);
                        continue;
                    }
                },
            };
            let Some(value) = value else { break };
            bytes += value["text"].as_str().map_or_else(|| value.to_string().len(), |text| text.len().max(1));
            ensure!(bytes <= MAX_REPLY_BYTES, "the reply is over the limit of 16 MB");
            count += 1;
            match serde_json::from_value(value).with_context(|| format!("{}: emit", server.module.source.path))? {
                Piece::Done(done) => ending = Some(done),
                piece => {
                    if read(piece).is_break() {
                        // The server's counts never come for a dropped stream.
                        let input_tokens = model.meter.tokens(request);
                        return Ok(Ending { input_tokens, output_tokens: count, ..Ending::default() });
                    }
                }
            }
        }
        outcome.transpose()?;
        let message = "the reply broke off".into();
        let ending = ending.ok_or(Failure { kind: FailureKind::Busy, message, ..Failure::default() })?;
        model.meter.correct(request, ending.input_tokens);
        Ok(ending)
    }

    /// The request as this model's provider gets it.
    fn neutral_request(&self, model: &Model, request: &Request) -> Result<Value> {
        let (mut body, mut options) = (serde_json::to_value(request)?, model.profile.options.clone());
        options.extend(request.options.clone());
        body["messages"] =
            request.messages.iter().map(|message| self.for_model(model, message)).collect::<Result<_>>()?;
        body["model"] = model.name.as_str().into();
        body["window"] = model.window.into();
        body["options"] = options.into();
        body["watched"] = self.host.gate.grants().interactive.into();
        let think = request.think.map_or_else(|| model.profile.think.clone(), Value::from);
        if model.facts.thinking && !think.is_null() {
            body["think"] = think;
        }
        Ok(body)
    }

    /// A message without what another model left in it for itself, and without what this one can't see.
    fn for_model(&self, model: &Model, message: &Message) -> Result<Value> {
        let mut message = message.clone();
        let own =
            message.replay.take().filter(|replay| replay.provider == model.provider && replay.model == model.name);
        if !model.facts.images && !std::mem::take(&mut message.images).is_empty() {
            self.tell_once(format!("{} can't see images, so the earlier ones are left out.", model.name));
            message.content.push_str("\n[An image is left out here.]");
        }
        let mut written = serde_json::to_value(message)?;
        if let Some(replay) = own {
            written["replay"] = replay.data;
        }
        Ok(written)
    }
}

impl Model {
    /// Marks what a reply's provider wants back as meant for this model alone.
    pub(in crate::agent) fn replay(&self, data: Value) -> Replay {
        Replay { provider: self.provider.clone(), model: self.name.clone(), data }
    }
}
