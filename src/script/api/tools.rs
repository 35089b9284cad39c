//! `space.tools`: listing tools and calling one from another module.

use super::{Api, or_reason};
use crate::script::json;

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("list", |lua, call, ()| {
        call.off_clock(|| call.wait(call.host.meet_new_mcp_servers()))?;
        let describe = |tool: &std::sync::Arc<crate::script::Module>| {
            let mut summary = tool.summary();
            summary.insert("parameters", tool.schema.json.clone());
            summary.insert("signature", tool.schema.signature().into());
            summary
        };
        json::give(lua, call.host.tools().iter().map(describe).collect::<Vec<_>>())
    })?;
    api.function("call", |lua, call, (name, arguments): (String, mlua::Value)| {
        let (tool, arguments) = (call.host.find_tool(&name)?, json::from_lua(lua, &arguments)?);
        Ok(or_reason(call.finish(call.host.run_tool(&tool, &arguments, call.nested()))))
    })
}
