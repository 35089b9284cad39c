//! Models: where they are served, what they can do, how large their window is, and one streamed request.
//!
//! Nothing here knows of a conversation, or chooses what to send.

mod failure;
mod key;
mod meter;
mod profile;
mod request;
mod server;
mod stream;
mod thinking;
mod thoughts;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::lua::{Host, Scope, call_module};
use crate::store::{Message, Replay};
use crate::sync::Locked;
pub use failure::{Failure, FailureKind};
use key::Keys;
use meter::Meter;
pub use meter::message_bytes;
use profile::Profile;
pub use request::ChatRequest;
use request::LeftOut;
pub use server::{ModelServer, provider_module};
pub use stream::{Piece, Reply};

/// For a provider that doesn't know, with a profile that doesn't say.
const DEFAULT_WINDOW: u64 = 8192;
pub const MIN_WINDOW: u64 = 512;
pub const MAX_WINDOW: u64 = 1 << 24;
const MAX_RESULT_BYTES: usize = 128_000;

/// What a provider's `describe` returns.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default)]
pub struct Facts {
    pub family: String,
    pub parameters: Option<f64>,
    /// The longest window that the model can have.
    pub context: Option<u64>,
    /// The window that suits the model on its server.
    pub window: Option<u64>,
    pub tools: bool,
    /// The model takes a setting for thinking.
    pub thinking: bool,
    /// For a model that must think: the least that it takes, which is `true` or a level.
    pub least_thinking: Option<Value>,
    pub images: bool,
    /// The server can hold a reply to any schema, which the constrained protocol needs.
    pub grammar: bool,
    /// A reply can be started for the model.
    pub opening: bool,
    /// A schema binds only the answer, and tools can still be called.
    pub schema_with_tools: bool,
    /// The server refuses a replay once anything before it has changed.
    pub binds_replay: bool,
    pub remote: bool,
    /// These facts are guesses, and the server is asked again after a reply.
    pub provisional: bool,
    /// The provider's own, which it gets back with each request.
    #[serde(skip_serializing)]
    pub notes: Map<String, Value>,
}

impl Default for Facts {
    fn default() -> Self {
        Self {
            family: String::new(),
            parameters: None,
            context: None,
            window: None,
            tools: true,
            thinking: false,
            least_thinking: None,
            images: false,
            grammar: true,
            opening: false,
            schema_with_tools: false,
            binds_replay: false,
            remote: false,
            provisional: false,
            notes: Map::new(),
        }
    }
}

/// Which model is wanted, and what the user set over its profile.
pub struct Selection {
    /// The name of a provider, or of an endpoint.
    pub provider: String,
    pub name: String,
    pub window: Option<u64>,
    pub think: Option<Value>,
}

pub struct Model {
    pub provider: String,
    pub name: String,
    pub facts: Facts,
    pub profile: Profile,
    /// One value for every request, since a change makes the server load the model again.
    pub window: u64,
    pub remote: bool,
    pub meter: Arc<Meter>,
    /// The server gives the model the window that it is asked for.
    sets_window: bool,
    learned: Arc<Mutex<Learned>>,
}

/// What a model's replies and its server's refusals have shown, whatever was promised.
#[derive(Default)]
struct Learned {
    refused_tools: bool,
    /// Thinking can't be turned off.
    refused_off: bool,
    thinks_unasked: bool,
    /// Whether a thought came with no opening tag: with thinking on, and with it off.
    untagged: [bool; 2],
    left_out: LeftOut,
    /// Since the server was last asked about the model.
    has_answered: bool,
}

impl Model {
    /// The tokens that a request may take. The rest is for the reply.
    pub fn prompt_room(&self) -> u64 {
        self.window - (self.window / 4).min(8192)
    }

    /// The bytes that one tool result may take: about a third of the window.
    pub fn result_room(&self) -> usize {
        (self.window as usize).min(MAX_RESULT_BYTES)
    }

    fn own_replay<'a>(&self, message: &'a Message) -> Option<&'a Replay> {
        message.replay.as_ref().filter(|replay| replay.provider == self.provider && replay.model == self.name)
    }

    /// The name of the tool protocol: the user's choice, else the profile's, else what the server can do.
    pub fn protocol(&self, chosen: Option<&str>) -> Result<&'static str> {
        let takes_tools = self.facts.tools && !self.learned.locked().refused_tools;
        Ok(match chosen.or(self.profile.protocol.as_deref()) {
            Some("fence") => "fence",
            Some("constrained") if self.facts.grammar => "constrained",
            Some("constrained") => bail!("{} has no constrained calls; use --tool-protocol native", self.provider),
            Some("native" | "auto") | None if takes_tools || chosen.is_some() => "native",
            Some("native" | "auto") | None => "fence",
            Some(other) => bail!("{other:?} is no tool protocol; use auto, native, fence or constrained"),
        })
    }
}

