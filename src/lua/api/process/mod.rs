//! `space.process`. Each command is judged, passes the gate, is shown, and runs as confined as its judgement allows.

mod admission;
mod background;
mod convert;
mod execute;
mod talk;
mod trial;

use std::time::Instant;

use anyhow::{Context, bail, ensure};
use mlua::{Table, Value};

use super::Api;
use crate::event::{Direction, Effect};
use crate::lua::Risk;
use crate::process::{MAX_OUTPUT, Protection};
use admission::admit;
pub(super) use admission::{Level, pass_gate};
pub(super) use convert::give;
use convert::{DEFAULT_TIMEOUT, may_ask, parse, seconds};
pub use execute::report_tampering;
pub(super) use execute::run;
use execute::run_or_ask_for_more;

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("run", |lua, call, (program, options): (Value, Option<Table>)| {
        let options = options.map_or_else(|| lua.create_table(), Ok)?;
        let timeout = seconds(options.get("timeout")?, DEFAULT_TIMEOUT)?;
        ensure!(!timeout.is_zero(), "the timeout must be more than 0 seconds");
        let mut request = parse(call, program, &options, MAX_OUTPUT)?;
        let variant = options.get::<Option<Value>>("copy")?.map(|copy| trial::parse(call, copy)).transpose()?;
        let is_admitted = match &variant {
            Some(variant) => trial::admit(lua, call, &mut request, variant, may_ask(&options)?)?,
            None => admit(call, &mut request, &options)?.is_some(),
        };
        if !is_admitted {
            return Ok(None);
        }
        let began = Instant::now();
        let outcome = match variant {
            Some(variant) => trial::run(call, request, variant, timeout)?,
            None if may_ask(&options)? && !options.get::<bool>("read_only")? => {
                run_or_ask_for_more(call, request, timeout)?
            }
            None => run(call, request, timeout)?,
        };
        let result = give(lua, outcome)?;
        result.raw_set("seconds", began.elapsed().as_secs_f64())?;
        result.raw_set("interrupted", call.cancel.is_cancelled().then_some(true))?;
        Ok(Some(result))
    })?;
    background::install(api)?;
    talk::install(api)?;
    api.function("open_port", |_, call, (port, direction): (i64, String)| {
        call.require(Risk::Shell).and(call.require(Risk::Network))?;
        let port = u16::try_from(port).ok().filter(|&port| port > 0).context("a port is a number from 1 to 65535")?;
        let direction = match direction.as_str() {
            "in" => Direction::In,
            "out" => Direction::Out,
            other => bail!("the direction is \"in\" or \"out\", not {other:?}"),
        };
        ensure!(!call.host.gate.planning(), "No port may be opened while planning.");
        call.approve(Effect::Port { port, direction })?;
        call.host.runner.open_port(port, direction)
    })?;
    api.function("protection", |_, call, ()| {
        Ok(match call.host.runner.protection() {
            Protection::Full => ("full", None),
            Protection::Partial(caveat) => ("partial", Some(caveat)),
            Protection::None(caveat) => ("none", Some(caveat)),
        })
    })?;
    api.function("which", |_, call, name: String| {
        call.require(Risk::Read).or(call.require(Risk::External))?;
        ensure!(!name.contains(['/', '\\']), "give a program's name, not a path");
        Ok(call.host.env.which(&name))
    })
}
