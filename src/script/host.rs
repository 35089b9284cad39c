//! Everything that a module's call can act on, for one project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Kind, Layer, Registry};
use crate::event::Events;
use crate::gate::{Gate, Grants, Trust};
use crate::net::Net;
use crate::process::Runner;
use crate::store::{Config, Env, Places};
use crate::workspace::{Checkpoints, Workspace};

pub struct Host {
    pub env: Env,
    pub places: Places,
    pub config: Config,
    pub events: Events,
    pub gate: Arc<Gate>,
    pub net: Net,
    pub mcp: super::mcp::Servers,
    pub registry: Arc<Registry>,
    pub workspace: Workspace,
    pub checkpoints: Checkpoints,
    pub runner: Runner,
}

impl Host {
    /// Reads the settings and nothing else.
    pub fn open(env: Env, folder: &Path, grants: Grants, events: Events) -> Result<Arc<Self>> {
        let places = Places::find(&env, folder)?;
        let trust = Trust::new(&places);
        let config = Config::load(&places, trust.holds())?;
        let gate = Arc::new(Gate::new(&places, &config, grants, trust, events.clone())?);
        Ok(Arc::new(Self {
            registry: Arc::new(Registry::new(&places, gate.clone(), events.clone())),
            workspace: Workspace::new(&places),
            checkpoints: Checkpoints::new(&places, events.clone()),
            runner: Runner::new(&env, &places, &config),
            net: Net::default(),
            mcp: Default::default(),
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

    /// Whether a variable holds the key of an endpoint, or of a provider that comes with space.
    pub fn is_reserved_key(&self, variable: &str) -> bool {
        let mut providers = self.registry.names(Kind::Provider).into_iter();
        let holds = |name: String| Some(self.registry.shipped(Kind::Provider, &name)?.has_key_in(variable));
        self.config.is_an_endpoints_key(variable) || providers.any(|name| holds(name) == Some(true))
    }

    /// The file to edit in order to change a module: its own, or a new copy in the user's folder.
    pub fn eject(&self, kind: Kind, name: &str) -> Result<PathBuf> {
        let module = self.registry.find(kind, name)?;
        if matches!(module.layer, Layer::User | Layer::Project) {
            return Ok(module.source.path.clone().into());
        }
        let folder = self.places.config.join(kind.folder());
        let path = folder.join(name).with_added_extension(if module.source.is_markdown() { "md" } else { "lua" });
        // A file that is there already is the user's own attempt, which doesn't load yet.
        if !path.exists() {
            let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, &*module.source.text));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(path)
    }
}
