//! One conversation's commands: running one to its end, and keeping those that go on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::process::{ChildStdin, ChildStdout};
use tokio_util::sync::CancellationToken;

use super::job::Job;
use super::launcher::Launcher;
use super::live::Live;
use super::outcome::Outcome;
use super::pipe::Pipe;
use super::piped::Piped;
use super::policy::Protection;
use super::request::{Program, Request};
use super::scratch::Scratch;
use super::shell::Shell;
use super::{copy, share};
use crate::event::{Direction, Events};
use crate::secrets::Secrets;
use crate::store::{Config, Env, Patterns, Places};
use crate::sync::Locked;

/// Background commands that may run at once.
const MAX_BACKGROUND: usize = 32;
const MAX_PIPES: usize = 16;

/// The commands share a temporary folder and a loopback.
pub struct Runner {
    launcher: Launcher,
    copy_scratch: Mutex<Option<Scratch>>,
    background: Mutex<Vec<Arc<Job>>>,
    pipes: Mutex<BTreeMap<String, Arc<Pipe>>>,
    has_warned: AtomicBool,
}

impl Runner {
    pub fn new(env: &Env, places: &Places, config: &Config, secrets: Arc<Secrets>) -> Result<Self> {
        Ok(Self {
            launcher: Launcher::new(env, places, config, secrets)?,
            copy_scratch: Mutex::default(),
            background: Mutex::default(),
            pipes: Mutex::default(),
            has_warned: AtomicBool::default(),
        })
    }

    /// Tries the sandbox out, the first time.
    pub fn protection(&self) -> Protection {
        self.launcher.sandbox().protection()
    }

    /// What the user must know about a sandbox that is less than full. It is given out once.
    pub fn take_warning(&self) -> Option<String> {
        let warning = match self.protection() {
            Protection::Full => return None,
            Protection::Partial(why) => format!("The sandbox is partial: {why}."),
            Protection::None(why) => format!("There is no sandbox: {why}. Every command asks first."),
        };
        (!self.has_warned.swap(true, Ordering::Relaxed)).then_some(warning)
    }

    pub fn shell(&self) -> Result<Shell> {
        self.launcher.shell()
    }

    /// Whether the request is a line in another language than bash's.
    pub fn is_powershell(&self, request: &Request) -> bool {
        cfg!(windows) && matches!((&request.program, self.shell()), (Program::Shell(_), Ok(Shell::Power(_))))
    }

    /// Whether a check can write here without changing the real files. Tries that out, the first time.
    pub fn discards_writes(&self) -> bool {
        self.launcher.has_layers()
    }

    /// What `deny.edits` names.
    pub fn locked(&self) -> Patterns {
        self.launcher.locked.clone()
    }

    /// Whether anything keeps the command from changing the project.
    pub fn can_write(&self, request: &Request) -> bool {
        let is_kept_out = request.read_only || request.copy.is_some() || request.unasked && self.discards_writes();
        request.unconfined || !is_kept_out || matches!(self.protection(), Protection::None(_))
    }

    /// Whether the command could change `.space/`, if only while it runs.
    pub fn can_write_modules(&self, request: &Request) -> bool {
        self.can_write(request)
            && (request.unconfined
                || self.protection() != Protection::Full
                || !self.launcher.places.project_config().exists())
    }

    /// Runs a command to its end. A timeout or a cancellation stops it, and keeps the output so far.
    pub fn run(&self, request: Request, timeout: Duration, cancel: &CancellationToken) -> Result<Outcome> {
        self.run_in_view(request, timeout, cancel, None)
    }

    /// As [`Self::run`], with its output and its end as events.
    pub fn run_in_view(
        &self,
        request: Request,
        timeout: Duration,
        cancel: &CancellationToken,
        events: Option<&Events>,
    ) -> Result<Outcome> {
        let job = self.spawn(request)?;
        let mut live = events.map(|events| Live::new(&job, events, &self.launcher.secrets));
        let ended = live.as_mut().map_or_else(|| job.wait(timeout, cancel), |live| live.wait(timeout, cancel));
        job.stop();
        if let Some(live) = live {
            live.end();
        }
        let mut outcome = job.read();
        outcome.timed_out = !ended && !cancel.is_cancelled();
        outcome.tampering = job.watch.locked().finish(&self.launcher.places);
        if let Some(limits) = job.limits.as_ref().filter(|_| ended) {
            limits.find_want(&mut outcome, &self.launcher.secrets);
        }
        Ok(outcome)
    }

