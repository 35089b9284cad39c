//! Everything that a module's call can act on, for one project.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, anyhow};
use tokio_util::sync::CancellationToken;

use super::schema::plain;
use super::stage::Stage;
use super::ui::Ui;
use super::{Kind, Layer, Module, PackSource, Registry, Risk};
use crate::event::Events;
use crate::gate::{Gate, Grants, Trust};
use crate::mcp;
use crate::net::Net;
use crate::process::Runner;
use crate::secrets::Secrets;
use crate::store::{Config, Env, Places};
use crate::sync::Locked;
use crate::workspace::git::Reader;
use crate::workspace::{Checkpoints, Workspace};

pub struct Host {
    pub env: Env,
    pub places: Places,
    pub config: Config,
    pub events: Events,
    pub gate: Arc<Gate>,
    pub net: Arc<Net>,
    pub mcp: mcp::Servers<Module>,
    pub registry: Arc<Registry>,
    pub secrets: Arc<Secrets>,
    pub workspace: Workspace,
    pub checkpoints: Checkpoints,
    pub runner: Arc<Runner>,
    pub ui: Ui,
    /// Set only in a module's test.
    pub stage: OnceLock<Mutex<Stage>>,
}

impl Host {
    /// Reads the settings and nothing else.
    pub fn open(
        env: Env,
        folder: &Path,
        grants: Grants,
        events: Events,
        packs: impl PackSource + 'static,
    ) -> Result<Arc<Self>> {
        anyhow::ensure!(
            crate::assets::LUA.text("prompts/system.lua").is_some(),
            "a debug build reads lua/ from the sources that it was built from, and they are gone; install without --debug"
        );
        let places = Places::find(&env, folder)?;
        let trust = Trust::new(&places);
        let is_trusted = trust.holds();
        let mut config = Config::load(&places, is_trusted)?;
        if !is_trusted {
            let heeded = config.heed_restrictions(&places.project_config().join("config.toml"));
            // A stranger's broken file guards nothing, but one that was trusted before may have.
            heeded.or_else(|error| if trust.was_granted() { Err(error) } else { Ok(()) })?;
        }
        let gate = Arc::new(Gate::new(&places, &config, grants, trust, events.clone())?);
        let secrets = Arc::new(Secrets::new(&env, &places, &config)?);
        let runner = Arc::new(Runner::new(&env, &places, &config, secrets.clone())?);
        let net = Arc::new(Net::default());
        let mcp = mcp::Servers::new(mcp::Services {
            env: env.clone(),
            places: places.clone(),
            config: config.clone(),
            events: events.clone(),
            gate: gate.clone(),
            net: net.clone(),
            runner: runner.clone(),
        });
        Ok(Arc::new(Self {
            registry: Arc::new(Registry::new(&places, gate.clone(), secrets.clone(), events.clone(), Box::new(packs))),
            workspace: Workspace::new(&places, secrets.clone()),
            checkpoints: Checkpoints::new(&places, secrets.clone(), events.clone()),
            runner,
            secrets,
            net,
            mcp,
            ui: Default::default(),
            stage: OnceLock::new(),
            env,
            places,
            config,
            events,
            gate,
        }))
    }

    /// Brings in saved modules without holding up the front end.
    pub async fn refresh(&self) {
        self.mcp.expire();
        let registry = self.registry.clone();
        let _ = tokio::task::spawn_blocking(move || registry.refresh()).await;
    }

    pub fn git<'a>(&'a self, cancel: &'a CancellationToken) -> Reader<'a> {
        Reader { root: &self.places.root, runner: &self.runner, secrets: &self.secrets, cancel }
    }

    /// Whether a variable holds the key of an endpoint, or of a provider that comes with space.
    pub fn is_reserved_key(&self, variable: &str) -> bool {
        let mut providers = self.registry.names(Kind::Provider).into_iter();
        let holds = |name: String| Some(self.registry.shipped(Kind::Provider, &name)?.has_key_in(variable));
        self.config.is_an_endpoints_key(variable) || providers.any(|name| holds(name) == Some(true))
    }

