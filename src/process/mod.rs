//! Runs programs: confined, without a terminal, with bounded output, and never for longer than space itself.
//!
//! Whether a command may run is the gate's business. [`policy`] says what it may touch, and `platform`, the one seam
//! to the operating system, enforces that.

mod blocked;
mod capture;
mod environment;
mod job;
mod policy;
mod protected;
mod scratch;
#[cfg(unix)]
mod supervisor;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "seatbelt.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "unsupported.rs")]
mod platform;
// Compiled on Linux too, so that its profile is tested.
#[cfg(all(test, target_os = "linux"))]
#[allow(dead_code, unused_imports)]
mod seatbelt;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio_util::sync::CancellationToken;

pub use environment::is_secret_name;
pub use job::{Job, Outcome};
pub use protected::Tampering;

use crate::event::Direction;
use crate::store::{Config, Env, Places};
use policy::{Layout, Policy};
use protected::Watch;
use scratch::Scratch;

/// Bytes kept of each output stream, unless a request asks for less.
pub const MAX_OUTPUT: usize = 32 << 20;
/// Background commands that may run at once.
const MAX_BACKGROUND: usize = 32;
/// Linux's limit on one argument.
const MAX_ARGUMENT: usize = 128 * 1024 - 1;

/// How much of the policy this machine can enforce. The texts are for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Protection {
    Full,
    Partial(String),
    None(String),
}

/// What to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    /// A line for bash.
    Shell(String),
    Argv(Vec<String>),
}

impl Program {
    /// The program as a line of shell, for people to read.
    pub fn line(&self) -> String {
        match self {
            Self::Shell(line) => line.clone(),
            Self::Argv(argv) => shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_else(|_| argv.join(" ")),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub program: Program,
    /// Absolute.
    pub cwd: PathBuf,
    pub stdin: Vec<u8>,
    pub env: BTreeMap<String, String>,
    /// Only the temporary folder is writable.
    pub read_only: bool,
    pub network: bool,
    pub unconfined: bool,
    pub max_output: usize,
}

impl Request {
    /// A request for the ordinary sandbox.
    pub fn new(program: Program, cwd: PathBuf) -> Self {
        let (stdin, env) = Default::default();
        Self { program, cwd, stdin, env, read_only: false, network: false, unconfined: false, max_output: MAX_OUTPUT }
    }
}

/// One conversation's commands. They share a temporary folder and a loopback.
pub struct Runner {
    env: Env,
    places: Places,
    config: Config,
    sandbox: OnceLock<platform::Sandbox>,
    layout: OnceLock<Layout>,
    scratch: Mutex<Option<Scratch>>,
    background: Mutex<Vec<Arc<Job>>>,
}

impl Runner {
    pub fn new(env: &Env, places: &Places, config: &Config) -> Self {
        let (sandbox, layout, scratch, background) = Default::default();
        Self { env: env.clone(), places: places.clone(), config: config.clone(), sandbox, layout, scratch, background }
    }

    /// Tries the sandbox out, the first time.
    pub fn protection(&self) -> Protection {
        self.sandbox().protection()
    }

    /// Runs a command to its end. A timeout or a cancellation stops it, and keeps the output so far.
    pub fn run(&self, request: Request, timeout: Duration, cancel: &CancellationToken) -> Result<Outcome> {
        let job = self.spawn(request)?;
        let ended = job.wait(timeout, cancel);
        job.stop();
        let mut outcome = job.read();
        outcome.timed_out = !ended && !cancel.is_cancelled();
        outcome.tampering = job.watch(|watch| watch.finish(&self.places));
        Ok(outcome)
    }

    /// Starts a command that lasts until it ends, is stopped, or space exits. Returns its number.
    pub fn start(&self, request: Request) -> Result<usize> {
        let mut jobs = lock(&self.background);
        let running = jobs.iter().filter(|job| job.is_running()).count();
        ensure!(running < MAX_BACKGROUND, "{MAX_BACKGROUND} commands are running in the background; stop one first");
        jobs.push(Arc::new(self.spawn(request)?));
        Ok(jobs.len())
    }

    /// The background commands, ended ones too. The first has the number 1.
    pub fn jobs(&self) -> Vec<Arc<Job>> {
        lock(&self.background).clone()
    }

    /// Changes to protected paths that a background command may have made since the last look.
    pub fn background_tampering(&self) -> Vec<Tampering> {
        let look = |job: &Arc<Job>| {
            let is_last_look = !job.is_running();
            job.watch(|watch| watch.look(is_last_look))
        };
        self.jobs().iter().flat_map(look).collect()
    }

    /// Joins one TCP port of the private loopback to the same port of this machine's, until space exits.
    pub fn open_port(&self, port: u16, direction: Direction) -> Result<()> {
        self.sandbox().open_port(port, direction)
    }

    /// Stops the background commands and removes the temporary folder. Front ends call it before they exit.
    pub fn shut_down(&self) {
        let jobs = std::mem::take(&mut *lock(&self.background));
        jobs.iter().for_each(|job| job.ask_to_stop());
        jobs.iter().for_each(|job| job.stop());
        lock(&self.scratch).take();
    }

    fn sandbox(&self) -> &platform::Sandbox {
        self.sandbox.get_or_init(platform::Sandbox::probe)
    }

    fn spawn(&self, request: Request) -> Result<Job> {
        let argv = self.argv(&request.program)?;
        let protection = (!request.unconfined).then(|| self.protection());
        let mut env = environment::for_command(&self.env, &self.config.sandbox.keep_env, &request);
        let protected = if request.read_only { Vec::new() } else { protected::paths(&self.places.root) };
        let watch = Watch::begin(&self.places.root, &protected, protection == Some(Protection::Full));
        let (launch, limits) = match protection {
            Some(Protection::None(_)) | None => (platform::unconfined(&argv), None),
            Some(protection) => {
                let layout = self.layout.get_or_init(|| Layout::find(&self.env, &self.places, &self.config));
                let policy = Policy::new(layout, &self.places, &request, protected, self.scratch()?);
                let limits = blocked::Limits::new(&policy, &self.places, &request, protection);
                (self.sandbox().confine(&argv, &policy, &mut env)?, Some(limits))
            }
        };
        Job::spawn(launch, env, request, watch, limits)
    }

    fn argv(&self, program: &Program) -> Result<Vec<OsString>> {
        let argv: Vec<OsString> = match program {
            Program::Argv(argv) => argv.iter().map(Into::into).collect(),
            Program::Shell(line) => {
                let usual = || Some(PathBuf::from("/bin/bash")).filter(|path| path.exists());
                let bash = self.env.which("bash").or_else(usual).context("commands need bash; install it")?;
                vec![bash.into(), "--norc".into(), "-c".into(), line.into(), "bash".into()]
            }
        };
        ensure!(argv.first().is_some_and(|name| !name.is_empty()), "the command is empty; name a program");
        for argument in &argv {
            if argument.len() > MAX_ARGUMENT {
                bail!("the command is longer than 128 KiB; write it to a file and run that");
            }
            ensure!(!argument.as_encoded_bytes().contains(&0), "the command holds a NUL character; remove it");
        }
        Ok(argv)
    }

    fn scratch(&self) -> Result<PathBuf> {
        let mut scratch = lock(&self.scratch);
        // A cleaner of old temporary files may have removed it during a long conversation.
        let usable = match scratch.take().filter(Scratch::exists) {
            Some(usable) => usable,
            None => Scratch::create(&self.env)?,
        };
        Ok(scratch.insert(usable).path().to_owned())
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.shut_down();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
