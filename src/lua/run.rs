//! Runs one of a module's functions on a thread of its own, and holds it to its time limits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use mlua::MultiValue;
use serde_json::Value;
use tokio::sync::oneshot;

use super::vm::{self, Vm};
use super::{Call, Host, Kind, Module, Scope, json};

/// For a module without a `timeout`: time in its own code, and for a tool or a hook, time in all.
const COMPUTE_LIMIT: Duration = Duration::from_secs(30);
const TOOL_LIMIT: Duration = Duration::from_secs(3600);
/// A stopped host function may still have a process to end or a checkpoint to finish.
const CLEAN_UP_LIMIT: Duration = Duration::from_secs(60);
const MAX_NESTING: usize = 16;

/// A function's first two results: Lua's way is `value`, or `nil, reason`.
#[derive(Debug)]
pub struct Returned {
    pub value: Value,
    pub reason: Value,
}

impl Returned {
    pub fn into_result(self) -> Result<Value> {
        match (self.value, self.reason) {
            (Value::Null | Value::Bool(false), Value::String(reason)) => Err(anyhow!(reason)),
            (Value::Null | Value::Bool(false), reason) if !reason.is_null() => Err(anyhow!(reason)),
            (value, _) => Ok(value),
        }
    }

    /// The same two results, for the module that made the call.
    pub fn into_lua(self, lua: &mlua::Lua) -> mlua::Result<(mlua::Value, mlua::Value)> {
        Ok((json::to_lua_or_nil(lua, &self.value)?, json::to_lua_or_nil(lua, &self.reason)?))
    }
}

/// Calls one of a module's functions, or with `None` the function that the module is.
pub async fn call_module(
    host: &Arc<Host>,
    module: &Arc<Module>,
    function: Option<&'static str>,
    arguments: Vec<Value>,
    scope: Scope,
) -> Result<Returned> {
    let call = Call::new(host, module, scope);
    ensure!(call.chain().count() <= MAX_NESTING, "calls are nested over {MAX_NESTING} deep at {}", module.name);
    // If this future is dropped, the module loses its authority all the same.
    let _revoke = call.cancel.clone().drop_guard();
    let (sender, mut outcome) = oneshot::channel();
    let running = call.clone();
    vm::spawn(move || {
        let returned = run(&running, function, &arguments);
        // Let go first: a host that this thread still held would not clean up when space exits.
        drop(running);
        drop(sender.send(returned));
    })?;
    let crashed = || format!("{} crashed the host; please report this", module.source.path);
    while !call.cancel.is_cancelled() {
        tokio::select! {
            outcome = &mut outcome => return outcome.with_context(crashed)?,
            _ = call.cancel.run_until_cancelled(tokio::time::sleep(enforce_limits(&call))) => {}
        }
    }
    let stopped = Instant::now();
    loop {
        if let Ok(outcome) = tokio::time::timeout(vm::GRACE, &mut outcome).await {
            return outcome.with_context(crashed)?;
        }
        // Stuck in a C function, such as a backtracking match, where no hook runs: leave the thread behind.
        let is_cleaning_up = call.compute.is_paused() && stopped.elapsed() < CLEAN_UP_LIMIT;
        ensure!(is_cleaning_up, "{}: {}", module.source.path, call.stop.reason());
    }
}

/// Stops the call if a limit has passed, and otherwise says how long it may go on at least.
fn enforce_limits(call: &Call) -> Duration {
    let limits = match call.module.timeout {
        Some(timeout) => vec![(&call.wall, timeout)],
        None if matches!(call.module.kind, Kind::Tool | Kind::Hook) => {
            vec![(&call.compute, COMPUTE_LIMIT), (&call.wall, TOOL_LIMIT)]
        }
        None => vec![(&call.compute, COMPUTE_LIMIT)],
    };
    let left = limits.iter().map(|(clock, limit)| (limit.saturating_sub(clock.elapsed()), *limit));
    let (left, limit) = left.min().unwrap_or_default();
    if left.is_zero() {
        let seconds = limit.as_secs_f64();
        call.stop.because(format!("timed out after {seconds} s; `timeout` in the module sets the limit"));
    }
    left.max(Duration::from_millis(20))
}

fn run(call: &Arc<Call>, function: Option<&str>, arguments: &[Value]) -> Result<Returned> {
    let source = &call.module.source;
    let vm = Vm::new(call.module.libs.clone(), call.stop.clone(), Some(call.clone()))?;
    let lua = &vm.lua;
    let function = match (vm.load(source)?, function) {
        (mlua::Value::Function(function), None) => Some(function),
        (mlua::Value::Table(module), Some(name)) => module.raw_get(name).ok(),
        _ => None,
    }
    .with_context(|| format!("{} has no function {}", source.path, function.unwrap_or("to call")))?;
    let mut values = arguments.iter().map(|value| json::to_lua(lua, value)).collect::<mlua::Result<MultiValue>>()?;
    if let Some(sender) = call.scope.emit.clone() {
        let emit = call.function(lua, move |lua, call, value: mlua::Value| {
            call.wait(sender.send(json::from_lua(lua, &value)?)).map(drop)
        })?;
        values.push_back(mlua::Value::Function(emit));
    }
    let mut results = vm.run(source, function, values)?;
    let mut next = || json::from_lua(lua, &results.pop_front().unwrap_or(mlua::Nil));
    Ok(Returned { value: next().with_context(|| source.path.clone())?, reason: next()? })
}