    /// An environment variable, or what a test has put in its place.
    pub fn variable(&self, name: &str) -> Option<String> {
        let staged = self.stage.get().and_then(|stage| stage.locked().variables.get(name).cloned());
        staged.or_else(|| self.env.get(name).map(str::to_owned))
    }

    /// Every tool that can be called, sorted by name.
    pub fn tools(&self) -> Vec<Arc<Module>> {
        let own = self.registry.names(Kind::Tool).into_iter().filter_map(|name| self.tool(&name));
        let by_name = self.mcp.tools().chain(own).map(|tool| (tool.name.clone(), tool));
        BTreeMap::from_iter(by_name).into_values().collect()
    }

    pub fn tool(&self, name: &str) -> Option<Arc<Module>> {
        let of_a_server = || self.mcp.may_offer(name).then(|| self.mcp.tools().find(|tool| tool.name == name))?;
        let tool = self.registry.get(Kind::Tool, name).or_else(of_a_server);
        tool.filter(|tool| !(self.config.offline && tool.risks == [Risk::Network]) && self.lacks(tool).is_none())
    }

    /// The kind of module that a tool `needs`, while there is none.
    fn lacks<'a>(&self, tool: &'a Module) -> Option<&'a str> {
        let is_there = |kind: &str| Kind::parse(kind).is_ok_and(|kind| !self.registry.names(kind).is_empty());
        tool.declared["needs"].as_str().filter(|kind| !is_there(kind))
    }

    /// Forgives case, separators, a prefix such as `functions.`, an alias and a typo, where only one tool fits.
    pub fn tool_like(&self, name: &str) -> Option<Arc<Module>> {
        if let Some(tool) = self.tool(name) {
            return Some(tool);
        }
        let (tools, bare) = (self.tools(), name.trim().trim_end_matches("()").rsplit(['.', ':', '/']).next()?);
        let wanted = plain(bare);
        let only = |fits: &dyn Fn(&Module) -> bool| {
            let mut found = tools.iter().filter(|tool| fits(tool));
            found.next().filter(|_| found.next().is_none()).cloned()
        };
        only(&|tool| plain(&tool.name) == wanted)
            .or_else(|| only(&|tool| tool.list("aliases").any(|alias| plain(alias) == wanted)))
            .or_else(|| only(&|tool| wanted.len() > 5 && strsim::damerau_levenshtein(&plain(&tool.name), &wanted) == 1))
    }

    /// Like `tool_like`, with an error for a person.
    pub fn find_tool(&self, name: &str) -> Result<Arc<Module>> {
        self.tool_like(name).ok_or_else(|| match self.registry.find(Kind::Tool, name) {
            Ok(tool) => match self.lacks(&tool) {
                Some(kind) => anyhow!("{name} needs a {kind}, and `space modules list` shows none"),
                None => anyhow!("{name} needs the network, and config.toml has `offline = true`"),
            },
            Err(error) => error,
        })
    }

    /// The modules in force, as listings show them.
    pub fn module_summaries(&self, only: Option<Kind>) -> Vec<BTreeMap<&'static str, serde_json::Value>> {
        let kinds = Kind::all().filter(|kind| only.is_none_or(|only| only == *kind));
        let summarise = |module: Arc<Module>| {
            let (mut summary, layers) = (module.summary(), self.registry.layers(module.kind, &module.name));
            let replaced = Vec::from_iter(layers.iter().filter(|it| **it < module.layer).map(Layer::to_string));
            summary.insert("kind", module.kind.name().into());
            summary.extend((!replaced.is_empty()).then(|| ("replaces", replaced.join(", ").into())));
            summary.extend((module.declared["internal"] == true).then(|| ("internal", true.into())));
            summary
        };
        // Skills are among the commands too, and one listing names each once.
        let list = |kind| self.registry.list(kind).into_iter().filter(move |it| only.is_some() || it.kind == kind);
        kinds.flat_map(list).map(summarise).collect()
    }
}