/// The models that were asked for, and their servers' keys. A conversation shares them with its sub-agents.
pub struct Models {
    host: Arc<Host>,
    pub keys: Keys,
    /// By provider and name.
    known: Mutex<BTreeMap<(String, String), Arc<Model>>>,
}

impl Models {
    pub fn new(host: Arc<Host>) -> Self {
        Self { keys: Keys::new(host.clone()), host, known: Mutex::default() }
    }

    /// The model as `get` last gave it. This makes no request.
    pub fn known(&self, Selection { provider, name, .. }: &Selection) -> Option<Arc<Model>> {
        self.known.locked().get(&(provider.clone(), name.clone())).cloned()
    }

    /// The server is asked about a model once. Its profile is read afresh.
    pub async fn get(&self, selection: Selection, cancel: &CancellationToken) -> Result<Arc<Model>> {
        let known = self.known(&selection);
        let Selection { provider, name, window, think } = selection;
        let server = ModelServer::find(&self.host, &provider)?;
        ensure!(
            !name.is_empty(),
            "{provider} has no default model; name one with --model. `space models list --provider {provider}` shows them"
        );
        let is_outdated =
            |model: &Model| model.facts.provisional && std::mem::take(&mut model.learned.locked().has_answered);
        let facts = match &known {
            Some(model) if !is_outdated(model) => model.facts.clone(),
            _ => self.describe(&server, &name, cancel).await?,
        };
        let remote = facts.remote || server.is_remote();
        ensure!(!(remote && self.host.config.offline), "{name} is remote, and config.toml has `offline = true`");
        let sets_window = server.module.declared["sets_window"] == true;
        let mut profile = Profile::of(&self.host, &name, &facts, sets_window)?;
        if let Some(think) = think {
            profile.think = think;
        }
        let (meter, learned) = known.map(|model| (model.meter.clone(), model.learned.clone())).unwrap_or_default();
        let wanted = window.or(server.settings.window).or(profile.window).or(facts.window).or(facts.context);
        // Any other provider's figure may be a guess, and the user knows better.
        let limit = facts.context.filter(|_| sets_window).unwrap_or(u64::MAX);
        let window = wanted.unwrap_or(DEFAULT_WINDOW).min(limit).min(meter.longest_window());
        ensure!(window >= MIN_WINDOW, "a window of {window} tokens is too small; set `window` to 4096 or more");
        let key = (provider.clone(), name.clone());
        let model = Arc::new(Model { provider, name, facts, profile, window, remote, meter, sets_window, learned });
        self.known.locked().insert(key, model.clone());
        Ok(model)
    }

    /// What a provider has on offer.
    pub async fn list(&self, provider: &str, cancel: &CancellationToken) -> Result<Value> {
        self.call(&ModelServer::find(&self.host, provider)?, "models", Vec::new(), Scope::new(cancel)).await
    }

    async fn describe(&self, server: &ModelServer, name: &str, cancel: &CancellationToken) -> Result<Facts> {
        if !server.module.has_function("describe") {
            return Ok(Facts::default());
        }
        let config = &self.host.config;
        let mut context = json!({ "allow_cloud": config.allow_cloud && !config.offline });
        if let Some(bytes) = machine_memory().filter(|_| !server.is_remote()) {
            context["memory"] = bytes.into();
        }
        let mut retries = failure::Retries::default();
        let facts = loop {
            match self.call(server, "describe", vec![name.into(), context.clone()], Scope::new(cancel)).await {
                Err(error) => retries.pause(error, &self.host.events, cancel).await?,
                Ok(facts) => break facts,
            }
        };
        serde_json::from_value(facts).with_context(|| format!("{}: describe", server.module.source.path))
    }

    /// Calls a function of a server's provider, with the server's address and key.
    async fn call(
        &self,
        server: &ModelServer,
        function: &'static str,
        arguments: Vec<Value>,
        mut scope: Scope,
    ) -> Result<Value> {
        if let Some(address) = server.address.clone() {
            server.require_allowed(&self.host.config)?;
            let key = self.keys.header(server, &scope.cancel).await?;
            scope.endpoint = Some(crate::lua::Endpoint { address, key });
        }
        let returned = call_module(&self.host, &server.module, Some(function), arguments, scope).await?;
        if returned.value.is_null() && returned.reason.is_object() {
            return Err(self.keys.with_advice(server, serde_json::from_value(returned.reason)?).into());
        }
        returned.into_result()
    }
}

/// In bytes.
pub fn machine_memory() -> Option<u64> {
    #[cfg(unix)]
    {
        // SAFETY: `sysconf` only reads a value of the system's.
        let read = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
        read(libc::_SC_PHYS_PAGES)?.checked_mul(read(libc::_SC_PAGESIZE)?)
    }
    #[cfg(not(unix))]
    None
}
