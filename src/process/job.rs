//! One running command: its output as it arrives, its end, and a way to stop it.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::blocked::Limits;
use super::capture::Capture;
use super::environment::Variables;
use super::outcome::Outcome;
use super::platform::{Launch, Lifeline, Sandbox};
use super::protected::{Tampering, Watch};
use super::recent::Recent;
use super::request::Request;
use crate::sync::Locked;

/// Of one command.
const MAX_PORTS: usize = 16;
/// How often a wait looks for a cancellation.
const POLL: Duration = Duration::from_millis(20);
/// How long the pipes may stay open after the command's end, where a process could get away.
const DRAIN: Duration = Duration::from_millis(500);
/// How long a stop waits. Only a process stuck in the kernel takes this long.
const STOP: Duration = Duration::from_secs(5);

/// A port of this machine, and what holds it open.
type Opening = (u16, Arc<dyn Send + Sync>);

/// Dropping it ends the command.
pub struct Job {
    pub line: String,
    pub is_quiet: bool,
    pub serves: bool,
    pub may_open_ports: bool,
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    supervisor: Option<u32>,
    has_own_loopback: bool,
    /// By the port that it listens on.
    opened: Mutex<BTreeMap<u16, Opening>>,
    input: Mutex<Option<ChildStdin>>,
    was_stopped: AtomicBool,
    end_was_read: AtomicBool,
    shared: Arc<Shared>,
    lifeline: Option<Lifeline>,
    pub(super) watch: Mutex<Watch>,
    pub(super) limits: Option<Limits>,
}

struct Shared {
    streams: [Mutex<Capture>; 2],
    recent: Mutex<Recent>,
    /// The command's standard output is for a program to read.
    is_piped: bool,
    code: Mutex<Option<i32>>,
    ended: Condvar,
}

