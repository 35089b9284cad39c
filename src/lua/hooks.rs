//! Hooks: modules that see an event, and may refuse it, rewrite it or add context. A guard that fails refuses.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use super::hook_event::OnFailure;
use super::{HookEvent, Host, Kind, Module, Returned, Scope, call_module};

const MAX_CONTEXT_BYTES: usize = 64 << 10;

/// An event that every hook let through.
#[derive(Default)]
pub struct Passed {
    /// As the hooks left it. Null where none ran.
    pub event: Value,
    pub context: Vec<String>,
}

pub fn has_hook(host: &Host, hook_event: HookEvent) -> bool {
    host.registry.added(Kind::Hook).iter().any(|hook| hook.has_function(hook_event.name))
}

/// Runs the hooks in the order of their names. `event` is built only if one of them wants it.
pub async fn run_hooks(
    host: &Arc<Host>,
    hook_event: HookEvent,
    scope: &Scope,
    event: impl FnOnce() -> Value,
) -> Result<Passed> {
    for (source, error) in host.registry.unloaded(Kind::Hook) {
        // What a broken file would guard can only be guessed from its text, so tools stop in any case.
        let may_guard =
            hook_event == HookEvent::BEFORE_TOOL || source.text.is_empty() || source.text.contains(hook_event.name);
        ensure!(
            !may_guard || hook_event.on_failure == OnFailure::Skip,
            "Refused, since a hook doesn't load: {error}. The user has to see to that."
        );
    }
    let mut hooks = host.registry.added(Kind::Hook);
    hooks.retain(|hook| hook.has_function(hook_event.name));
    if hooks.is_empty() {
        return Ok(Passed::default());
    }
    let callers = scope.parent.iter().flat_map(|parent| parent.chain());
    let running: Vec<String> = callers.flat_map(|call| call.scope.running_hooks.clone()).collect();
    let mut passed = Passed { event: event(), context: Vec::new() };
    for hook in hooks.iter().filter(|hook| !running.contains(&hook.name)) {
        // No parent: a hook has its own ceiling, whoever caused the event.
        let own_scope = Scope {
            extensions: scope.extensions.clone(),
            running_hooks: [&running[..], std::slice::from_ref(&hook.name)].concat(),
            ..Scope::new(&scope.cancel)
        };
        let returned = call_module(host, hook, Some(hook_event.name), vec![passed.event.clone()], own_scope).await;
        let taken = match returned.map(|returned| verdict(hook, returned)) {
            Ok(Err(refusal)) if hook_event.on_failure != OnFailure::Skip => return Err(refusal),
            Ok(Ok(changes)) => passed.take(hook_event, changes).with_context(|| hook.source.path.clone()),
            Ok(Err(error)) | Err(error) => Err(error),
        };
        match taken {
            Err(error) if is_guard(hook, hook_event) => {
                return Err(error.context(format!("Refused, since the hook {} failed", hook.name)));
            }
            Err(error) if scope.cancel.is_cancelled() => return Err(error),
            Err(error) => host.events.notice_once(format!("The hook {} failed, and is skipped: {error:#}", hook.name)),
            Ok(()) if passed.event["handled"] == true => break,
            Ok(()) => {}
        }
    }
    Ok(passed)
}

fn is_guard(hook: &Module, hook_event: HookEvent) -> bool {
    // Where the file doesn't say, any sign that it refuses or rewrites counts.
    let may_guard = || ["false", "nil,", "prompt ="].iter().any(|sign| hook.source.text.contains(sign));
    match (hook_event.on_failure, hook.declared["guard"].as_bool()) {
        (OnFailure::Skip, _) => false,
        (_, Some(declared)) => declared,
        (on_failure, None) => on_failure == OnFailure::Refuse || may_guard(),
    }
}

fn verdict(hook: &Module, returned: Returned) -> Result<Value> {
    match returned.into_result() {
        Ok(Value::Bool(false)) => bail!("Refused by the hook {}.", hook.name),
        verdict => verdict.map_err(|reason| anyhow!("Refused by the hook {}: {reason}", hook.name)),
    }
}

impl Passed {
    fn take(&mut self, hook_event: HookEvent, changes: Value) -> Result<()> {
        let HookEvent { name, returns, .. } = hook_event;
        let changes = match changes {
            Value::Null | Value::Bool(true) => return Ok(()),
            Value::Object(changes) => changes,
            _ => bail!("{name} must return nothing, `false, \"reason\"`, or a table of changes"),
        };
        for (field, value) in changes {
            ensure!(returns.contains(&field.as_str()), "{name} can't return `{field}`; it can return {returns:?}");
            match (field.as_str(), value) {
                ("context", Value::String(text)) => {
                    ensure!(text.len() <= MAX_CONTEXT_BYTES, "`context` is over the limit of 64 KB");
                    self.context.extend(Some(text).filter(|text| !text.trim().is_empty()));
                }
                ("handled", Value::Bool(is_handled)) => self.event["handled"] = is_handled.into(),
                ("handled", _) => bail!("`handled` must be true or false"),
                ("arguments", value) => self.event["arguments"] = value,
                (_, Value::String(text)) => self.event[&field] = text.into(),
                _ => bail!("`{field}` must be a string"),
            }
        }
        Ok(())
    }
}