    /// Runs a command in a throwaway copy of the project. `fill` brings the copy's folder up to date. It is told whether
    /// folders can be mounted there, and returns those.
    pub fn run_in_copy(
        &self,
        mut request: Request,
        fill: impl FnOnce(&Path, bool) -> Result<Vec<PathBuf>>,
        timeout: Duration,
        cancel: &CancellationToken,
    ) -> Result<Outcome> {
        // There is one copy, so runs take turns.
        let mut slot = self.copy_scratch.locked();
        let scratch = Scratch::get_or_create(&mut slot, &self.launcher.env)?;
        let folder = copy::prepare(&self.launcher, scratch, &mut request, fill);
        // The next run starts afresh, since a command may have left the folder unusable.
        let folder = folder.inspect_err(|_| *slot = None)?;
        let mut outcome = self.run(request, timeout, cancel)?;
        for output in [&mut outcome.stdout, &mut outcome.stderr] {
            *output = copy::replace_path(output, &folder, &self.launcher.places.root);
        }
        Ok(outcome)
    }

    /// Starts a program outside the sandbox, with no secret of the environment but the request's. Needs a runtime.
    pub fn start_piped(&self, request: Request) -> Result<(Piped, (ChildStdout, ChildStdin))> {
        Piped::start(&self.launcher, request)
    }

    /// Starts a command that lasts until it ends, is stopped, or space exits. Its number comes first.
    pub fn start(&self, request: Request) -> Result<(usize, Arc<Job>)> {
        let mut jobs = self.background.locked();
        let running = jobs.iter().filter(|job| job.is_running()).count();
        ensure!(running < MAX_BACKGROUND, "{MAX_BACKGROUND} commands are running in the background; stop one first");
        let job = Arc::new(self.spawn(request)?);
        jobs.push(job.clone());
        Ok((jobs.len(), job))
    }

    /// The background commands, ended ones too. The first has the number 1.
    pub fn jobs(&self) -> Vec<Arc<Job>> {
        self.background.locked().clone()
    }

    /// Gives `tell` the running background commands. Calls take turns, so the last one has the latest list.
    pub fn with_running(&self, tell: impl FnOnce(&[&Arc<Job>])) {
        tell(&Vec::from_iter(self.background.locked().iter().filter(|job| job.is_running())));
    }

    /// Joins one TCP port of the private loopback to the same port of this machine's, until space exits.
    pub fn open_port(&self, port: u16, direction: Direction) -> Result<()> {
        self.launcher.sandbox().open_port(port, direction)
    }

    /// Gives the port of this machine that now leads to the job's: the same one, unless that is taken.
    pub fn expose(&self, job: &Job, port: u16) -> Result<u16> {
        job.expose(self.launcher.sandbox(), port)
    }

    pub fn pipe(&self, name: &str) -> Option<Arc<Pipe>> {
        self.pipes.locked().get(name).cloned()
    }

    /// Keeps a job that was started `piped`, in place of any other of that name.
    pub fn keep_pipe(&self, name: &str, identity: String, job: Arc<Job>) -> Result<Arc<Pipe>> {
        let mut pipes = self.pipes.locked();
        // Another call may have been quicker.
        if let Some(pipe) = pipes.get(name).filter(|pipe| pipe.identity == identity) {
            job.ask_to_stop();
            return Ok(pipe.clone());
        }
        pipes.remove(name).inspect(|old| old.job.ask_to_stop());
        if pipes.values().filter(|pipe| pipe.job.is_running()).count() >= MAX_PIPES {
            job.ask_to_stop();
            bail!("{MAX_PIPES} pipes are open; close one first");
        }
        let pipe = Arc::new(Pipe::new(job, identity)?);
        pipes.insert(name.into(), pipe.clone());
        Ok(pipe)
    }

    pub fn close_pipe(&self, pipe: &Arc<Pipe>) {
        self.pipes.locked().retain(|_, kept| !Arc::ptr_eq(kept, pipe));
        pipe.job.stop();
    }

    /// Puts copies in the commands' temporary folder, in place of the last of that `name`, and gives the folder as
    /// commands see it. Each file is its path in the copy, and its source.
    pub fn share(&self, name: &str, files: &[(&Path, PathBuf)]) -> Result<PathBuf> {
        let folder = share::copy_files(&self.launcher.scratch()?, name, files)?;
        Ok(if self.launcher.has_mounts() { Path::new("/tmp").join(name) } else { folder })
    }

    /// Stops the background commands and removes the temporary folder. Front ends call it before they exit.
    pub fn shut_down(&self) {
        let mut jobs = std::mem::take(&mut *self.background.locked());
        jobs.extend(std::mem::take(&mut *self.pipes.locked()).values().map(|pipe| pipe.job.clone()));
        jobs.iter().for_each(|job| job.ask_to_stop());
        jobs.iter().for_each(|job| job.stop());
        self.launcher.remove_scratch();
        // A copy that is in use is left for the next space to remove.
        if let Ok(mut scratch) = self.copy_scratch.try_lock() {
            scratch.take();
        }
    }

    /// Starts a command that lasts as long as the result.
    pub fn spawn(&self, request: Request) -> Result<Job> {
        self.launcher.spawn(request)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.shut_down();
    }
}
