//! One of the user's MCP servers: starting it when it is needed, and again after it has died.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::catalog::{Catalog, FromListed};
use super::client::{Client, Greeting, ToolList};
use super::spec::{Spec, parse_url};
use super::variables::expanded;
use crate::event::Events;
use crate::gate::{Gate, host_matches};
use crate::net::{Net, is_loopback};
use crate::process::{Piped, Program, Request, Runner};
use crate::store::{Config, Env, Places, hex_digest};

/// How long a listing waits for servers. Over the 10 s for which a legacy one may ignore the first message.
pub const PATIENCE: Duration = Duration::from_secs(12);
/// From the closing of a server's input to the first signal.
const CLOSING: Duration = Duration::from_secs(2);

/// What finding and starting a server takes.
pub struct Services {
    pub env: Env,
    pub places: Places,
    pub config: Config,
    pub events: Events,
    pub gate: Arc<Gate>,
    pub net: Arc<Net>,
    pub runner: Arc<Runner>,
}

pub struct Server<T> {
    pub name: String,
    /// As written, with its variables not filled in.
    pub spec: Spec,
    pub in_project: bool,
    catalog: Arc<Catalog<T>>,
    link: Mutex<Option<Arc<Link>>>,
}

/// Dropping it ends the server's process.
pub struct Link {
    client: Client,
    process: Option<Piped>,
}

impl Link {
    /// Lets the server end by itself, as the specification asks, so that it can save what it holds.
    async fn close(&self) {
        self.client.close();
        if let Some(process) = &self.process {
            let _ = timeout(CLOSING, async {
                while process.ending().await.is_none() {
                    tokio::task::yield_now().await
                }
            })
            .await;
        }
    }
}

impl<T> Drop for Server<T> {
    fn drop(&mut self) {
        if let (Some(link), Ok(runtime)) = (self.link.get_mut().take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move { link.close().await });
        }
    }
}

impl<T: FromListed> Server<T> {
    pub fn new(places: &Places, name: &str, spec: Spec, in_project: bool) -> Arc<Self> {
        let folder = if in_project { places.project_data() } else { places.data.clone() };
        let digest = hex_digest(json!([name, spec.target(), spec.env, spec.cwd, spec.headers]).to_string().as_bytes());
        let file = folder.join("mcp").join(digest).with_extension("json");
        let catalog = Arc::new(Catalog::new(name, &spec.disabled_tools, file));
        Arc::new(Self { name: name.into(), spec, in_project, catalog, link: Mutex::new(None) })
    }

    pub fn is_new(&self) -> bool {
        self.catalog.known().is_none()
    }

    pub fn tools(&self) -> Vec<Arc<T>> {
        self.catalog.known().map(|known| known.tools.clone()).unwrap_or_default()
    }

    pub async fn call(&self, services: &Services, tool: &str, arguments: Map<String, Value>) -> Result<String> {
        let (link, limit) = (self.connect(services).await?, self.spec.call_limit());
        let failure = match timeout(limit, link.client.call(tool, arguments)).await {
            Ok(Ok(answer)) => {
                let _ = timeout(PATIENCE, link.client.settle()).await;
                return answer.map_err(|reason| anyhow!(reason));
            }
            Ok(Err(error)) => with_ending(error, link.process.as_ref()).await,
            Err(_) => anyhow!("no answer in {} s; `callSeconds` in mcp.json sets the limit", limit.as_secs()),
        };
        // The next call gets a fresh start.
        self.link.lock().await.take_if(|current| Arc::ptr_eq(current, &link));
        link.close().await;
        Err(self.failed(services, &failure))
    }

    /// A server that is still starting has nothing to save, and is not waited for.
    pub async fn close(&self) {
        let link = self.link.try_lock().ok().and_then(|mut link| link.take());
        if let Some(link) = link {
            link.close().await;
        }
    }

    pub async fn connect(&self, services: &Services) -> Result<Arc<Link>> {
        let mut link = self.link.lock().await;
        if let Some(open) = link.take().filter(|link| link.client.is_open()) {
            return Ok(link.insert(open).clone());
        }
        // This process now counts the server as tried, so that a server which hangs holds up one listing and no more.
        if self.is_new() {
            self.catalog.set(ToolList::default());
        }
        let limit = self.spec.startup_limit();
        let late = || anyhow!("no answer in {} s; `startupSeconds` in mcp.json sets the limit", limit.as_secs());
        let started = timeout(limit, self.start_either_way(services)).await.unwrap_or_else(|_| Err(late()));
        Ok(link.insert(Arc::new(started.map_err(|error| self.failed(services, &error))?)).clone())
    }

    /// Some legacy servers ignore the current revision's first message, and others exit on it.
    async fn start_either_way(&self, services: &Services) -> Result<Link> {
        let legacy = self.catalog.known().is_some_and(|known| known.legacy);
        match self.start(services, legacy).await {
            Ok(link) => Ok(link),
            Err(first) => self.start(services, !legacy).await.map_err(|_| first),
        }
    }

    async fn start(&self, services: &Services, legacy: bool) -> Result<Link> {
        let (spec, catalog) = (expanded(&self.spec, &services.env, &services.places)?, self.catalog.clone());
        let greeting = Greeting { legacy, on_list: Box::new(move |listing| catalog.set(listing)) };
        if let Some(url) = &spec.url {
            let url = parse_url(url)?;
            let name = url.host_str().context("its URL has no host")?;
            ensure!(is_loopback(&url) || !services.config.offline, "config.toml has `offline = true`");
            let denied = services.config.deny.hosts.iter().any(|rule| host_matches(rule, name));
            ensure!(!denied, "a `deny` rule in config.toml forbids {name}");
            return Ok(Link { client: Client::over_http(&services.net, &url, &spec, greeting).await?, process: None });
        }
        let cwd = services.places.root.join(spec.cwd.as_deref().unwrap_or_default());
        let request = Request { env: spec.env.clone(), ..Request::new(Program::Argv(spec.argv()), cwd) };
        let (process, pipes) = services.runner.start_piped(request)?;
        match Client::over(pipes, greeting).await {
            Ok(client) => Ok(Link { client, process: Some(process) }),
            Err(error) => Err(with_ending(error, Some(&process)).await),
        }
    }

    fn failed(&self, services: &Services, error: &anyhow::Error) -> anyhow::Error {
        let spec = expanded(&self.spec, &services.env, &services.places).unwrap_or_default();
        anyhow!("the MCP server {} failed: {}", self.name, spec.redact(&format!("{error:#}")))
    }
}

async fn with_ending(error: anyhow::Error, process: Option<&Piped>) -> anyhow::Error {
    let Some(process) = process else { return error };
    process.ending().await.map(|ending| anyhow!("{error:#}; {ending}")).unwrap_or(error)
}
