//! `space.checkpoint`: the record of what each turn changed, and ways back.

use anyhow::Result;
use mlua::{Lua, Value};
use serde::Deserialize;

use super::Api;
use super::fs::{admit, carry_out};
use crate::event::{Effect, Event};
use crate::lua::{Call, Risk, json};
use crate::workspace::HistoryDirection;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    id: Option<String>,
    preview: bool,
}

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("turns", |lua, call, ()| {
        call.require(Risk::Read)?;
        json::give(lua, call.host.checkpoints.turns()?)
    })?;
    api.function("pending", |lua, call, ()| {
        call.require(Risk::Read)?;
        json::give(lua, call.host.checkpoints.pending())
    })?;
    api.function("original", |lua, call, path: String| {
        call.require(Risk::Read)?;
        let file = call.host.workspace.locate(&path)?;
        // A secret file that the turn deleted is as secret as one that is still there.
        let text = call.host.checkpoints.original(&file)?;
        if file.secret && text.is_some() {
            admit(lua, call, &file)?;
        }
        Ok(text)
    })?;
    api.function("undo", |lua, call, options: Value| restore(lua, call, HistoryDirection::Undo, &options))?;
    api.function("redo", |lua, call, options: Value| restore(lua, call, HistoryDirection::Redo, &options))?;
    api.function("undo_file", |lua, call, path: String| {
        call.require(Risk::Destructive)?;
        let plan = call.host.workspace.plan_revert(&call.host.checkpoints, &path, &|file| admit(lua, call, file))?;
        json::give(lua, carry_out(lua, call, &plan)?)
    })
}

fn restore(lua: &Lua, call: &Call, direction: HistoryDirection, options: &Value) -> Result<Value> {
    let (options, host): (Options, _) = (json::parse(lua, options)?, &call.host);
    call.require(if options.preview { Risk::Read } else { Risk::Destructive })?;
    let preview = match host.checkpoints.preview(direction, options.id.as_deref())? {
        Some(preview) if !options.preview => preview,
        preview => return json::give(lua, preview),
    };
    call.approve(Effect::Write { changes: preview.changes.clone(), protected: preview.protected })?;
    let done = host.checkpoints.restore(&preview)?;
    if !done.changes.is_empty() {
        host.events.send(Event::Changed { changes: done.changes.clone() });
    }
    json::give(lua, done)
}
