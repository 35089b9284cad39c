//! `space.model`: one fresh request, apart from the conversation.

use std::ops::ControlFlow;

use anyhow::ensure;
use mlua::{Function, Table};
use serde_json::{Map, Value, json};

use super::AgentApi;
use crate::agent::calls::ReplyReader;
use crate::agent::model::{Piece, Request};
use crate::agent::protocol::Protocol;
use crate::event::Event;
use crate::lenient;
use crate::script::json::{from_lua, give, to_lua};
use crate::script::schema::Schema;
use crate::store::{Message, Role};

pub fn install(api: &AgentApi) -> mlua::Result<()> {
    api.function("list", |lua, call, agent, ()| Ok(to_lua(lua, &call.finish(agent.models(&call.cancel))?)?))?;
    api.function("ask", |lua, call, agent, question: Table| {
        let data = |field: &str| from_lua(lua, &question.get(field)?);
        let model = call.finish(agent.model(&call.cancel))?;
        let schema = Some(data("schema")?)
            .filter(|schema| !schema.is_null())
            .map(|schema| Schema::parse(&schema))
            .transpose()?;
        let mut messages =
            Vec::from_iter(question.get::<Option<String>>("system")?.map(|text| Message::new(Role::System, text)));
        if let Value::Array(earlier) = data("messages")? {
            messages.extend(serde_json::from_value::<Vec<Message>>(earlier.into())?);
        }
        messages.extend(data("prompt")?.as_str().map(|text| Message::new(Role::User, text)));
        ensure!(!messages.is_empty(), "the question needs a `prompt` or `messages`");
        let added = call.finish(agent.before_request(&model, &call.nested(), || messages.clone()))?;
        // The question stays last.
        let place = messages.len() - 1;
        messages.splice(place..place, added);
        let request = Request {
            messages,
            schema: schema.as_ref().map(|schema| schema.json.clone()),
            max_tokens: question.get("max_tokens")?,
            opening: question.get("opening")?,
            options: if let Value::Object(options) = data("options")? { options } else { Map::new() },
            think: Some(question.get::<Option<bool>>("think")?.unwrap_or(false)),
            tools: Vec::new(),
        };
        let (tokens, room) = (model.meter.tokens(&request), model.prompt_room());
        ensure!(tokens <= room, "the question takes about {tokens} tokens, and {} has room for {room}", model.name);

        let (enough, show) = (question.get::<Option<Function>>("enough")?, question.get::<bool>("show")?);
        let (mut text, mut reader, mut failed) = (String::new(), ReplyReader::new(Protocol::Native), None);
        let mut display = agent.display();
        let read = |piece| {
            match piece {
                Piece::Text { text: more } => {
                    text.push_str(&more);
                    display.show(reader.text(&more).into_iter().filter(|_| show));
                    let is_enough = enough.as_ref().map_or(Ok(false), |enough| enough.call(text.as_str()));
                    if is_enough.map_err(|error| failed = Some(error)).unwrap_or(true) {
                        return ControlFlow::Break(());
                    }
                }
                Piece::Thinking { text } => call.host.events.send(Event::Thinking { text }),
                Piece::Restart => {
                    (text, reader, display) = (String::new(), ReplyReader::new(Protocol::Native), agent.display());
                }
                Piece::Call(_) | Piece::Done(_) => {}
            }
            if reader.is_endless() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let ending = call.finish(agent.chat(&model, &request, &call.cancel, read))?;
        failed.map_or(Ok(()), Err)?;
        let cut = ending.cut || reader.is_endless();
        display.finish(reader.finish(false, &|_| None, &|_| true).1.into_iter().filter(|_| show));
        let text = text
            .trim_start()
            .strip_prefix("<think>")
            .map_or(&*text, |rest| rest.split_once("</think>").map_or("", |(_, after)| after));
        if show {
            agent.add(Message::new(Role::Assistant, text.trim()));
        }
        let details = give(lua, json!({ "cut": cut, "text": text }))?;
        let Some(schema) = schema else { return Ok((to_lua(lua, &text.into())?, details)) };
        // Not every server holds a model to the schema.
        let value = text.find('{').and_then(|start| lenient::parse_start(&text[start..]));
        let fields = value.and_then(|(value, _)| schema.conform(&value).ok());
        Ok((fields.map_or(Ok(mlua::Nil), |fields| to_lua(lua, &fields.into()))?, details))
    })
}
