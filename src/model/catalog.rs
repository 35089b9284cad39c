//! From the name of a provider and of a model to a model that can be asked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::client::ProviderClient;
use super::described::Model;
use super::facts::Facts;
use super::failure::Retries;
use super::meter::MIN_WINDOW;
use super::profile::Profile;
use super::request::ChatRequest;
use super::server::ModelServer;
use super::stream::{self, Stream};
use crate::lua::{Host, Scope};
use crate::sync::Locked;

/// For a provider that doesn't know, with a profile that doesn't say.
const DEFAULT_WINDOW: u64 = 8192;

/// Which model is wanted, and what the user set over its profile.
pub struct Selection {
    /// The name of a provider, or of an endpoint.
    pub provider: String,
    pub name: String,
    pub window: Option<u64>,
    pub think: Option<Value>,
}

/// The models that were asked for, and their servers' keys. A conversation shares them with its sub-agents.
pub struct Models {
    client: ProviderClient,
    /// By provider and name.
    known: Mutex<BTreeMap<(String, String), Arc<Model>>>,
}

impl Models {
    pub fn new(host: Arc<Host>) -> Self {
        Self { client: ProviderClient::new(host), known: Mutex::default() }
    }

    /// The model as `get` last gave it. This makes no request.
    pub fn known(&self, Selection { provider, name, .. }: &Selection) -> Option<Arc<Model>> {
        self.known.locked().get(&(provider.clone(), name.clone())).cloned()
    }

    /// The server is asked about a model once. Its profile is read afresh.
    pub async fn get(&self, selection: Selection, cancel: &CancellationToken) -> Result<Arc<Model>> {
        let known = self.known(&selection);
        let Selection { provider, name, window, think } = selection;
        let server = ModelServer::find(&self.client.host, &provider)?;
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
        ensure!(!(remote && self.client.host.config.offline), "{name} is remote, and config.toml has `offline = true`");
        let sets_window = server.module.declared["sets_window"] == true;
        let mut profile = Profile::of(&self.client.host, &name, &facts, sets_window)?;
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
        self.client
            .call(&ModelServer::find(&self.client.host, provider)?, "models", Vec::new(), Scope::new(cancel))
            .await
    }

    pub fn stream<'a>(
        &'a self,
        model: &'a Model,
        request: &'a ChatRequest,
        cancel: &'a CancellationToken,
    ) -> Result<Stream<'a>> {
        Stream::start(&self.client, model, request, cancel)
    }

    /// Sends a request once, for its effect on the server's cache alone.
    pub async fn prefill(&self, model: &Model, request: &ChatRequest, cancel: &CancellationToken) -> Result<()> {
        stream::prefill(&self.client, model, request, cancel).await
    }

    async fn describe(&self, server: &ModelServer, name: &str, cancel: &CancellationToken) -> Result<Facts> {
        if !server.module.has_function("describe") {
            return Ok(Facts::default());
        }
        let config = &self.client.host.config;
        let mut context = json!({ "allow_cloud": config.allow_cloud && !config.offline });
        if let Some(bytes) = server.memory() {
            context["memory"] = bytes.into();
        }
        let mut retries = Retries::default();
        let facts = loop {
            match self.client.call(server, "describe", vec![name.into(), context.clone()], Scope::new(cancel)).await {
                Err(error) => retries.pause(error, &self.client.host.events, cancel).await?,
                Ok(facts) => break facts,
            }
        };
        serde_json::from_value(facts).with_context(|| format!("{}: describe", server.module.source.path))
    }
}
