//! Turns the flags and the environment into a host or an agent, for each command.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::flags::{Flags, WrongUsage};
use crate::event::{EventReceiver, Events};
use crate::gate::Grants;
use crate::lua::Host;
use crate::packs::InstalledPacks;
use crate::session::{Agent, Choices};
use crate::setup::console::has_terminal;
use crate::store::{Env, Places};
use crate::sync::Locked;

/// What every command starts from.
pub struct Context {
    pub env: Env,
    pub flags: Flags,
    /// Fires on Ctrl-C and on being told to end, once `catch_signals` was called.
    pub cancel: CancellationToken,
    /// Kept so that their MCP servers get the time to end by themselves.
    pub hosts: Mutex<Vec<Arc<Host>>>,
}

impl Context {
    pub fn folder(&self) -> PathBuf {
        self.flags.folder.clone().unwrap_or_else(|| ".".into())
    }

    pub fn places(&self) -> Result<Places> {
        Places::find(&self.env, &self.folder())
    }

    pub fn host(&self) -> Result<(Arc<Host>, EventReceiver)> {
        let Flags { allow_edit: edit, allow_run: run, yes, plan, .. } = self.flags;
        let grants = Grants { edit, run, yes, interactive: has_terminal() };
        let (events, receiver) = Events::channel();
        let host = Host::open(self.env.clone(), &self.folder(), grants, events, InstalledPacks::default())?;
        host.gate.set_planning(plan);
        for folder in &self.flags.add_dir {
            host.places.add_folder(folder).map_err(|error| WrongUsage(format!("--add-dir: {error}")))?;
        }
        self.hosts.locked().push(host.clone());
        Ok((host, receiver))
    }

    pub fn agent(&self) -> Result<(Arc<Agent>, EventReceiver)> {
        let flags = self.flags.clone();
        let choices = Choices {
            model: flags.model,
            provider: flags.provider,
            preset: flags.preset,
            personality: flags.personality,
            workflow: flags.workflow,
            protocol: flags.tool_protocol,
            max_steps: flags.max_steps.map(u32::from),
            window: flags.window,
            think: flags.think,
            tools: None,
            voice: false,
        };
        let (host, events) = self.host()?;
        let agent = Agent::new(host, choices);
        if flags.latest || flags.resume.as_ref().is_some_and(|id| !id.is_empty()) {
            agent.resume(flags.resume.as_deref())?;
        }
        Ok((agent, events))
    }

    /// Attaches what `--file`, `--diff` and `--staged` name. A secret file is asked about, so events must be shown.
    pub async fn attach_flagged(&self, agent: &Agent) -> Result<()> {
        for path in &self.flags.file {
            agent.inbox.attach(agent.inbox.file(path).await?);
        }
        if self.flags.diff {
            agent.inbox.attach(agent.inbox.diff(false)?);
        }
        if self.flags.staged {
            agent.inbox.attach(agent.inbox.diff(true)?);
        }
        Ok(())
    }

    /// From here on a signal cancels the work instead of killing space, so that it can close its records.
    pub fn catch_signals(&self) -> Result<()> {
        #[cfg(unix)]
        for kind in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            let (mut signal, cancel) = (tokio::signal::unix::signal(kind.into())?, self.cancel.clone());
            tokio::spawn(async move { signal.recv().await.map(|()| cancel.cancel()) });
        }
        #[cfg(not(unix))]
        {
            let cancel = self.cancel.clone();
            tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| cancel.cancel()) });
        }
        Ok(())
    }
}
