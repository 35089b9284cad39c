//! `space.tools`: listing tools and calling one from another module.

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::{Api, or_reason};
use crate::lua::tools::run_tool;
use crate::lua::{Call, json};

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("list", |lua, call, ()| {
        call.off_clock(|| call.wait(call.host.mcp.discover_tools()))?;
        json::give(lua, Vec::from_iter(call.host.tools().iter().map(|tool| tool.tool_summary())))
    })?;
    api.function("find", |lua, call, name: String| {
        json::give(lua, call.host.tool_like(&name).map(|tool| tool.tool_summary()))
    })?;
    api.function("call", |lua, call, (name, arguments): (String, mlua::Value)| {
        Ok(or_reason(call_tool(call, &name, &json::from_lua(lua, &arguments)?)))
    })
}

pub fn call_tool(call: &Arc<Call>, name: &str, arguments: &Value) -> Result<String> {
    call.finish(run_tool(&call.host, &call.host.find_tool(name)?, arguments, call.nested()))
}
