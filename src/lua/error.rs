//! Errors on their way between Lua and Rust.

use anyhow::anyhow;
use mlua::Lua;

use super::Source;

/// An error at the line of the module that is running.
pub fn raise(lua: &Lua, text: &str) -> mlua::Error {
    let place = |debug: &mlua::debug::Debug| {
        let source = debug.source().source?;
        Some(format!("{}:{}: ", source.strip_prefix('@')?, debug.current_line()?))
    };
    let place = (0..).map_while(|level| lua.inspect_stack(level, place)).flatten().next();
    // An error that passes through a host function, as from a workflow's step, has its line in this file already.
    let is_placed = |place: &String| {
        place
            .trim_end_matches([':', ' '])
            .rsplit_once(':')
            .is_some_and(|(file, _)| text.starts_with(&format!("{file}:")))
    };
    mlua::Error::runtime(format!("{}{text}", place.filter(|place| !is_placed(place)).unwrap_or_default()))
}

/// A result in Lua's way: the value, or nil and the reason.
pub fn or_reason<T>(outcome: anyhow::Result<T>) -> (Option<T>, Option<String>) {
    outcome.map_or_else(|error| (None, Some(format!("{error:#}"))), |value| (Some(value), None))
}

/// The error's own words, without the traceback.
pub fn message(error: &mlua::Error) -> String {
    let text = match error {
        mlua::Error::CallbackError { cause, .. } => return message(cause),
        mlua::Error::MemoryError(_) => return "not enough memory".into(),
        mlua::Error::RuntimeError(text) | mlua::Error::SyntaxError { message: text, .. } => text.clone(),
        other => other.to_string(),
    };
    text.split("\nstack traceback:").next().unwrap_or_default().to_owned()
}

/// Lua cuts the start off a long path, which an editor then can't open.
pub fn message_in(source: &Source, error: &mlua::Error) -> String {
    let text = message(error);
    match text.strip_prefix("...").and_then(|cut| cut.split_once(".lua:")) {
        Some((end, rest)) if source.path.ends_with(&format!("{end}.lua")) => format!("{}:{rest}", source.path),
        _ => text,
    }
}

/// A line of the user's own module helps them. A line of a built-in one only distracts the model.
pub fn without_built_in_place(error: &anyhow::Error) -> anyhow::Error {
    let mut text = format!("{error:#}");
    while ["tools/", "commands/", "lib/"].iter().any(|folder| text.starts_with(folder)) {
        let Some((_, rest)) = text.split_once(": ").filter(|(place, _)| place.contains(".lua:")) else { break };
        text = rest.to_owned();
    }
    anyhow!(text)
}
