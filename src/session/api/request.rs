//! Reads the requests and messages that Lua writes.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::lua::json::as_list;
use crate::model::ChatRequest;
use crate::store::Message;

pub fn parse_request(mut request: Value) -> Result<ChatRequest> {
    let fields = request.as_object_mut().context("the request must be a table with `messages`")?;
    let messages = parse_messages(fields.shift_remove("messages").unwrap_or_default())?;
    fields.retain(|name, value| !is_absent(value) || (name == "schema" && !value.is_null()));
    Ok(ChatRequest { messages, ..serde_json::from_value(request).context("the request")? })
}

pub fn parse_messages(messages: Value) -> Result<Vec<Message>> {
    match messages {
        Value::Array(messages) => messages.into_iter().map(parse_message).collect(),
        other => is_absent(&other).then(Vec::new).context("`messages` must be a list"),
    }
}

pub fn parse_message(mut message: Value) -> Result<Message> {
    message.as_object_mut().context("a message must be a table")?.retain(|_, value| !is_absent(value));
    serde_json::from_value(message).context("a message")
}

/// Lua can't tell an empty list from an empty map.
fn is_absent(value: &Value) -> bool {
    value.is_null() || as_list(value).is_some_and(<[Value]>::is_empty)
}
