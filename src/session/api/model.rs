//! `space.model`: streamed requests, and what is known of the model.

use std::sync::Arc;

use anyhow::{Result, ensure};
use mlua::{Function, Lua, Table};
use serde_json::{Value, json};

use super::AgentApi;
use super::request::parse_request;
use crate::lenient;
use crate::lua::json::{from_lua, give, to_lua};
use crate::lua::schema::Schema;
use crate::lua::{Call, HookEvent, Kind, run_hooks};
use crate::model::{ChatRequest, Failure, Model, Piece, Reply};
use crate::session::Agent;
use crate::store::{Message, Role};
use crate::sync::Locked;

pub fn install(api: &AgentApi) -> mlua::Result<()> {
    api.function("list", |lua, call, agent, ()| Ok(to_lua(lua, &call.finish(agent.list_models(&call.cancel))?)?))?;
    api.function("info", |lua, call, agent, ()| {
        call.finish(call.host.refresh());
        let model = call.finish(agent.model(&call.cancel))?;
        let mut info = json!(model.facts);
        info["name"] = model.name.as_str().into();
        info["protocol"] = model.protocol(agent.choices().protocol.as_deref())?.into();
        info["window"] = model.window.into();
        info["room"] = model.prompt_room().into();
        info["room_bytes"] = model.meter.bytes_in(model.prompt_room()).into();
        give(lua, info)
    })?;
    api.function("tokens", |lua, call, agent, request: mlua::Value| {
        Ok(call.finish(agent.model(&call.cancel))?.meter.tokens(&parse_request(from_lua(lua, &request)?)?))
    })?;
    api.function("chat", chat)?;
    api.function("ask", ask)
}

fn chat(
    lua: &Lua,
    call: &Arc<Call>,
    agent: &Arc<Agent>,
    (request, options): (mlua::Value, Option<Table>),
) -> Result<(mlua::Value, mlua::Value)> {
    let options = options.map_or_else(|| lua.create_table(), Ok)?;
    let on_text: Option<Function> = options.get("on_text")?;
    let on_restart: Option<Function> = options.get("on_restart")?;
    let (model, mut request) = (call.finish(agent.model(&call.cancel))?, parse_request(from_lua(lua, &request)?)?);
    let added = context_from_hooks(call, &model, &request)?;
    if options.get("in_conversation")? {
        ensure!(call.module.kind == Kind::Workflow, "only a workflow may set `in_conversation`");
        // Recorded, so that the next request starts like this one.
        added.iter().for_each(|message| agent.add(message.clone()));
    }
    request.messages.extend(added);
    let streamed = stream(call, agent, &model, &request, |piece, _| match (piece, &on_text, &on_restart) {
        (Piece::Text(text), Some(on_text), _) => on_text.call(text.as_str()),
        (Piece::Restart | Piece::Retract, _, Some(on_restart)) => on_restart.call(()).map(|()| false),
        _ => Ok(false),
    });
    match streamed.map_err(anyhow::Error::downcast::<Failure>) {
        Ok(reply) => Ok((to_lua(lua, &json!(reply))?, mlua::Nil)),
        Err(Ok(failure)) => Ok((mlua::Nil, give(lua, failure)?)),
        Err(Err(error)) => Err(error),
    }
}

fn ask(lua: &Lua, call: &Arc<Call>, agent: &Arc<Agent>, question: Table) -> Result<(mlua::Value, mlua::Value)> {
    let data = |field: &str| from_lua(lua, &question.get(field)?);
    let model = call.finish(agent.model(&call.cancel))?;
    let schema = Some(data("schema")?).filter(|schema| !schema.is_null());
    let schema = schema.map(|schema| Schema::parse(&schema)).transpose()?;
    let mut request = parse_request(json!({
        "messages": data("messages")?,
        "schema": schema.as_ref().map(|schema| &schema.json),
        "max_tokens": question.get::<Option<u64>>("max_tokens")?,
        "opening": data("opening")?,
        "options": data("options")?,
        "think": Some(data("think")?).filter(|think| !think.is_null()).unwrap_or(false.into()),
    }))?;
    request.messages.splice(..0, data("system")?.as_str().map(|text| Message::new(Role::System, text)));
    request.messages.extend(data("prompt")?.as_str().map(|text| Message::new(Role::User, text)));
    ensure!(!request.messages.is_empty(), "the question needs a `prompt` or `messages`");
    // The question stays last.
    let (added, place) = (context_from_hooks(call, &model, &request)?, request.messages.len() - 1);
    request.messages.splice(place..place, added);
    let (tokens, room) = (model.meter.tokens(&request), model.prompt_room());
    ensure!(tokens <= room, "the question takes about {tokens} tokens, and {} has room for {room}", model.name);

    let enough: Option<Function> = question.get("enough")?;
    let show: bool = question.get("show")?;
    let Reply { text, cut, endless, .. } = stream(call, agent, &model, &request, |piece, so_far| {
        let Piece::Text(more) = piece else { return Ok(false) };
        if show {
            agent.show(more);
        }
        enough.as_ref().map_or(Ok(false), |enough| enough.call(so_far))
    })?;
    if show {
        agent.add(Message::new(Role::Assistant, text.trim()));
    }
    let details = give(lua, json!({ "cut": cut || endless, "text": text }))?;
    let Some(schema) = schema else { return Ok((to_lua(lua, &text.into())?, details)) };
    // Not every server holds a model to the schema.
    let value = text.find('{').and_then(|start| lenient::parse_start(&text[start..]));
    let fields = value.and_then(|(value, _)| schema.conform(&value).ok());
    Ok((fields.map_or(Ok(mlua::Nil), |fields| to_lua(lua, &fields.into()))?, details))
}

/// Streams one reply. `watch` gets each piece and the text so far, and ends the reply by giving true.
fn stream(
    call: &Call,
    agent: &Agent,
    model: &Model,
    request: &ChatRequest,
    mut watch: impl FnMut(&Piece, &str) -> mlua::Result<bool>,
) -> Result<Reply> {
    let mut stream = agent.models.stream(model, request, &call.cancel)?;
    while let Some(piece) = call.finish(stream.next())? {
        match &piece {
            Piece::Thinking(text) => agent.display.locked().thinking(text.clone()),
            Piece::Restart => agent.display.locked().discard(),
            Piece::Retract => agent.display.locked().retract(),
            Piece::Text(_) => {}
        }
        if call.in_module(|| watch(&piece, stream.text()))? {
            break;
        }
    }
    let reply = stream.finish();
    agent.conversation.locked().tokens = reply.tokens;
    Ok(reply)
}

/// The messages that `before_request` hooks add, less those that the request holds already.
fn context_from_hooks(call: &Arc<Call>, model: &Model, request: &ChatRequest) -> Result<Vec<Message>> {
    let (Model { name, provider, remote, .. }, messages) = (model, &request.messages);
    let event = || -> Value { json!({ "model": name, "provider": provider, "remote": remote, "messages": messages }) };
    let context = call.finish(run_hooks(&call.host, HookEvent::BEFORE_REQUEST, &call.nested(), event))?.context;
    let is_new = |text: &String| !messages.iter().any(|message| message.content == *text);
    Ok(context.into_iter().filter(is_new).map(|text| Message::new(Role::User, text)).collect())
}
