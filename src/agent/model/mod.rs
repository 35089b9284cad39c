//! The chosen model: what its provider says that it can do, and how large its window is.

mod chat;
mod failure;
mod key;
mod server;
mod warm;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Agent;
use super::budget::Meter;
use super::profile::Profile;
use crate::script::Scope;
use crate::sync::Locked;
pub use chat::{Piece, Request};
pub use failure::{Failure, FailureKind};
pub use key::Keys;
use server::Server;

/// For a provider that doesn't know, with a profile that doesn't say.
const DEFAULT_WINDOW: u64 = 8192;
pub const MIN_WINDOW: u64 = 512;

/// What a provider's `describe` returns.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default)]
pub struct Facts {
    pub family: String,
    pub parameters: Option<f64>,
    /// The longest window that the model can have.
    pub context: Option<u64>,
    pub tools: bool,
    pub thinking: bool,
    pub images: bool,
    /// The server can hold a reply to any schema, which the constrained protocol needs.
    pub grammar: bool,
    /// A schema binds only the answer, and tools can still be called.
    pub schema_with_tools: bool,
    pub remote: bool,
}

impl Default for Facts {
    fn default() -> Self {
        let (family, parameters, context, thinking, images, schema_with_tools, remote) = Default::default();
        Self { family, parameters, context, tools: true, thinking, images, grammar: true, schema_with_tools, remote }
    }
}

pub struct Model {
    /// As the user chose it: the name of a provider, or of an endpoint.
    pub provider: String,
    pub name: String,
    pub facts: Facts,
    pub profile: Profile,
    /// One value for every request, since a change makes the server load the model again.
    pub window: u64,
    pub remote: bool,
    /// The server gives the model the window that it is asked for.
    pub(super) sets_window: bool,
    pub(super) meter: Arc<Meter>,
    /// The server refused tools, whatever it had promised.
    pub(super) refused_tools: Arc<AtomicBool>,
}

impl Agent {
    /// The provider's name and the model's.
    pub(super) fn model_name(&self) -> (String, String) {
        let choices = self.choices();
        let provider = choices.provider.unwrap_or_default();
        let model = choices.model.or_else(|| self.default_model(&provider)).unwrap_or_default();
        (provider, model)
    }

    /// The chosen model. The server is asked about it once; its profile is read afresh.
    pub async fn model(&self, cancel: &CancellationToken) -> Result<Arc<Model>> {
        let (provider, name) = self.model_name();
        let server = self.server(&provider)?;
        ensure!(
            !name.is_empty(),
            "{provider} has no default model; name one with --model. `space models list --provider {provider}` shows them"
        );
        let known = self.model.locked().clone().filter(|model| model.provider == provider && model.name == name);
        let facts = match &known {
            Some(model) => model.facts.clone(),
            None => tokio::join!(self.describe(&server, &name, cancel), self.load_modules_ahead()).0?,
        };
        let remote = facts.remote || server.is_remote();
        ensure!(!(remote && self.host.config.offline), "{name} is remote, and config.toml has `offline = true`");
        let sets_window = server.module.declared["sets_window"] == true;
        let profile = Profile::of(&self.host, &name, &facts, sets_window)?;
        let (meter, refused_tools) =
            known.map(|model| (model.meter.clone(), model.refused_tools.clone())).unwrap_or_default();
        let wanted = server.settings.window.or(profile.window).or(facts.context).unwrap_or(DEFAULT_WINDOW);
        // Any other provider's figure may be a guess, and the user knows better.
        let limit = facts.context.filter(|_| sets_window).unwrap_or(u64::MAX);
        let window = wanted.min(limit).min(meter.longest_window.load(Relaxed));
        ensure!(window >= MIN_WINDOW, "a window of {window} tokens is too small; set `window` to 4096 or more");
        let model =
            Arc::new(Model { provider, name, facts, profile, window, remote, sets_window, meter, refused_tools });
        *self.model.locked() = Some(model.clone());
        Ok(model)
    }

    async fn describe(&self, server: &Server, name: &str, cancel: &CancellationToken) -> Result<Facts> {
        if !server.module.has_function("describe") {
            return Ok(Facts::default());
        }
        let (config, mut tries) = (&self.host.config, 0);
        let arguments = vec![name.into(), json!({ "allow_cloud": config.allow_cloud && !config.offline })];
        let facts = loop {
            match self.call_provider(server, "describe", arguments.clone(), Scope::new(cancel)).await {
                Err(error) => self.pause_to_retry(error, &mut tries, cancel).await?,
                Ok(facts) => break facts,
            }
        };
        serde_json::from_value(facts).with_context(|| format!("{}: describe", server.module.source.path))
    }

    /// What the provider has on offer.
    pub async fn models(&self, cancel: &CancellationToken) -> Result<Value> {
        self.call_provider(&self.server(&self.model_name().0)?, "models", Vec::new(), Scope::new(cancel)).await
    }
}
