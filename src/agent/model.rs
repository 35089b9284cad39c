//! Talking to a model through its Lua provider: what it can do, one streamed request, and retries.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::Agent;
use super::budget::Meter;
use super::profile::Profile;
use crate::event::Event;
use crate::net;
use crate::script::{Endpoint, Kind, Module, Returned, Scope};
use crate::store::{Message, ToolCall};
use crate::sync::Locked;

const RETRIES: u32 = 4;
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: usize = 16 << 20;
/// For a provider that doesn't know, with a profile that doesn't say.
const DEFAULT_WINDOW: u64 = 8192;

/// What a provider's `describe` returns.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default)]
pub struct Facts {
    pub family: String,
    pub parameters: Option<f64>,
    /// The length that the model was trained for.
    pub context: Option<u64>,
    pub tools: bool,
    pub thinking: bool,
    pub remote: bool,
}

impl Default for Facts {
    fn default() -> Self {
        Self { family: String::new(), parameters: None, context: None, tools: true, thinking: false, remote: false }
    }
}

pub struct Model {
    pub provider: String,
    pub name: String,
    pub facts: Facts,
    pub profile: Profile,
    /// One value for every request, since a change makes the server load the model again.
    pub window: u64,
    pub remote: bool,
    pub(super) meter: Arc<Meter>,
    /// The server refused tools, whatever it had promised.
    pub(super) refused_tools: Arc<AtomicBool>,
}

/// A provider's own account of what went wrong.
#[derive(Debug, Deserialize)]
pub struct Failure {
    #[serde(default)]
    pub kind: FailureKind,
    pub message: String,
    /// In seconds.
    retry_after: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Unreachable,
    MissingModel,
    /// Worth another try as it is.
    Busy,
    Overflow,
    NoTools,
    /// The server couldn't parse the model's call.
    BadCall,
    #[default]
    #[serde(other)]
    Other,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl FailureKind {
    pub fn of(error: &anyhow::Error) -> Self {
        error.downcast_ref::<Failure>().map_or(Self::Other, |failure| failure.kind)
    }
}

#[derive(Default, Serialize)]
pub struct Request {
    pub messages: Vec<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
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
}

impl Agent {
    /// The provider's name and the model's.
    pub(super) fn model_name(&self) -> (String, String) {
        let choices = self.choices();
        let provider = choices.provider.unwrap_or_default();
        let default =
            || Some(self.host.registry.get(Kind::Provider, &provider)?.declared["default_model"].as_str()?.into());
        let model = choices.model.or_else(default).unwrap_or_default();
        (provider, model)
    }

    /// The chosen model. The server is asked about it once; its profile is read afresh.
    pub async fn model(&self, cancel: &CancellationToken) -> Result<Arc<Model>> {
        let (provider, name) = self.model_name();
        let module = self.host.registry.find(Kind::Provider, &provider)?;
        ensure!(!name.is_empty(), "the provider {provider} has no default model; name one with --model");
        let known = self.model.locked().clone().filter(|model| model.provider == provider && model.name == name);
        let facts = match &known {
            Some(model) => model.facts.clone(),
            None if module.has_function("describe") => {
                let arguments = vec![name.as_str().into(), json!({ "allow_cloud": self.allows_cloud() })];
                let describe = || self.call_provider(&module, "describe", arguments.clone(), Scope::new(cancel));
                let mut tries = 0;
                let facts = loop {
                    match describe().await {
                        Err(error) => self.pause_to_retry(error, &mut tries, cancel).await?,
                        Ok(facts) => break facts,
                    }
                };
                serde_json::from_value(facts).with_context(|| format!("{}: describe", module.source.path))?
            }
            None => Facts::default(),
        };
        let profile = Profile::of(&self.host, &name, &facts.family, facts.parameters)?;
        let window = profile.window.or(facts.context).unwrap_or(DEFAULT_WINDOW).min(facts.context.unwrap_or(u64::MAX));
        ensure!(window >= 512, "a window of {window} tokens is too small; set `window` to 4096 or more in `profiles`");
        let (meter, refused_tools) =
            known.map(|model| (model.meter.clone(), model.refused_tools.clone())).unwrap_or_default();
        let remote = facts.remote || self.is_remote(&provider);
        let model = Arc::new(Model { provider, name, facts, profile, window, remote, meter, refused_tools });
        *self.model.locked() = Some(model.clone());
        Ok(model)
    }

