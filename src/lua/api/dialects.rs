//! `space.dialects`: the modules that read calls which a model wrote as text.

use mlua::{LuaString, Value};
use serde_json::json;

use super::Api;
use crate::lua::{Kind, call_module, json};

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("list", |lua, call, ()| {
        let dialects = call.host.registry.list(Kind::Dialect);
        let summaries = dialects.iter().map(|dialect| {
            let openers = Vec::from_iter(dialect.list("openers"));
            json!({ "name": dialect.name, "openers": openers, "bare": dialect.declared["bare"] == true })
        });
        json::give(lua, Vec::from_iter(summaries))
    })?;
    api.function("read", |lua, call, (name, text, context): (String, LuaString, Value)| {
        let dialect = call.host.registry.find(Kind::Dialect, &name)?;
        let arguments = vec![text.to_string_lossy().into(), json::from_lua(lua, &context)?];
        let returned = call.finish(call_module(&call.host, &dialect, Some("read"), arguments, call.nested()))?;
        Ok(returned.into_lua(lua)?)
    })
}
