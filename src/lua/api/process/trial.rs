//! The option `copy` of `space.process.run`: a command in a throwaway copy of the project.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use mlua::{Lua, Value};

use super::admission::{Level, judge};
use super::execute::with_checkpoint;
use crate::event::{Access, CommandKind, Effect, Event};
use crate::gate::Denied;
use crate::lua::Call;
use crate::process::{Outcome, Protection, Request};
use crate::workspace::Variant;

/// What one module's call has been through, so that a search of hundreds of drafts asks once and shows one line.
#[derive(Default)]
struct Trials {
    approved: Option<bool>,
    shown: HashSet<String>,
}

pub(super) fn parse(call: &Call, option: Value) -> Result<Variant> {
    let table = match option {
        Value::String(name) if name.as_bytes()[..] == b"original"[..] => return Ok(Variant::Original),
        Value::Table(table) => table,
        _ => bail!("`copy` is \"original\", or a table of paths and their texts"),
    };
    let mut files = BTreeMap::new();
    for pair in table.pairs::<Value, Value>() {
        let (Value::String(path), text) = pair? else { bail!("the keys of `copy` are paths, and its values texts") };
        let path = path.to_string_lossy();
        let (file, bytes) = match text {
            Value::String(text) => (call.host.workspace.locate(&path)?, Some(restored(call, &text))),
            Value::Boolean(false) => (call.host.workspace.locate_entry(&path)?, None),
            other => bail!("`copy` has a {} for {path}; give its text, or false to remove it", other.type_name()),
        };
        let is_possible = !file.relative.as_os_str().is_empty() && (bytes.is_none() || !file.absolute.is_dir());
        ensure!(is_possible, "{} is a folder; name a file in `copy`", file.name());
        files.insert(file.relative, bytes);
    }
    Ok(Variant::With(files))
}

/// A draft may hold the placeholder of a secret that its file holds.
fn restored(call: &Call, text: &mlua::LuaString) -> Vec<u8> {
    text.to_str().map_or_else(|_| text.as_bytes().to_vec(), |text| call.host.secrets.restore(&text).as_bytes().to_vec())
}

/// False where it would take a question that may not be asked.
pub(super) fn admit(lua: &Lua, call: &Call, request: &mut Request, variant: &Variant, may_ask: bool) -> Result<bool> {
    ensure!(!request.network && !request.unconfined, "`copy` goes with neither `network` nor `unconfined`");
    let (host, gate) = (&call.host, &call.host.gate);
    let has_drafts = matches!(variant, Variant::With(files) if !files.is_empty());
    let (mut class, mut access) = judge(call, request, Level::AsJudged)?;
    // The real project is out of its reach on any system.
    if access == Access::PartialSandbox {
        access = Access::Sandbox;
    }
    if has_drafts {
        // A rule about the command says nothing about the code that it is given to run.
        class.kind = class.kind.max(CommandKind::Check);
        class.unapproved = None;
        if access == Access::Sandbox {
            access = Access::Trial;
        }
    }
    let (line, sandboxed) = (request.line(), access != Access::NoSandbox);
    let is_ordinary = sandboxed && class.kind < CommandKind::Secret;
    let effect = Effect::Command { line: line.clone(), cwd: request.cwd.clone(), class, access };
    let shares_answer = is_ordinary && !gate.planning() && !gate.forbids(&effect);
    match remembered(lua, |trials| trials.approved).filter(|_| shares_answer) {
        Some(true) => {}
        _ if gate.allows(&effect) => {}
        _ if !may_ask => return Ok(false),
        Some(false) => return Err(Denied("Trials in a copy were not approved. Don't try this again.".into()).into()),
        None => {
            let answer = call.approve(effect);
            if shares_answer && access == Access::Trial {
                remembered(lua, |trials| trials.approved = Some(answer.is_ok()));
            }
            answer?;
        }
    }
    if remembered(lua, |trials| trials.shown.insert(line.clone())) {
        host.events.send(Event::Command { line, sandboxed });
    }
    Ok(true)
}

fn remembered<T>(lua: &Lua, work: impl FnOnce(&mut Trials) -> T) -> T {
    let mut trials: Trials = lua.remove_app_data().unwrap_or_default();
    let result = work(&mut trials);
    lua.set_app_data(trials);
    result
}

pub(super) fn run(call: &Call, request: Request, variant: Variant, timeout: Duration) -> Result<Outcome> {
    let host = &call.host;
    let fill = |folder: &Path, mounts: bool| host.checkpoints.fill_copy(folder, variant, mounts);
    let start = |request: Request| host.runner.run_in_copy(request, fill, timeout, &call.cancel);
    match host.runner.protection() {
        // Nothing keeps the command from the real project.
        Protection::None(_) => with_checkpoint(call, request, start),
        _ => start(request),
    }
}