    /// What the provider has on offer.
    pub async fn models(&self, cancel: &CancellationToken) -> Result<Value> {
        let module = self.host.registry.find(Kind::Provider, &self.model_name().0)?;
        self.call_provider(&module, "models", Vec::new(), Scope::new(cancel)).await
    }

    pub(super) fn is_remote(&self, provider: &str) -> bool {
        let address = self.host.registry.get(Kind::Provider, provider).and_then(|module| self.address(&module).ok());
        address.is_some_and(|address| !net::is_loopback(&address))
    }

    fn allows_cloud(&self) -> bool {
        self.host.config.allow_cloud && !self.host.config.offline
    }

    fn address(&self, provider: &Module) -> Result<Url> {
        let variable = provider.declared["address_variable"].as_str();
        if variable == Some("OLLAMA_HOST") {
            return net::ollama_address(&self.host.env);
        }
        let address = variable.and_then(|name| self.host.env.get(name)).or(provider.declared["address"].as_str());
        let address = address.with_context(|| format!("{} declares no `address`", provider.source.path))?;
        Url::parse(address.trim()).with_context(|| format!("{address:?} is not an address like https://host/v1"))
    }

    async fn call_provider(
        &self,
        provider: &Arc<Module>,
        function: &'static str,
        arguments: Vec<Value>,
        scope: Scope,
    ) -> Result<Value> {
        let endpoint = match self.address(provider) {
            Ok(address) => {
                let is_allowed = !self.host.config.offline || net::is_loopback(&address);
                ensure!(is_allowed, "{address} is not on this machine, and config.toml has `offline = true`");
                Some(Endpoint { address, key: None })
            }
            Err(_) if provider.declared["address"].is_null() && provider.declared["address_variable"].is_null() => None,
            Err(error) => return Err(error),
        };
        match self.host.call(provider, Some(function), arguments, Scope { endpoint, ..scope }).await? {
            Returned { value: Value::Null, reason } if reason.is_object() => {
                Err(serde_json::from_value::<Failure>(reason)?.into())
            }
            returned => returned.into_result(),
        }
    }

    /// Streams one reply to `read`, which may end it early. A busy server or a broken stream is tried again.
    pub(super) async fn chat(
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

    /// Gives the error back if it isn't worth another try.
    async fn pause_to_retry(&self, error: anyhow::Error, tries: &mut u32, cancel: &CancellationToken) -> Result<()> {
        let Some(failure) = error.downcast_ref::<Failure>().filter(|failure| failure.kind == FailureKind::Busy) else {
            return Err(error);
        };
        let asked = failure.retry_after.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let pause = asked.unwrap_or(FIRST_RETRY * (1 << *tries));
        if *tries == RETRIES || pause > LONGEST_RETRY {
            return Err(anyhow!("{error}. Check the server, then go on with --continue"));
        }
        *tries += 1;
        self.host.events.send(Event::Retry { reason: failure.message.clone() });
        cancel.run_until_cancelled(tokio::time::sleep(pause)).await.context("interrupted")
    }

    pub(super) async fn chat_once(
        &self,
        model: &Model,
        request: &Request,
        cancel: &CancellationToken,
        read: &mut impl FnMut(Piece) -> ControlFlow<()>,
    ) -> Result<Ending> {
        let provider = self.host.registry.find(Kind::Provider, &model.provider)?;
        let (mut body, mut options) = (serde_json::to_value(request)?, model.profile.options.clone());
        options.extend(request.options.clone());
        body["model"] = model.name.as_str().into();
        body["window"] = model.window.into();
        body["options"] = options.into();
        body["watched"] = self.host.gate.grants().interactive.into();
        let think = request.think.map_or_else(|| model.profile.think.clone(), Value::from);
        if model.facts.thinking && !think.is_null() {
            body["think"] = think;
        }
        let ((emit, mut pieces), stream) = (mpsc::channel(256), cancel.child_token());
        let scope = Scope { emit: Some(emit), ..Scope::new(&stream) };
        let mut call = std::pin::pin!(self.call_provider(&provider, "chat", vec![body], scope));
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
            match serde_json::from_value(value).with_context(|| format!("{}: emit", provider.source.path))? {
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
        let ending = ending.ok_or(Failure { kind: FailureKind::Busy, message, retry_after: None })?;
        model.meter.correct(request, ending.input_tokens);
        Ok(ending)
    }
}
