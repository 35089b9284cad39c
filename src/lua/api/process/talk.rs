//! `space.process.talk`: a two-way pipe to a process that the host keeps from call to call.

use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use mlua::{Function, Lua, LuaString, MultiValue, Table, Value};

use super::admission::{Level, admit, judge};
use super::background;
use super::convert::{DEFAULT_TIMEOUT, parse, seconds};
use crate::lua::api::Api;
use crate::lua::{Call, json};
use crate::process::{MAX_OUTPUT, Pipe, Request, Until};

const MAX_STATE_BYTES: usize = 4 << 20;

/// One call's use of a pipe, which outlives it.
struct Lease(Arc<Pipe>);

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("talk", |lua, call, (name, program, options, work): (String, Value, Table, Function)| {
        for option in ["copy", "stdin", "max_output", "unconfined", "approved"] {
            ensure!(options.get::<Value>(option)?.is_nil(), "a pipe can't have `{option}`; use `run` or `start`");
        }
        let timeout = seconds(options.get("timeout")?, DEFAULT_TIMEOUT)?;
        let request = Request { piped: true, ..parse(call, program, &options, MAX_OUTPUT)? };
        let folder = request.cwd.display().to_string();
        let Some(pipe) = connect(call, &name, request, &options)? else { return Ok(MultiValue::new()) };
        let deadline = Instant::now() + timeout;
        let turn = call.wait(async { tokio::time::timeout(timeout, pipe.turn.lock()).await })?;
        let mut kept = turn.ok().with_context(|| format!("another call is using the pipe {name}"))?;

        let lease = Rc::new(Lease(pipe.clone()));
        let handle = handle(lua, call, &lease, deadline)?;
        let state = json::to_lua(lua, &kept)?;
        handle.raw_set("folder", folder)?;
        let results = call.in_module(|| work.call::<MultiValue>((handle, &state)));
        drop(lease);
        // Also after an error, since the process remembers what it was sent.
        match json::from_lua(lua, &state).ok().filter(|state| state.to_string().len() <= MAX_STATE_BYTES) {
            Some(state) => *kept = state,
            None => {
                call.host.runner.close_pipe(&pipe);
                results?;
                bail!("the state of the pipe {name} must be JSON of at most 4 MB, so the pipe was closed");
            }
        }
        Ok(results?)
    })
}

/// The pipe of that name, which is started if there is none, or one that was started differently.
fn connect(call: &Call, name: &str, mut request: Request, options: &Table) -> Result<Option<Arc<Pipe>>> {
    let (host, mut judged) = (&call.host, request.clone());
    judge(call, &mut judged, Level::AsJudged)?;
    let mut identity = format!("{:?}", (request.line(), &request.cwd, request.network, judged.read_only));
    let name = if judged.unasked && !host.runner.can_write(&judged) {
        // The sandbox hides the secret files that it found at the start, and not one that replaced them.
        let root = &host.places.root;
        let stamp = |path| (root.join(&path).metadata().and_then(|file| file.modified()).ok(), path);
        identity += &format!("{:?}", Vec::from_iter(host.secrets.in_project().0.into_iter().map(stamp)));
        format!(":{name}")
    } else {
        ensure!(!host.gate.planning(), "While planning, only a pipe that runs unasked may be used.");
        // Whoever writes to it has what was approved, so no other module may.
        format!("{}:{name}", call.module.source.path)
    };
    if let Some(pipe) = host.runner.pipe(&name).filter(|pipe| pipe.identity == identity) {
        return Ok(Some(pipe));
    }
    if admit(call, &mut request, options)?.is_none() {
        return Ok(None);
    }
    let job = background::launch(call, request, |request| host.runner.spawn(request).map(Arc::new))?;
    host.runner.keep_pipe(&name, identity, job).map(Some)
}

/// The table through which Lua talks to a process. Its functions work until `lease` is dropped.
fn handle(lua: &Lua, call: &Arc<Call>, lease: &Rc<Lease>, deadline: Instant) -> Result<Table> {
    let leased =
        |lease: &Weak<Lease>| lease.upgrade().context("a pipe works only inside the function that was given it");
    let [writing, reading, closing] = std::array::from_fn(|_| Rc::downgrade(lease));
    let write = call.function(lua, move |_, _, text: Value| {
        leased(&writing)?.0.write(text.as_string().context("write takes a string")?.as_bytes().to_vec())
    })?;
    let read =
        call.function(lua, move |lua, call, arguments| read(lua, call, &leased(&reading)?.0, deadline, arguments))?;
    let close =
        call.function(lua, move |_, call, ()| leased(&closing).map(|lease| call.host.runner.close_pipe(&lease.0)))?;
    Ok(lua.create_table_from([("write", write), ("read", read), ("close", close)])?)
}

fn read(
    lua: &Lua,
    call: &Call,
    pipe: &Arc<Pipe>,
    deadline: Instant,
    (until, wait): (Value, Option<f64>),
) -> Result<(Option<LuaString>, Option<String>)> {
    let until = match until {
        Value::Nil => Until::Text(b"\n".to_vec()),
        Value::String(text) => Until::Text(text.as_bytes().to_vec()),
        Value::Integer(count @ 0..) => Until::Bytes(count.try_into()?),
        _ => bail!("read takes a number of bytes, or the text to stop after"),
    };
    let (now, wait) = (Instant::now(), seconds(wait, Duration::from_secs(3600))?);
    // A process that never stops talking must not hold the call past its time.
    let text = if now < deadline { pipe.read(&until, deadline.min(now + wait), &call.cancel)? } else { None };
    let ending = pipe.job.code().filter(|_| text.is_none()).map(|code| {
        let last = pipe.job.recent().last(3, &call.host.secrets).concat();
        format!("it ended with exit status {code}\n{last}").trim_end().to_owned()
    });
    Ok((text.map(|text| lua.create_string(text)).transpose()?, ending))
}
