//! `space.backend`: the programs, the permission and the bridge of one turn.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use mlua::{LuaString, Table};
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::bridge::{Bridge, BridgedCall};
use crate::event::Effect;
use crate::lua::api::{Api, Installer, or_reason, report_tampering};
use crate::lua::{Call, Layer, Risk, json};
use crate::net::{Frames, Framing};
use crate::process::{Job, Program, Request};
use crate::session::Agent;
use crate::session::mcp_server::Offer;
use crate::sync::Locked;
use crate::text::tail;

const MAX_PROGRAMS: usize = 8;
const MAX_SECRET_FILES: usize = 500;
const KEPT_STDERR: usize = 4000;
const POLL: Duration = Duration::from_millis(20);

/// What a turn holds until `release`.
pub struct Resources {
    agent: Arc<Agent>,
    bridged_calls: mpsc::Sender<BridgedCall>,
    /// Private, and removed with the turn.
    pub folder: TempDir,
    pub ended: CancellationToken,
    programs: Mutex<Vec<RunningProgram>>,
    /// Set once the back end may write. While it lives, no change to `.space/` is taken for the user's own.
    writing: Mutex<Option<Arc<()>>>,
}

struct RunningProgram {
    job: Job,
    lines: Frames,
    stderr: String,
}

impl Resources {
    pub fn new(
        agent: &Arc<Agent>,
        bridged_calls: mpsc::Sender<BridgedCall>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("space-").tempdir().context("cannot make a temporary folder")?;
        Ok(Self {
            agent: agent.clone(),
            bridged_calls,
            folder,
            ended: cancel.child_token(),
            programs: Mutex::default(),
            writing: Mutex::default(),
        })
    }

    /// Ends the programs, then records what they changed. It blocks.
    pub fn release(&self) {
        self.ended.cancel();
        let (host, programs) = (&self.agent.host, std::mem::take(&mut *self.programs.locked()));
        programs.iter().for_each(|program| program.job.stop());
        let Some(_distrust) = self.writing.locked().take() else { return };
        host.checkpoints.after_command();
        for program in &programs {
            report_tampering(&program.job.tampering(), &host.gate, &host.events);
        }
    }

    /// Choosing a built-in back end is the consent to its program. Plan mode binds what the program may do.
    fn start(&self, call: &Call, argv: Vec<String>, options: &Table) -> Result<usize> {
        call.require(Risk::External)?;
        let mut request = Request::new(Program::Argv(argv), call.host.places.root.clone());
        request.program.check()?;
        let effect = Effect::External { line: request.line() };
        if call.chain().any(|call| call.module.layer != Layer::BuiltIn) || call.host.gate.forbids(&effect) {
            call.approve(effect)?;
        }
        request.unconfined = true;
        request.env = options.get::<Option<BTreeMap<String, String>>>("env")?.unwrap_or_default();
        request.stdin =
            options.get::<Option<LuaString>>("stdin")?.map_or_else(Vec::new, |text| text.as_bytes().to_vec());
        let mut programs = self.programs.locked();
        ensure!(programs.len() < MAX_PROGRAMS, "a turn may start {MAX_PROGRAMS} programs");
        let job = call.host.runner.spawn(request)?;
        programs.push(RunningProgram { job, lines: Frames::new(Framing::Lines), stderr: String::new() });
        Ok(programs.len())
    }

    fn permit(&self, call: &Call, write: bool, network: bool) -> Result<bool> {
        let asked = call.approve(Effect::Delegate { agent: call.module.name.clone(), write, network });
        // The back end goes on with less, or fails.
        call.host.gate.take_denied();
        asked?;
        if write && self.writing.locked().replace(call.host.gate.trust.suspect()).is_none() {
            call.off_clock(|| call.host.checkpoints.before_command(None));
        }
        Ok(true)
    }
}

impl RunningProgram {
    /// `None` once the program has ended, or `wait` has passed.
    fn next_line(&mut self, wait: Duration, cancel: &CancellationToken) -> Result<Option<Vec<u8>>> {
        let (began, mut has_ended) = (Instant::now(), false);
        loop {
            let line = self.lines.pop();
            if line.is_some() || has_ended || began.elapsed() > wait {
                return Ok(line);
            }
            self.job.wait(POLL, cancel);
            ensure!(!cancel.is_cancelled(), "interrupted");
            let output = self.job.read();
            ensure!(output.omitted == 0, "the program wrote over 32 MB at once");
            self.lines.push(&output.stdout)?;
            self.stderr.push_str(&String::from_utf8_lossy(&output.stderr));
            self.stderr = tail(&self.stderr, KEPT_STDERR).into();
            has_ended = output.code.is_some();
            if has_ended {
                self.lines.finish();
            }
        }
    }
}

/// The secret files that the gate would ask about.
fn secret_files(call: &Call) -> Result<Vec<PathBuf>> {
    let (mut found, is_partial) = call.host.secrets.in_project();
    found.retain(|path| !call.host.gate.allows(&Effect::ReadSecret { path: path.to_string_lossy().into() }));
    ensure!(!is_partial, "the project is too large to search for secret files; start in a smaller folder");
    ensure!(
        found.len() <= MAX_SECRET_FILES,
        "over {MAX_SECRET_FILES} files may hold secrets; allow those that don't with a `secrets` rule in config.toml"
    );
    Ok(found.iter().filter_map(|path| dunce::canonicalize(call.host.places.root.join(path)).ok()).collect())
}

pub fn extension(resources: &Arc<Resources>) -> (&'static str, Installer) {
    let resources = resources.clone();
    ("backend", Arc::new(move |api: &Api| install(api, &resources)))
}

fn install(api: &Api, resources: &Arc<Resources>) -> mlua::Result<()> {
    let turn = resources.clone();
    api.function("start", move |lua, call, (argv, options): (Vec<String>, Option<Table>)| {
        turn.start(call, argv, &options.map_or_else(|| lua.create_table(), Ok)?)
    })?;
    let turn = resources.clone();
    api.function("read_line", move |lua, call, (id, seconds): (usize, Option<f64>)| {
        call.require(Risk::External)?;
        let wait = seconds.map_or(Ok(Duration::MAX), Duration::try_from_secs_f64).context("the wait is in seconds")?;
        let mut programs = turn.programs.locked();
        let Some(program) = programs.get_mut(id.wrapping_sub(1)) else { bail!("there is no program {id}") };
        if let Some(line) = program.next_line(wait, &call.cancel)? {
            return Ok((Some(lua.create_string(line)?), None));
        }
        let ending = json::give(lua, json!({ "code": program.job.code(), "stderr": program.stderr.trim() }))?;
        Ok((None, Some(ending)))
    })?;
    let turn = resources.clone();
    api.function("permit", move |_, call, wanted: Table| {
        call.require(Risk::External)?;
        Ok(or_reason(turn.permit(call, wanted.get("write")?, wanted.get("network")?)))
    })?;
    api.function("off_limits", |lua, call, ()| {
        call.require(Risk::External)?;
        let mut hidden = call.host.secrets.credentials();
        hidden.extend(secret_files(call)?);
        let read_only = Vec::from_iter(dunce::canonicalize(call.host.places.project_config()));
        json::give(lua, serde_json::to_value(BTreeMap::from([("hidden", hidden), ("read_only", read_only)]))?)
    })?;
    let turn = resources.clone();
    api.function("bridge", move |_, call, ()| {
        call.require(Risk::External)?;
        let bridge =
            Bridge { offer: Offer::new(&turn.agent)?, calls: turn.bridged_calls.clone(), ended: turn.ended.clone() };
        bridge.open(&turn.folder.path().join("tools"))
    })
}
