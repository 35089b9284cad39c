//! Lua values as JSON and back, keeping null, `[]` against `{}`, 64-bit integers and the order of keys.

use anyhow::{Context, Result, bail, ensure};
use mlua::{Lua, LuaSerdeExt, Table};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

/// Stands for a function in what a module declares.
pub const FUNCTION: &str = "\0function";
const MAX_DEPTH: usize = 100;
/// A table that holds another many times over is small in Lua and huge as JSON.
const MAX_BYTES: usize = 128 << 20;
const BYTES_A_VALUE: usize = size_of::<Value>();

/// An empty Lua table serves as an empty list too.
pub fn as_list(value: &Value) -> Option<&[Value]> {
    match value {
        Value::Array(items) => Some(items),
        Value::Object(fields) if fields.is_empty() => Some(&[]),
        _ => None,
    }
}

/// Reads a table of options, or any other Lua value, as `T`. Nil reads like an empty table.
pub fn parse<T: DeserializeOwned>(lua: &Lua, value: &mlua::Value) -> Result<T> {
    let value = from_lua(lua, value)?;
    Ok(serde_json::from_value(if value.is_null() { Map::new().into() } else { value })?)
}

/// Gives Rust data to Lua, with nil for `None` fields.
pub fn give(lua: &Lua, data: impl Serialize) -> Result<mlua::Value> {
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|_, field| !field.is_null());
                fields.values_mut().for_each(drop_nulls);
            }
            Value::Array(items) => items.iter_mut().for_each(drop_nulls),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(data)?;
    drop_nulls(&mut value);
    Ok(to_lua_or_nil(lua, &value)?)
}

/// For a function's result, where null would count as true.
pub fn to_lua_or_nil(lua: &Lua, value: &Value) -> mlua::Result<mlua::Value> {
    if value.is_null() { Ok(mlua::Nil) } else { to_lua(lua, value) }
}

/// A field of an optional table of options, as Lua's `if` would read it.
pub fn flag(options: Option<Table>, name: &str) -> mlua::Result<bool> {
    options.map_or(Ok(false), |options| options.get(name))
}

pub fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<mlua::Value> {
    Ok(match value {
        Value::Null => lua.null(),
        Value::Bool(truth) => mlua::Value::Boolean(*truth),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => mlua::Value::Integer(integer),
            None => mlua::Value::Number(number.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) => mlua::Value::String(lua.create_string(text)?),
        Value::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            items.iter().try_for_each(|item| table.raw_push(to_lua(lua, item)?))?;
            table.set_metatable(Some(lua.array_metatable()))?;
            mlua::Value::Table(table)
        }
        Value::Object(fields) => {
            let table = lua.create_table_with_capacity(0, fields.len())?;
            fields.iter().try_for_each(|(key, field)| table.raw_set(key.as_str(), to_lua(lua, field)?))?;
            if !fields.keys().is_sorted() {
                key_orders(lua)?.raw_set(&table, lua.create_sequence_from(fields.keys().map(String::as_str))?)?;
            }
            mlua::Value::Table(table)
        }
    })
}

/// Keys keep the order that they were decoded in. Any others follow, sorted.
pub fn from_lua(lua: &Lua, value: &mlua::Value) -> Result<Value> {
    Encoder { lua, bytes: 0, functions: false }.value(value, 0)
}

pub fn declaration(lua: &Lua, value: &mlua::Value) -> Result<Value> {
    Encoder { lua, bytes: 0, functions: true }.value(value, 0)
}

/// Kept beside the tables, since models write arguments in the order that a schema lists them.
fn key_orders(lua: &Lua) -> mlua::Result<Table> {
    if let Some(orders) = lua.named_registry_value("key orders")? {
        return Ok(orders);
    }
    let orders = lua.create_table()?;
    orders.set_metatable(Some(lua.create_table_from([("__mode", "k")])?))?;
    lua.set_named_registry_value("key orders", &orders)?;
    Ok(orders)
}

struct Encoder<'a> {
    lua: &'a Lua,
    bytes: usize,
    functions: bool,
}

impl Encoder<'_> {
    fn value(&mut self, value: &mlua::Value, depth: usize) -> Result<Value> {
        self.bytes += BYTES_A_VALUE + value.as_string().map_or(0, |text| text.as_bytes().len());
        ensure!(self.bytes <= MAX_BYTES, "the value is over 128 MB as JSON");
        ensure!(depth <= MAX_DEPTH, "the table holds itself, or is nested over {MAX_DEPTH} deep");
        Ok(match value {
            value if value.is_nil() || value.is_null() => Value::Null,
            mlua::Value::Boolean(truth) => (*truth).into(),
            mlua::Value::Integer(integer) => (*integer).into(),
            mlua::Value::Number(number) => {
                serde_json::Number::from_f64(*number).with_context(|| format!("JSON has no {number}"))?.into()
            }
            mlua::Value::String(text) => text.to_string_lossy().into(),
            mlua::Value::Table(table) => self.table(table, depth + 1)?,
            mlua::Value::Function(_) if self.functions => FUNCTION.into(),
            other => bail!("a {} can't be written as JSON", other.type_name()),
        })
    }

    fn table(&mut self, table: &Table, depth: usize) -> Result<Value> {
        let (mut items, mut fields) = (Vec::new(), Map::new());
        for pair in table.pairs::<mlua::Value, mlua::Value>() {
            match pair? {
                (mlua::Value::Integer(index), item) => items.push((index, self.value(&item, depth)?)),
                (mlua::Value::String(key), field) => {
                    self.bytes += key.as_bytes().len();
                    fields.insert(key.to_string_lossy(), self.value(&field, depth)?);
                }
                (key, _) => bail!("a {} can't be a key in JSON", key.type_name()),
            }
        }
        items.sort_by_key(|(index, _)| *index);
        let is_sequence = fields.is_empty() && items.iter().zip(1..).all(|((index, _), place)| *index == place);
        if is_sequence && (!items.is_empty() || table.metatable() == Some(self.lua.array_metatable())) {
            return Ok(items.into_iter().map(|(_, item)| item).collect());
        }
        fields.extend(items.into_iter().map(|(index, item)| (index.to_string(), item)));
        let order: Option<Vec<String>> = key_orders(self.lua)?.raw_get(table)?;
        let mut ordered: Map<_, _> = order.iter().flatten().filter_map(|key| fields.swap_remove_entry(key)).collect();
        fields.sort_keys();
        ordered.append(&mut fields);
        Ok(ordered.into())
    }
}
