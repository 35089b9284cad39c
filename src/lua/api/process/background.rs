//! The part of `space.process` for commands that outlast their call.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use mlua::{Table, Value};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::admission::{Admission, admit, is_for_the_voice};
use super::convert::{give, may_start, parse, seconds};
use super::execute::{open_checkpoint, report_tampering};
use crate::event::{Direction, Effect, Event};
use crate::lua::api::Api;
use crate::lua::{Call, Host, Risk, json};
use crate::process::{Job, Request};
use crate::text::head;

/// Kept of each stream, between two reads.
const OUTPUT_BYTES: usize = 1 << 20;
/// How often a running command's ports and the protected paths are looked at.
const WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// How often its ports are looked at while a call waits for them.
const PORT_INTERVAL: Duration = Duration::from_millis(100);
const TAIL_LINES: usize = 100;

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("start", |lua, call, (program, options): (Value, Option<Table>)| {
        let options = options.map_or_else(|| lua.create_table(), Ok)?;
        ensure!(options.get::<Value>("copy")?.is_nil(), "a background command can't have a `copy`; use `run`");
        let mut request = parse(call, program, &options, OUTPUT_BYTES)?;
        request.serves = options.get::<bool>("serve")? && call.require(Risk::Network).is_ok();
        request.quiet |= is_for_the_voice(call, &request);
        let Some(admission) = admit(call, &mut request, &options)? else { return Ok(None) };
        // The question said that its ports would be opened. In a module's test, no person answered it.
        request.may_open_ports = request.serves && admission == Admission::Asked && call.host.stage.get().is_none();
        let (host, mut id) = (&call.host, 0);
        let job = launch(call, request, |request| {
            let (number, job) = host.runner.start(request)?;
            id = number;
            Ok(job)
        })?;
        if !job.is_quiet {
            tell_jobs(host);
            let host = Arc::downgrade(host);
            std::thread::Builder::new().spawn(move || monitor(&host, id, &job))?;
        }
        Ok(Some(id))
    })?;
    api.function("read", |lua, call, (id, wait): (i64, Option<f64>)| {
        let job = job(call, id)?;
        job.wait(seconds(wait, Duration::ZERO)?, &call.cancel);
        give(lua, job.read())
    })?;
    api.function("stop", |lua, call, id: i64| {
        let job = job(call, id)?;
        job.stop();
        job.close_ports();
        tell_jobs(&call.host);
        give(lua, job.read())
    })?;
    api.function("tail", |_, call, id: i64| Ok(job(call, id)?.recent().last(TAIL_LINES, &call.host.secrets).concat()))?;
    api.function("ports", |lua, call, (id, wait): (i64, Option<f64>)| {
        let (job, host, deadline) = (job(call, id)?, &call.host, Instant::now() + seconds(wait, Duration::ZERO)?);
        while job.ports().is_empty() && job.is_running() && !call.cancel.is_cancelled() && Instant::now() < deadline {
            job.wait(PORT_INTERVAL, &call.cancel);
        }
        let may_ask = wait.is_some() && host.gate.grants().interactive && call.require(Risk::Network).is_ok();
        let entry = |(port, outer): (u16, Option<u16>)| {
            let is_approved = || {
                let asks = may_ask && job.serves && !host.gate.planning() && !host.gate.forbids(&inward(port));
                may_open(host, &job, port) || asks && call.approve(inward(port)).is_ok()
            };
            match outer.map(Ok).or_else(|| is_approved().then(|| host.runner.expose(&job, port))) {
                Some(Ok(outer)) => json!({ "port": port, "url": url(outer) }),
                Some(Err(error)) => json!({ "port": port, "problem": error.to_string() }),
                None => json!({ "port": port }),
            }
        };
        json::give(lua, Vec::from_iter(job.ports().into_iter().map(entry)))
    })?;
    api.function("list", |lua, call, ()| {
        may_start(call)?;
        let list = lua.create_table()?;
        for (job, id) in call.host.runner.jobs().iter().zip(1..) {
            let entry = lua.create_table_from([("line", job.line.as_str())])?;
            entry.raw_set("id", id)?;
            entry.raw_set("code", job.code())?;
            entry.raw_set("died", (job.serves && job.has_ended_unnoticed()).then_some(true))?;
            list.raw_push(entry)?;
        }
        Ok(list)
    })
}

