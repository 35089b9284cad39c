//! The MCP client: the user's servers as `mcp.json` lists them, the connections to them, and their tools.
//!
//! A server starts when one of its tools is called. Until then, its tools are known from its last run.

mod catalog;
mod client;
mod server;
mod spec;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use crate::sync::Locked;
pub use catalog::FromListed;
pub use client::ListedTool;
pub use server::{PATIENCE, Server, Services};
use spec::ServerFile;
pub use spec::Spec;

const MAX_NAME: usize = 32;

pub struct Servers<T> {
    loaded: Mutex<Loaded<T>>,
    pub services: Arc<Services>,
}

struct Loaded<T> {
    is_current: bool,
    by_name: BTreeMap<String, Arc<Server<T>>>,
    /// From a front end, and in no file.
    transient: BTreeMap<String, (Spec, bool)>,
    /// Each is reported once.
    problems: BTreeSet<String>,
}

impl<T: FromListed> Servers<T> {
    pub fn new(services: Services) -> Self {
        let loaded = Loaded {
            is_current: false,
            by_name: BTreeMap::new(),
            transient: BTreeMap::new(),
            problems: BTreeSet::new(),
        };
        Self { loaded: Mutex::new(loaded), services: Arc::new(services) }
    }

    /// Adds a server for as long as this host lives. One of the same name in a file takes its place.
    pub fn add_transient(&self, name: &str, spec: Spec) {
        let plain = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
        self.loaded.locked().transient.insert(plain.take(MAX_NAME).collect(), (spec, false));
        self.expire();
    }

    /// Ends the servers that run, with time to save their work. Dropping the host at the program's end gives them none.
    pub async fn close(&self) {
        let servers: Vec<_> = self.loaded.locked().by_name.values().cloned().collect();
        futures_util::future::join_all(servers.iter().map(|server| server.close())).await;
    }

    /// Has the files read again when they are next needed.
    pub fn expire(&self) {
        self.loaded.locked().is_current = false;
    }

    /// The user's servers, and a trusted project's in place of those with the same name.
    pub fn all(&self) -> Vec<Arc<Server<T>>> {
        let mut loaded = self.loaded.locked();
        if !std::mem::replace(&mut loaded.is_current, true) {
            let (specs, problems) = self.read_files();
            problems.difference(&loaded.problems).for_each(|problem| self.services.events.notice(problem));
            let servers = loaded.transient.clone().into_iter().chain(specs).map(|(name, (spec, in_project))| {
                let same = loaded.by_name.get(&name).filter(|old| old.spec == spec && old.in_project == in_project);
                let server =
                    same.cloned().unwrap_or_else(|| Server::new(&self.services.places, &name, spec, in_project));
                (name, server)
            });
            (loaded.by_name, loaded.problems) = (servers.collect(), problems);
        }
        loaded.by_name.values().cloned().collect()
    }

    fn read_files(&self) -> (BTreeMap<String, (Spec, bool)>, BTreeSet<String>) {
        let (mut specs, mut problems, project) = (BTreeMap::new(), Vec::new(), self.services.places.project_config());
        let trusted = project.join("mcp.json").exists() && self.services.gate.trust.holds();
        for (folder, in_project) in
            [(&self.services.places.config, false)].into_iter().chain(trusted.then_some((&project, true)))
        {
            let Ok(file) = ServerFile::open(folder).map_err(|error| problems.push(error)) else { continue };
            for (name, spec) in file.servers() {
                match spec {
                    Ok(spec) => drop(specs.insert(name.clone(), (spec, in_project))),
                    Err(error) => problems.push(error),
                }
            }
        }
        (specs, problems.iter().map(|error| format!("{error:#}")).collect())
    }

    /// Whether an `mcp.json`, or an entry of one, was left out.
    pub fn has_problems(&self) -> bool {
        !self.loaded.locked().problems.is_empty()
    }

    pub fn find(&self, name: &str) -> Result<Arc<Server<T>>> {
        let found = self.all().into_iter().find(|server| server.name == name);
        found.ok_or_else(|| self.no_such_server(name))
    }

