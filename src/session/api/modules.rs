//! `space.modules.test`, which runs test files.

use super::AgentApi;
use crate::authoring::api::folders;
use crate::lua::{Risk, json};
use crate::session::run_tests;

pub fn install(api: &AgentApi) -> mlua::Result<()> {
    api.function("test", |lua, call, _, path: Option<String>| {
        call.require(Risk::Shell)?;
        let folders = folders(call, path)?;
        let mut outcomes = Vec::new();
        call.finish(run_tests(&call.host, &folders, &call.cancel, |outcome| outcomes.push(outcome)))?;
        json::give(lua, outcomes)
    })
}
