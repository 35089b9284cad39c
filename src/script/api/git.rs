//! `space.git`: reads the repository in process, and runs the real git, confined, to change it.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::Api;
use crate::script::json::{give, parse};
use crate::script::{Call, Risk};
use crate::workspace::git::Git;

const MAX_LOG_ENTRIES: i64 = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DiffOptions {
    path: Option<String>,
    #[serde(default)]
    staged: bool,
}

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("status", |lua, call, ()| give(lua, open(call)?.status()?))?;
    api.function("diff", |lua, call, options: mlua::Value| {
        let DiffOptions { path, staged } = parse(lua, &options)?;
        let git = open(call)?;
        let place = call.host.workspace.locate_entry(path.unwrap_or_default())?;
        let name = place.name();
        let diff = git.diff(Some(&name), staged)?;
        // A slip in the path must not read as "nothing changed".
        let is_known =
            || Ok::<_, anyhow::Error>(name.contains(['*', '?']) || !git.diff(Some(&name), !staged)?.is_empty());
        ensure!(!diff.is_empty() || place.absolute.symlink_metadata().is_ok() || is_known()?, "{name} does not exist");
        Ok(diff)
    })?;
    api.function("log", |lua, call, limit: i64| {
        ensure!((1..=MAX_LOG_ENTRIES).contains(&limit), "limit must be from 1 to {MAX_LOG_ENTRIES}");
        give(lua, open(call)?.log(usize::try_from(limit)?)?)
    })
}

fn open(call: &Call) -> Result<Git> {
    call.require(Risk::Read)?;
    Git::open(&call.host.places.root)
}