    fn no_such_server(&self, name: &str) -> anyhow::Error {
        let names: Vec<_> = self.all().iter().map(|server| server.name.clone()).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        anyhow!("no MCP server is named {name:?}; there are: {names}")
    }

    pub fn tools(&self) -> impl Iterator<Item = Arc<T>> {
        self.all().into_iter().flat_map(|server| server.tools())
    }

    /// Whether a tool of this name could be a server's.
    pub fn may_offer(&self, name: &str) -> bool {
        name.contains(catalog::SEPARATOR)
    }

    /// Starts the servers that have never answered, such as those just pasted into `mcp.json`, to learn their tools.
    pub async fn discover_tools(&self) {
        if self.services.gate.planning() {
            return;
        }
        let new: Vec<_> = self.all().into_iter().filter(|server| server.is_new()).collect();
        for (server, outcome) in new.iter().zip(self.connect(&new, Some(PATIENCE)).await) {
            if let Err(error) = outcome {
                self.services.events.notice(format!("{error:#}\n`space mcp list` tries {} again.", server.name));
            }
        }
    }

    /// Like `discover_tools`, but only if a preset or a text names tools that may be a server's.
    pub async fn discover_tools_for(&self, preset_tools: Option<&serde_json::Value>, text: &str) {
        let tools = preset_tools.map(ToString::to_string).unwrap_or_default();
        let names_one = |text: &str| {
            let is_named = |server: &Arc<Server<T>>| text.contains(&format!("{}{}", server.name, catalog::SEPARATOR));
            text.contains(catalog::SEPARATOR) && self.all().iter().any(is_named)
        };
        if tools == "\"*\"" || names_one(&tools) || names_one(text) {
            self.discover_tools().await;
        }
    }

    /// Connects to the servers side by side. Those that outlast `patience` go on starting.
    pub async fn connect(&self, servers: &[Arc<Server<T>>], patience: Option<Duration>) -> Vec<Result<()>> {
        let attempts = servers.iter().map(|server| async move {
            self.services.events.status(format!("Starting the MCP server {}", server.name));
            let (services, starting) = (self.services.clone(), server.clone());
            let attempt = tokio::spawn(async move { starting.connect(&services).await.map(drop) });
            let patience = patience.unwrap_or(Duration::MAX);
            match tokio::time::timeout(patience, attempt).await {
                Ok(outcome) => outcome?,
                Err(_) => bail!("the MCP server {} hasn't answered in {} s", server.name, patience.as_secs()),
            }
        });
        futures_util::future::join_all(attempts).await
    }

    /// Writes a server into the user's file, once `approve` agrees.
    pub fn add(&self, name: &str, spec: &Spec, approve: impl FnOnce() -> Result<()>) -> Result<Arc<Server<T>>> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        ensure!(
            is_plain && (1..=MAX_NAME).contains(&name.len()),
            "a server's name has up to {MAX_NAME} ASCII letters, digits, _ and -; {name:?} doesn't fit"
        );
        let open = || {
            let file = ServerFile::open(&self.services.places.config)?;
            ensure!(!file.has(name), "there is an MCP server named {name} already; remove it, or take another name");
            Ok(file)
        };
        open()?;
        approve()?;
        // The file may have been saved while the question was open.
        self.save(open()?, name, Some(spec))?;
        self.find(name)
    }

    /// Takes a server out of the user's file and ends it, once `approve` agrees.
    pub fn remove(&self, name: &str, approve: impl FnOnce() -> Result<()>) -> Result<()> {
        if !ServerFile::open(&self.services.places.config)?.has(name) {
            self.find(name)?;
            bail!("{name} is the project's server; take it out of .space/mcp.json");
        }
        approve()?;
        self.save(ServerFile::open(&self.services.places.config)?, name, None)?;
        self.all();
        Ok(())
    }

    fn save(&self, file: ServerFile, name: &str, spec: Option<&Spec>) -> Result<()> {
        if let Some(copy) = file.set(name, spec)? {
            self.services
                .events
                .notice(format!("mcp.json is plain JSON now. With any comments, it is in {}.", copy.display()));
        }
        self.expire();
        Ok(())
    }
}
