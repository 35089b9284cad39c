//! Manages an Ollama's models through `manage` in `lua/providers/ollama.lua`, which speaks the protocol.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::{Body, Method};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::client::ProviderClient;
use super::server::ModelServer;
use crate::lua::{Host, Kind, Scope};
use crate::net::{cause, without_login};
use crate::text::head;

pub const OLLAMA: &str = "ollama";
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Ollama {
    client: ProviderClient,
    pub server: ModelServer,
}

/// An entry of what a provider's `models` returns.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ListedModel {
    pub name: String,
    pub bytes: u64,
    pub remote: bool,
    pub details: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LoadedModel {
    pub bytes: u64,
    pub vram_bytes: u64,
    pub window: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Inspection {
    pub can_chat: bool,
    pub takes_tools: bool,
    pub has_template: bool,
    /// Text is split by rules that the model wasn't trained with.
    pub lacks_pre_tokenizer: bool,
    pub parameters: f64,
    /// What one token of the window takes in the server's cache.
    pub bytes_a_token: f64,
    /// The weights, as a path on the server's machine.
    pub file: Option<String>,
}

impl ListedModel {
    /// Ollama takes several spellings of one name.
    pub fn is_named(&self, name: &str) -> bool {
        let bare = |name: &str| {
            let name = name.to_lowercase();
            let name = name.trim_start_matches("registry.ollama.ai/").trim_start_matches("library/");
            name.trim_end_matches(":local").trim_end_matches(":latest").to_owned()
        };
        bare(&self.name) == bare(name)
    }
}

impl Ollama {
    /// Uses the built-in provider, since one that replaces it only has to chat.
    pub fn new(host: &Arc<Host>) -> Result<Self> {
        let module = host.registry.shipped(Kind::Provider, OLLAMA).context("the built-in ollama doesn't load")?;
        Ok(Self { server: ModelServer::with_module(host, OLLAMA, module)?, client: ProviderClient::new(host.clone()) })
    }

    /// Fit to be shown.
    pub fn address(&self) -> String {
        let address = self.server.address.as_ref().map(without_login).map(String::from);
        address.unwrap_or_default().trim_end_matches('/').into()
    }

    pub async fn installed(&self) -> Result<Vec<ListedModel>> {
        Ok(serde_json::from_value(self.client.call(&self.server, "models", Vec::new(), Scope::default()).await?)?)
    }

    pub async fn version(&self) -> Result<String> {
        self.ask("version", "").await
    }

    /// Goes by the name alone, and makes no request.
    pub async fn is_cloud(&self, model: &str) -> Result<bool> {
        self.ask("is_cloud", model).await
    }

    /// `None` where the model is not in memory.
    pub async fn loaded(&self, model: &str) -> Result<Option<LoadedModel>> {
        self.ask("loaded", model).await
    }

    /// For a cloud model this request leaves the machine.
    pub async fn inspect(&self, model: &str) -> Result<Inspection> {
        self.ask("inspect", model).await
    }

    pub async fn delete(&self, model: &str) -> Result<()> {
        self.ask("delete", model).await
    }

    async fn ask<T: DeserializeOwned>(&self, action: &str, model: &str) -> Result<T> {
        let arguments = vec![action.into(), model.into()];
        Ok(serde_json::from_value(self.client.call(&self.server, "manage", arguments, Scope::default()).await?)?)
    }

    /// Posts `body`, and hands each frame of the answer to `read`.
    pub async fn stream(&self, path: &str, body: &Value, mut read: impl FnMut(Value)) -> Result<()> {
        let (emit, mut frames) = mpsc::channel(16);
        let arguments = vec!["stream".into(), json!({ "path": path, "body": body })];
        let scope = Scope { emit: Some(emit), ..Scope::default() };
        let mut call = pin!(self.client.call(&self.server, "manage", arguments, scope));
        let outcome = loop {
            tokio::select! {
                Some(frame) = frames.recv() => read(frame),
                outcome = &mut call => break outcome,
            }
        };
        while let Ok(frame) = frames.try_recv() {
            read(frame);
        }
        outcome.map(drop)
    }

    /// Stores a file under its digest, unless it is there already. Lua can neither read nor hold such a file.
    pub async fn upload(&self, digest: &str, length: u64, file: Body) -> Result<()> {
        let endpoint = self.client.endpoint(&self.server, &CancellationToken::new()).await?;
        let endpoint = endpoint.context("Ollama has no address")?;
        let url = endpoint.url(&format!("/api/blobs/{digest}"));
        let http = self.client.host.net.client(&url)?;
        let request = |method| http.request(method, url.clone()).headers(endpoint.key.clone().into_iter().collect());
        let stored = request(Method::HEAD).timeout(LOOKUP_TIMEOUT).send().await;
        if stored.is_ok_and(|answer| answer.status().is_success()) {
            return Ok(());
        }
        let answer = request(Method::POST).header("content-length", length).body(file).send().await;
        let mut answer = answer.map_err(|error| anyhow!("the upload to Ollama broke off ({})", cause(&error)))?;
        let reason = endpoint.hide_key(answer.chunk().await.ok().flatten().unwrap_or_default().into());
        let reason = String::from_utf8_lossy(&reason);
        ensure!(answer.status().is_success(), "Ollama answered {}: {}", answer.status(), head(reason.trim(), 500));
        Ok(())
    }
}
