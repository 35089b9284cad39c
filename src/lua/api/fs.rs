//! `space.fs`: the project's files. Secret reads and all writes pass the gate here.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use mlua::{Lua, Table, Value};
use serde::Deserialize;

use super::Api;
use crate::event::{Change, Effect, Event};
use crate::lua::{Call, Risk, json};
use crate::text::some_of;
use crate::workspace::{ListOptions, Location, MAX_TEXT_BYTES, Operation, Plan, Query, Window, unified_diff};

/// The most entries that one listing or search returns.
const MAX_RESULTS: usize = 200_000;
const DEFAULT_RESULTS: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LinesArguments {
    offset: Option<usize>,
    limit: Option<usize>,
    bytes: Option<usize>,
    seen: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ListArguments {
    glob: Option<String>,
    depth: Option<usize>,
    folders: bool,
    limit: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SearchArguments {
    path: String,
    glob: Option<String>,
    literal: bool,
    ignore_case: bool,
    set_aside: Option<String>,
    text: Option<String>,
    limit: Option<usize>,
}

/// The secret files that this call was allowed to read, so that one edit asks once.
#[derive(Default)]
struct Admitted(HashSet<String>);

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("read", |lua, call, path: String| {
        call.host.workspace.read_text(&readable(lua, call, &path)?, MAX_TEXT_BYTES)
    })?;
    api.function("read_lines", |lua, call, (path, options): (String, Value)| {
        let LinesArguments { offset, limit, bytes, seen } = json::parse(lua, &options)?;
        let bytes = bytes.unwrap_or(usize::MAX).min(MAX_TEXT_BYTES as usize);
        let window = Window { first: offset.unwrap_or(1).max(1), lines: limit.unwrap_or(usize::MAX).max(1), bytes };
        json::give(lua, call.host.workspace.read_lines(&readable(lua, call, &path)?, window, seen, &call.cancel)?)
    })?;
    api.function("info", |lua, call, path: String| {
        call.require(Risk::Read)?;
        json::give(lua, call.host.workspace.info(&path)?)
    })?;
    api.function("list", |lua, call, (path, options): (Option<String>, Value)| {
        call.require(Risk::Read)?;
        let ListArguments { glob, depth, folders, limit } = json::parse(lua, &options)?;
        let start = call.host.workspace.locate(path.unwrap_or_default())?;
        let options = ListOptions { glob, depth, folders, limit: bounded(limit) };
        json::give(lua, call.host.workspace.list(&start, &options, &call.cancel)?)
    })?;
    api.function("search", |lua, call, (pattern, options): (String, Value)| {
        let SearchArguments { path, glob, literal, ignore_case, set_aside, text, limit } = json::parse(lua, &options)?;
        let query = Query { pattern, literal, ignore_case, glob, set_aside, text, limit: bounded(limit) };
        json::give(lua, call.host.workspace.search(&readable(lua, call, &path)?, &query, &call.cancel)?)
    })?;
    api.function("write", |lua, call, (path, text): (String, Value)| {
        apply(lua, call, &[Operation { path, text: Some(exact_text(&text)?), ..Operation::default() }])
    })?;
    api.function("apply", |lua, call, steps: Vec<Table>| {
        let step = |table: Table| {
            let text: Value = table.raw_get("text")?;
            let text = (!text.is_nil()).then(|| exact_text(&text)).transpose()?;
            Ok(Operation { text, ..json::parse(lua, &Value::Table(table))? })
        };
        apply(lua, call, &steps.into_iter().map(step).collect::<Result<Vec<_>>>()?)
    })?;
    api.pure("diff", |_, (name, before, after): (String, String, String)| {
        Ok(unified_diff(&name, Some(&before), Some(&after)))
    })
}

fn bounded(limit: Option<usize>) -> usize {
    limit.unwrap_or(DEFAULT_RESULTS).min(MAX_RESULTS)
}

/// Refuses what a lossy conversion would quietly damage.
fn exact_text(value: &Value) -> Result<String> {
    let text =
        value.as_string().with_context(|| format!("the text to write is a {}, not a string", value.type_name()))?;
    ensure!(text.as_bytes().len() as u64 <= 3 * MAX_TEXT_BYTES, "the text is over the limit of 32 MB");
    String::from_utf8(text.as_bytes().to_vec())
        .context("the text to write is not UTF-8; was it cut inside a character?")
}

fn readable(lua: &Lua, call: &Call, path: &str) -> Result<Location> {
    call.require(Risk::Read)?;
    let file = call.host.workspace.locate(path)?;
    if file.secret && file.absolute.exists() {
        admit(lua, call, &file)?;
    }
    Ok(file)
}

pub(super) fn admit(lua: &Lua, call: &Call, file: &Location) -> Result<()> {
    if lua.app_data_ref::<Admitted>().is_none_or(|admitted| !admitted.0.contains(&file.name())) {
        call.approve(Effect::ReadSecret { path: file.name() })?;
        remember(lua, [file.name()]);
    }
    Ok(())
}

fn remember(lua: &Lua, names: impl IntoIterator<Item = String>) {
    let mut admitted: Admitted = lua.remove_app_data().unwrap_or_default();
    admitted.0.extend(names);
    lua.set_app_data(admitted);
}

fn apply(lua: &Lua, call: &Call, steps: &[Operation]) -> Result<Value> {
    call.require(Risk::Write)?;
    let plan = call.host.workspace.plan(steps, &|file| admit(lua, call, file))?;
    json::give(lua, carry_out(lua, call, &plan)?)
}

/// One approval for the whole plan, then all of it or none.
pub fn carry_out(lua: &Lua, call: &Call, plan: &Plan) -> Result<Vec<Change>> {
    if plan.is_empty() {
        return Ok(Vec::new());
    }
    if plan.destructive {
        call.require(Risk::Destructive)?;
    }
    let changes = plan.changes()?;
    call.approve(Effect::Write { changes: changes.clone(), protected: plan.protected })?;
    if let lost @ [_, ..] = &plan.beyond_undo()[..] {
        call.approve(Effect::Destroy { paths: some_of(lost.to_vec()) })?;
    }
    call.host.workspace.commit(plan, &call.host.checkpoints)?;
    let (mut changes, mut masker) = (plan.without_secrets(changes), call.host.secrets.masker());
    changes.iter_mut().for_each(|change| change.diff = masker.mask(&change.diff));
    drop(masker);
    // A call knows what it has just written.
    remember(lua, changes.iter().map(|change| change.path.clone()));
    call.host.events.send(Event::Changed { changes: changes.clone() });
    Ok(changes)
}
