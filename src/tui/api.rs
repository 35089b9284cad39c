//! `space.ui`: what a slash command may ask of the screen.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use mlua::Value;
use tokio::sync::{mpsc, oneshot};

use super::input::{Item, Keys, Picker};
use crate::event::{Change, Effect};
use crate::script::api::{Api, Extensions};
use crate::script::{Call, Risk, json};

const MAX_ITEMS: usize = 100_000;

pub enum Request {
    Pick(Box<Picker>, oneshot::Sender<usize>),
    EditFile(PathBuf, oneshot::Sender<Result<()>>),
    Draft(String),
    Changes(Vec<Change>),
    /// A title and a text.
    Output(String, String),
}

type Requests = mpsc::UnboundedSender<Request>;

pub fn extensions(requests: Requests, keys: &Keys) -> Extensions {
    let keys = keys.names();
    vec![("ui", Arc::new(move |api: &Api| install(api, &requests, keys.clone())))]
}

fn install(api: &Api, requests: &Requests, keys: BTreeMap<&'static str, String>) -> mlua::Result<()> {
    let ui = requests.clone();
    api.function("pick", move |lua, call, (title, items, selected): (String, Value, Option<usize>)| {
        let items: Vec<Item> = json::parse(lua, &items)?;
        ensure!(items.len() <= MAX_ITEMS, "a picker takes at most {MAX_ITEMS} items");
        let picker = Box::new(Picker::new(title, items, selected.unwrap_or(1).saturating_sub(1)));
        Ok(ask(&ui, call, |reply| Request::Pick(picker, reply))?.map(|index| index + 1))
    })?;
    let ui = requests.clone();
    api.function("edit_file", move |_, call, path: String| {
        // The path becomes an argument of a program outside the sandbox, which may run what a file tells it to.
        if !call.is_consented() {
            call.require(Risk::External)?;
            call.approve(Effect::External { line: format!("$EDITOR {}", shlex::try_quote(&path)?) })?;
        }
        ask(&ui, call, |reply| Request::EditFile(path.into(), reply))?.unwrap_or(Ok(()))
    })?;
    let ui = requests.clone();
    api.function("draft", move |_, _, text: String| tell(&ui, Request::Draft(text)))?;
    let ui = requests.clone();
    api.function("show_changes", move |lua, _, changes: Value| {
        tell(&ui, Request::Changes(json::parse(lua, &changes)?))
    })?;
    let ui = requests.clone();
    api.function("show_text", move |_, _, (title, text): (String, mlua::LuaString)| {
        tell(&ui, Request::Output(title, text.to_string_lossy()))
    })?;
    api.function("keys", move |lua, _, ()| json::give(lua, &keys))
}

fn tell(ui: &Requests, request: Request) -> Result<()> {
    ui.send(request).map_err(|_| anyhow!("the UI has closed"))
}

/// `None` if the user backed out.
fn ask<T>(ui: &Requests, call: &Call, request: impl FnOnce(oneshot::Sender<T>) -> Request) -> Result<Option<T>> {
    let (reply, answer) = oneshot::channel();
    tell(ui, request(reply))?;
    Ok(call.off_clock(|| call.wait(answer))?.ok())
}