/// Records what the command changes, and watches the protected paths, for as long as it runs.
pub fn launch(call: &Call, mut request: Request, start: impl FnOnce(Request) -> Result<Arc<Job>>) -> Result<Arc<Job>> {
    let host = &call.host;
    let distrust = host.runner.can_write_modules(&request).then(|| host.gate.trust.suspect());
    let can_write = host.runner.can_write(&request) && !is_for_the_voice(call, &request);
    if can_write {
        open_checkpoint(call, &mut request);
    }
    let started = start(request);
    if can_write {
        let job = started.as_ref().ok().cloned();
        host.checkpoints.follow(move || job.as_ref().is_some_and(|job| job.is_running()));
    }
    let job = started?;
    let (watched, gate, events) = (job.clone(), host.gate.clone(), host.events.clone());
    std::thread::Builder::new().spawn(move || {
        let (_distrust, mut has_ended) = (distrust, false);
        while !has_ended {
            has_ended = watched.wait(WATCH_INTERVAL, &CancellationToken::new());
            report_tampering(&watched.tampering(), &gate, &events);
        }
    })?;
    Ok(job)
}

/// Tells the user each address at which the command comes to serve, and an end that nobody asked for.
///
/// The reference to the host is weak, since a host that this thread held would not clean up when space exits.
fn monitor(host: &Weak<Host>, id: usize, job: &Job) {
    let (line, mut told) = (head(job.line.lines().next().unwrap_or_default(), 80), BTreeSet::new());
    while !job.wait(WATCH_INTERVAL, &CancellationToken::new()) {
        for (port, outer) in if job.serves { job.ports() } else { Default::default() } {
            let Some(host) = host.upgrade() else { return };
            let outer = outer.or_else(|| may_open(&host, job, port).then(|| host.runner.expose(job, port).ok())?);
            if let Some(outer) = outer.filter(|outer| told.insert(*outer)) {
                host.events.notice(host.secrets.mask(&format!("`{line}` serves {}.", url(outer))));
            }
        }
    }
    job.close_ports();
    let Some(host) = host.upgrade().filter(|_| !job.was_stopped()) else { return };
    tell_jobs(&host);
    if let Some(code) = job.code().filter(|code| *code != 0 || !told.is_empty()) {
        let notice = format!("`{line}` ended with exit status {code}. /jobs {id} shows its output.");
        host.events.notice(host.secrets.mask(&notice));
    }
}

fn inward(port: u16) -> Effect {
    Effect::Port { port, direction: Direction::In }
}

fn may_open(host: &Host, job: &Job, port: u16) -> bool {
    let is_approved = job.may_open_ports && !host.gate.forbids(&inward(port)) || host.gate.allows(&inward(port));
    job.serves && is_approved && !host.gate.planning()
}

fn url(port: u16) -> String {
    format!("http://localhost:{port}")
}

fn tell_jobs(host: &Host) {
    host.runner.with_running(|jobs| {
        let running = jobs.iter().filter(|job| !job.is_quiet).map(|job| host.secrets.mask(&job.line)).collect();
        host.events.send(Event::Jobs { running });
    });
}

fn job(call: &Call, id: i64) -> Result<Arc<Job>> {
    may_start(call)?;
    let jobs = call.host.runner.jobs();
    let job = usize::try_from(id).ok().and_then(|id| jobs.get(id.checked_sub(1)?));
    job.cloned().ok_or_else(|| match jobs.len() {
        0 => anyhow!("no command has been started in the background"),
        last => anyhow!("there is no background command {id}; the last one is {last}"),
    })
}
