//! `space.modules`: what is loaded, and an editable copy of a module.

use anyhow::ensure;

use super::Api;
use crate::script::{Kind, json};

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("list", |lua, call, kind: String| {
        let modules = call.host.registry.list(Kind::parse(&kind)?);
        json::give(lua, modules.iter().map(|module| module.summary()).collect::<Vec<_>>())
    })?;
    api.function("eject", |_, call, (kind, name): (String, String)| {
        ensure!(call.is_consented(), "only a built-in command that the user typed may eject a module");
        Ok(call.host.eject(Kind::parse(&kind)?, &name)?.display().to_string())
    })
}