impl Job {
    pub(super) fn spawn(
        mut launch: Launch,
        env: Variables,
        request: Request,
        watch: Watch,
        limits: Option<Limits>,
    ) -> Result<Self> {
        let program = launch.command.get_program().to_owned();
        let stdin = if request.stdin.is_empty() && !request.piped { Stdio::null() } else { Stdio::piped() };
        launch.command.env_clear().envs(env).current_dir(&request.cwd);
        launch.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        launch.liveness_file.clone_from(&request.liveness_file);
        let streams = [(); 2].map(|()| Mutex::new(Capture::new(request.max_output)));
        let mut job = Self {
            line: request.line(),
            is_quiet: request.quiet,
            serves: request.serves,
            may_open_ports: request.may_open_ports,
            supervisor: None,
            has_own_loopback: limits.is_some() && !request.network,
            opened: Mutex::default(),
            input: Mutex::default(),
            was_stopped: AtomicBool::default(),
            end_was_read: AtomicBool::default(),
            shared: Arc::new(Shared {
                streams,
                recent: Mutex::default(),
                is_piped: request.piped,
                code: Mutex::default(),
                ended: Condvar::new(),
            }),
            lifeline: None,
            watch: Mutex::new(watch),
            limits,
        };
        match launch.spawn() {
            Ok((mut child, lifeline)) => {
                (job.lifeline, job.supervisor) = (Some(lifeline), Some(child.id()));
                job.input = Mutex::new(child.stdin.take_if(|_| request.piped));
                follow(child, request.stdin, &job.shared)?;
            }
            // A program that can't be run fails as it would in a shell.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
                let is_missing = error.kind() == ErrorKind::NotFound;
                let (code, cause) = if is_missing { (127, "command not found") } else { (126, "not executable") };
                job.shared.push(1, format!("{}: {cause}\n", program.display()).as_bytes());
                *job.shared.code.locked() = Some(code);
            }
            Err(error) => anyhow::bail!("cannot start {}: {error}", program.display()),
        }
        Ok(job)
    }

    pub fn code(&self) -> Option<i32> {
        *self.shared.code.locked()
    }

    pub fn is_running(&self) -> bool {
        self.code().is_none()
    }

    /// Returns whether the command has ended.
    pub fn wait(&self, timeout: Duration, cancel: &CancellationToken) -> bool {
        let began = Instant::now();
        let mut code = self.shared.code.locked();
        while code.is_none() && !cancel.is_cancelled() && began.elapsed() < timeout {
            let pause = POLL.min(timeout.saturating_sub(began.elapsed()));
            code = self.shared.ended.wait_timeout(code, pause).unwrap_or_else(PoisonError::into_inner).0;
        }
        code.is_some()
    }

    /// Ends the command and everything that it started, and waits for that.
    pub fn stop(&self) {
        self.ask_to_stop();
        self.wait(STOP, &CancellationToken::new());
    }

    pub(super) fn ask_to_stop(&self) {
        self.was_stopped.fetch_or(self.is_running(), Relaxed);
        if let Some(lifeline) = &self.lifeline {
            lifeline.cut();
        }
    }

    pub fn was_stopped(&self) -> bool {
        self.was_stopped.load(Relaxed)
    }

    /// Whether it has ended since the last read.
    pub fn has_ended_unnoticed(&self) -> bool {
        !self.is_running() && !self.end_was_read.load(Relaxed)
    }

    pub fn recent(&self) -> Recent {
        self.shared.recent.locked().clone()
    }

    pub(super) fn take_input(&self) -> Option<ChildStdin> {
        self.input.locked().take()
    }

    /// As [`Capture::take`], of the standard output.
    pub(super) fn take_output(&self) -> (Vec<u8>, u64) {
        self.shared.streams[0].locked().take()
    }

    /// The output since the last read.
    pub fn read(&self) -> Outcome {
        let code = self.code();
        let [(stdout, out_omitted), (stderr, err_omitted)] =
            self.shared.streams.each_ref().map(|it| it.locked().take());
        let may_complain = code.is_some_and(|code| code != 0) || self.line.contains("2>&1");
        let blocked = self.limits.as_ref().and_then(|limits| limits.explain(&stdout, &stderr, may_complain, code));
        self.end_was_read.fetch_or(code.is_some(), Relaxed);
        let left_running = code.is_some() && self.lifeline.as_ref().is_some_and(Lifeline::has_leftovers);
        Outcome {
            code,
            stdout,
            stderr,
            omitted: out_omitted + err_omitted,
            left_running,
            blocked,
            ..Outcome::default()
        }
    }

    /// The ports that it listens on, each with the port of this machine that leads there. Only Linux can tell.
    pub fn ports(&self) -> BTreeMap<u16, Option<u16>> {
        #[cfg(target_os = "linux")]
        let ports = self.supervisor.filter(|_| self.is_running()).map(super::platform::listening_ports);
        #[cfg(not(target_os = "linux"))]
        let ports = None::<Vec<u16>>;
        let opened = self.opened.locked();
        let outer = |port| if self.has_own_loopback { opened.get(&port).map(|it| it.0) } else { Some(port) };
        ports.into_iter().flatten().take(MAX_PORTS).map(|port| (port, outer(port))).collect()
    }

    pub fn close_ports(&self) {
        self.opened.locked().clear();
    }

    /// Lets the user's programs reach the port for as long as the command runs.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    pub(super) fn expose(&self, sandbox: &Sandbox, port: u16) -> Result<u16> {
        let mut opened = self.opened.locked();
        anyhow::ensure!(self.is_running(), "the command has ended");
        anyhow::ensure!(opened.len() < MAX_PORTS || opened.contains_key(&port), "it has {MAX_PORTS} open ports");
        #[cfg(target_os = "linux")]
        let (outer, forward) = sandbox.expose(port).map(|forward| (forward.outer, forward))?;
        #[cfg(not(target_os = "linux"))]
        let (outer, forward) = (port, Arc::new(()));
        opened.insert(port, (outer, forward));
        Ok(outer)
    }

    /// The changes to protected paths since the last look.
    pub fn tampering(&self) -> Vec<Tampering> {
        self.watch.locked().look()
    }
}

/// Feeds the child, collects its output and records its end, each on a thread of its own.
fn follow(mut child: Child, input: Vec<u8>, shared: &Arc<Shared>) -> std::io::Result<()> {
    if let Some(mut stdin) = child.stdin.take() {
        // A program may well exit without reading it all.
        thread::Builder::new().spawn(move || drop(stdin.write_all(&input)))?;
    }
    let (reading, all_read) = mpsc::channel::<()>();
    let stdout = child.stdout.take().map(|pipe| Box::new(pipe) as Box<dyn Read + Send>);
    let stderr = child.stderr.take().map(|pipe| Box::new(pipe) as Box<dyn Read + Send>);
    for (index, pipe) in stdout.into_iter().chain(stderr).enumerate() {
        let (shared, reading) = (shared.clone(), reading.clone());
        thread::Builder::new().spawn(move || {
            shared.collect(index, pipe);
            drop(reading);
        })?;
    }
    let shared = shared.clone();
    thread::Builder::new().spawn(move || {
        let code = child.wait().ok().and_then(|status| status.code()).unwrap_or(128 + 9);
        let _ = all_read.recv_timeout(DRAIN);
        *shared.code.locked() = Some(code);
        shared.ended.notify_all();
    })?;
    Ok(())
}

impl Shared {
    fn collect(&self, stream: usize, mut pipe: impl Read) {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            match pipe.read(&mut buffer) {
                Ok(size @ 1..) => self.push(stream, &buffer[..size]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return self.recent.locked().end(stream),
            }
        }
    }

    fn push(&self, stream: usize, bytes: &[u8]) {
        self.streams[stream].locked().push(bytes);
        if stream == 1 || !self.is_piped {
            self.recent.locked().push(stream, bytes);
        }
    }
}
