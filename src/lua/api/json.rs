//! `space.json`.

use anyhow::{Context, ensure};
use mlua::{LuaSerdeExt, LuaString, Table, Value};

use super::Api;
use crate::lenient;
use crate::lua::json;

/// Parsed, JSON takes many times its size, outside the module's own memory limit.
const MAX_BYTES: usize = 32 << 20;

pub fn install(api: &Api) -> mlua::Result<()> {
    api.table.raw_set("null", api.lua.null())?;
    api.pure("encode", |lua, (value, options): (Value, Option<Table>)| {
        let value = json::from_lua(lua, &value)?;
        Ok(if json::flag(options, "pretty")? { format!("{value:#}") } else { value.to_string() })
    })?;
    api.pure("decode", |lua, text: LuaString| {
        ensure!(text.as_bytes().len() <= MAX_BYTES, "the JSON is over the limit of 32 MB");
        let value = serde_json::from_str(text.to_string_lossy().trim_start_matches('\u{feff}')).context("not JSON")?;
        Ok(json::to_lua(lua, &value)?)
    })?;
    api.pure("parse_lenient", |lua, (text, start): (LuaString, Option<usize>)| {
        let bytes = text.as_bytes();
        ensure!(bytes.len() <= MAX_BYTES, "the JSON is over the limit of 32 MB");
        let start = start.unwrap_or(1).max(1);
        let text = str::from_utf8(bytes.get(start - 1..).unwrap_or_default()).unwrap_or_default();
        let Some((value, rest)) = lenient::parse_start(text) else { return Ok((Value::Nil, None)) };
        Ok((json::to_lua(lua, &value)?, Some(start + text.len() - rest.len())))
    })?;
    api.pure("array", |lua, items: Option<Table>| {
        let items = items.map_or_else(|| lua.create_table(), Ok)?;
        items.set_metatable(Some(lua.array_metatable()))?;
        Ok(items)
    })
}
