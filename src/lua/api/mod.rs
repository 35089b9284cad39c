//! The `space.*` tables, one file each. A table is built when a module first touches it.

mod base;
mod checkpoint;
mod code;
mod dialects;
mod fs;
mod git;
mod html;
mod http;
mod json;
mod mcp;
mod modules;
mod process;
mod skill;
mod state;
mod text;
mod toml;
mod tools;
mod ui;
mod user;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use mlua::{Lua, Value};

use super::Call;
use super::call::TOP_LEVEL;
use super::error::raise;

pub use super::call::{Api, Extensions, Installer};
pub use super::error::or_reason;
pub use fs::carry_out;
pub use process::report_tampering;
pub use tools::call_tool;
pub use user::ask_user;

type Install = fn(&Api) -> mlua::Result<()>;

const TABLES: &[(&str, Install)] = &[
    ("checkpoint", checkpoint::install),
    ("code", code::install),
    ("dialects", dialects::install),
    ("fs", fs::install),
    ("git", git::install),
    ("html", html::install),
    ("http", http::install),
    ("json", json::install),
    ("mcp", mcp::install),
    ("modules", modules::install),
    ("process", process::install),
    ("state", state::install),
    ("text", text::install),
    ("toml", toml::install),
    ("tools", tools::install),
    ("ui", ui::install),
];

/// The value of `space[name]`.
pub(super) fn load(lua: &Lua, name: &str, call: Option<&Arc<Call>>, defining: &Rc<Cell<u32>>) -> mlua::Result<Value> {
    let api = Api { lua, table: lua.create_table()?, name, call, defining };
    if let Some((_, install)) = TABLES.iter().find(|(table, _)| *table == name) {
        install(&api)?;
    }
    for (_, install) in call.iter().flat_map(|call| &call.scope.extensions).filter(|(table, _)| *table == name) {
        install(&api)?;
    }
    if !api.table.is_empty() {
        return Ok(Value::Table(api.table));
    }
    let api = Api { name: "", ..api };
    base::install(&api)?;
    user::install(&api)?;
    match api.table.raw_get(name)? {
        // Which tables a call will have isn't known while a module is only described.
        Value::Nil if call.is_none() => {
            let refuse = lua.create_function(|lua, ()| Err::<(), _>(raise(lua, TOP_LEVEL)))?;
            let (table, field) = (lua.create_table()?, lua.create_function(move |_, ()| Ok(refuse.clone()))?);
            table.set_metatable(Some(lua.create_table_from([("__index", field)])?))?;
            Ok(Value::Table(table))
        }
        function => Ok(function),
    }
}
