//! A command and its options as Lua gives them, and its outcome as Lua gets it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use mlua::{Lua, Table, Value};

use crate::lua::{Call, Risk};
use crate::process::{MAX_OUTPUT, Outcome, Program, Request, Tampering};
use crate::secrets::placeholders;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    "cwd", "timeout", "stdin", "env", "network", "unconfined", "read_only", "approved", "max_output", "ask", "copy",
    "quiet", "serve",
];

pub fn may_start(call: &Call) -> Result<()> {
    call.require(Risk::External).or(call.require(Risk::Shell))
}

pub fn seconds(given: Option<f64>, default: Duration) -> Result<Duration> {
    let Some(given) = given else { return Ok(default) };
    let time = Duration::try_from_secs_f64(given).ok().filter(|time| *time <= MAX_TIMEOUT);
    time.with_context(|| format!("the timeout is in seconds, up to {}; got {given}", MAX_TIMEOUT.as_secs()))
}

pub fn parse(call: &Call, program: Value, options: &Table, max_output: usize) -> Result<Request> {
    may_start(call)?;
    for name in options.pairs::<String, Value>().map(|pair| pair.map(|(name, _)| name)) {
        let name = name?;
        ensure!(OPTIONS.contains(&name.as_str()), "no option {name:?}; there are {}", OPTIONS.join(", "));
    }
    let program = match program {
        Value::String(line) => Program::Shell(line.to_str()?.to_owned()),
        Value::Table(argv) => Program::Argv(argv.sequence_values().collect::<mlua::Result<_>>()?),
        other => bail!("the command must be a line of shell or a list of words, not {}", other.type_name()),
    };
    program.check()?;
    let folder = options.get::<Option<String>>("cwd")?.filter(|folder| !folder.is_empty());
    let folder = folder.as_deref().unwrap_or(".");
    let cwd = call.host.workspace.locate(folder)?.absolute;
    ensure!(cwd.is_dir(), "cwd {folder:?} is not a folder of the project; leave cwd out to run in its root");
    let env = options.get::<Option<BTreeMap<String, String>>>("env")?.unwrap_or_default();
    for (name, value) in &env {
        let is_valid = !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0');
        ensure!(is_valid, "the variable {name:?} has a character that an environment can't hold");
    }
    let request = Request {
        stdin: options.get::<Option<mlua::LuaString>>("stdin")?.map_or_else(Vec::new, |text| text.as_bytes().to_vec()),
        read_only: options.get("read_only")?,
        quiet: options.get("quiet")?,
        network: options.get("network")?,
        unconfined: options.get("unconfined")?,
        max_output: options.get::<Option<usize>>("max_output")?.unwrap_or(max_output).min(MAX_OUTPUT),
        env,
        ..Request::new(program, cwd)
    };
    if let Some(placeholder) = placeholders(&request.line()).next() {
        bail!("{placeholder} only stands for a secret. Name its variable, or change its file with edit_file");
    }
    call.require(if request.unconfined { Risk::External } else { Risk::Shell })?;
    if request.read_only {
        ensure!(!request.network && !request.unconfined, "`read_only` goes with neither `network` nor `unconfined`");
    }
    ensure!(request.read_only || !request.quiet, "only a command that is `read_only` may be `quiet`");
    Ok(request)
}

pub fn may_ask(options: &Table) -> Result<bool> {
    Ok(options.get::<Option<bool>>("ask")? != Some(false))
}

pub fn give(lua: &Lua, outcome: Outcome) -> Result<Table> {
    let remarks: Vec<_> =
        outcome.blocked.into_iter().chain(outcome.tampering.iter().map(Tampering::to_string)).collect();
    let result = lua.create_table()?;
    result.raw_set("code", outcome.code)?;
    result.raw_set("stdout", lua.create_string(outcome.stdout)?)?;
    result.raw_set("stderr", lua.create_string(outcome.stderr)?)?;
    result.raw_set("omitted", outcome.omitted)?;
    result.raw_set("timed_out", outcome.timed_out)?;
    result.raw_set("left_running", outcome.left_running.then_some(true))?;
    result.raw_set("blocked", (!remarks.is_empty()).then(|| remarks.join(" ")))?;
    Ok(result)
}
