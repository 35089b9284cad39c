//! The events that a hook can handle.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::json;
use crate::text::nearest;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct HookEvent {
    /// The name of its handler.
    pub name: &'static str,
    /// The fields that a handler may return.
    pub returns: &'static [&'static str],
    pub on_failure: OnFailure,
}

/// What happens to an event when a hook fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    /// The event is refused, unless the hook says that it is no guard.
    Refuse,
    /// The event is refused only where the hook is a guard.
    RefuseIfGuard,
    /// The event has happened, so there is nothing to refuse.
    Skip,
}

/// Declares a constant for each event, and the list of them all.
macro_rules! events {
    ($($constant:ident = $name:literal, $returns:expr, $on_failure:ident;)*) => {
        $(pub const $constant: Self = Self { name: $name, returns: &$returns, on_failure: OnFailure::$on_failure };)*
        const ALL: &[Self] = &[$(Self::$constant),*];
    };
}

impl HookEvent {
    events! {
        CONVERSATION_START = "conversation_start", ["context"], RefuseIfGuard;
        TURN_START = "turn_start", ["prompt", "context"], RefuseIfGuard;
        BEFORE_REQUEST = "before_request", ["context"], Refuse;
        BEFORE_TOOL = "before_tool", ["arguments", "context"], Refuse;
        AFTER_TOOL = "after_tool", ["output", "context"], Refuse;
        TURN_END = "turn_end", ["follow_up", "context"], RefuseIfGuard;
        CONVERSATION_END = "conversation_end", [], Skip;
        INPUT = "input", ["prompt", "handled"], Refuse;
        BEFORE_CLEAR = "before_clear", [], Refuse;
        BEFORE_RESUME = "before_resume", [], Refuse;
        BEFORE_COMPACTION = "before_compaction", ["summary"], Refuse;
        FILES_CHANGED = "files_changed", ["context"], Skip;
        MODEL_CHANGED = "model_changed", [], Skip;
        EVENT = "event", [], Skip;
    }

    pub fn parse(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|event| event.name == name).with_context(|| {
            let names = Vec::from_iter(Self::ALL.iter().map(|event| event.name));
            match nearest(name, names.iter().copied()) {
                Some(near) => format!("there is no event `{name}`; did you mean `{near}`?"),
                None => format!("there is no event `{name}`; use one of {}", names.join(", ")),
            }
        })
    }

    /// A misspelt handler would be a guard that never runs, so it keeps the file from loading.
    pub fn check_handlers(declared: &Value) -> Result<()> {
        ensure!(matches!(declared["guard"], Value::Null | Value::Bool(_)), "`guard` must be true or false");
        for (field, value) in declared.as_object().into_iter().flatten() {
            match (Self::parse(field), value == json::FUNCTION) {
                (Ok(_), false) => bail!("`{field}` must be a function"),
                (Err(unknown), true) => return Err(unknown),
                _ => {}
            }
        }
        Ok(())
    }
}
