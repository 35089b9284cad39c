//! `space.modules`: listing and reading modules. `authoring` adds the functions that check and write them.

use anyhow::Result;
use serde_json::json;

use super::{Api, skill};
use crate::lua::{Call, Definitions, Kind, Risk, json, log, templates};
use crate::store::read_text;

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("list", |lua, call, kind: Option<String>| {
        json::give(lua, call.host.module_summaries(kind.as_deref().map(Kind::parse).transpose()?))
    })?;
    api.function("read", |lua, call, (kind, name): (String, String)| {
        call.require(Risk::Read)?;
        json::give(lua, read(call, Kind::parse(&kind)?, &name)?)
    })?;
    api.function("skill", |lua, call, (name, path): (String, Option<String>)| {
        call.require(Risk::Read)?;
        let skill = call.host.registry.find(Kind::Skill, &name)?;
        json::give(lua, skill::read(&call.host, &skill, path.as_deref())?)
    })?;
    api.function("reload", |lua, call, ()| {
        call.host.registry.refresh();
        json::give(lua, call.host.registry.problems())
    })?;
    api.function("log", |lua, call, count: Option<usize>| {
        call.require(Risk::Read)?;
        json::give(lua, log::last(&call.host.places, count.unwrap_or(log::DEFAULT_LINES)))
    })?;
    api.pure("reference", |_, topic: Option<String>| Definitions::read().reference(topic.as_deref()))?;
    api.pure("template", |_, (kind, name): (String, String)| {
        Ok(<(String, String)>::from(templates::texts(Kind::parse(&kind)?, &name)?))
    })
}

/// The file as it is saved, which may not be the version in force.
fn read(call: &Call, kind: Kind, name: &str) -> Result<serde_json::Value> {
    let host = &call.host;
    let project = host.gate.trust.holds().then(|| (host.places.project_config(), "project"));
    for (root, layer) in project.into_iter().chain([(host.places.config.clone(), "user")]) {
        let Some([path, test]) = templates::paths(&root, kind, name).ok().filter(|[path, _]| path.exists()) else {
            continue;
        };
        return Ok(json!({ "path": path, "source": layer, "text": read_text(&path)?, "test": read_text(&test).ok() }));
    }
    let module = host.registry.find(kind, name)?;
    Ok(json!({ "path": module.source.path, "source": module.layer.to_string(), "text": module.source.text }))
}
