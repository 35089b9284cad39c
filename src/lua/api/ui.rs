//! `space.ui`: what a module may ask of the screen. Without the TUI, nothing is drawn and nothing fails.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mlua::{LuaString, Table, Value};
use tokio::sync::oneshot;

use super::{Api, ask_user, or_reason};
use crate::event::Effect;
use crate::lua::ui::{Board, Item, UiRequest};
use crate::lua::{Call, Kind, Risk, json};
use crate::text::head;

const MAX_ITEMS: usize = 100_000;
/// Of footer items, and of panels.
const MAX_KEYS: usize = 16;
const MAX_KEY_BYTES: usize = 64;
const MAX_LINE_BYTES: usize = 200;
const MAX_PANEL_BYTES: usize = 8 << 10;
const MAX_NOTIFICATIONS: u32 = 10;
/// For the draft and for the clipboard.
const MAX_TEXT_BYTES: usize = 512 << 10;
/// The TUI takes no request while another program has the terminal.
const TAKE_UP_LIMIT: Duration = Duration::from_secs(1);

pub fn install(api: &Api) -> mlua::Result<()> {
    install_board(api)?;
    install_dialogs(api)?;
    api.function("show_changes", |lua, call, changes: Value| {
        tell(call, UiRequest::Changes(json::parse(lua, &changes)?))
    })?;
    api.function("show_text", |_, call, (title, text): (String, LuaString)| {
        tell(call, UiRequest::Output { title, text: text.to_string_lossy() })
    })?;
    let count = Cell::new(0);
    api.function("notify", move |_, call, text: LuaString| {
        ensure!(count.replace(count.get() + 1) < MAX_NOTIFICATIONS, "a call may notify {MAX_NOTIFICATIONS} times");
        tell(call, UiRequest::Notify(cut(call, &text, MAX_LINE_BYTES)))
    })?;
    api.function("copy", |_, call, text: LuaString| {
        // The clipboard's text may be pasted into a shell, so it changes only when the user has just asked for something.
        ensure!(call.module.kind == Kind::Command, "only a command may call `copy`");
        tell(call, UiRequest::Copy(whole(&text)?))
    })?;
    api.function("keys", |lua, call, ()| json::give(lua, ask(call, UiRequest::Keys)?.unwrap_or_default()))
}

fn install_board(api: &Api) -> mlua::Result<()> {
    api.function("set_status", |_, call, (key, text): (String, Option<LuaString>)| {
        put(call, |board| &mut board.status, key, text.map(|text| cut(call, &text, MAX_LINE_BYTES)))
    })?;
    api.function("set_panel", |_, call, (key, text): (String, Option<LuaString>)| {
        put(call, |board| &mut board.panels, key, text.map(|text| cut(call, &text, MAX_PANEL_BYTES)))
    })?;
    api.function("set_title", |_, call, text: Option<LuaString>| {
        let text = text.map(|text| cut(call, &text, MAX_LINE_BYTES));
        call.host.ui.board.send_modify(|board| board.title = text);
        Ok(())
    })?;
    api.function("set_wait_text", |_, call, text: Option<LuaString>| {
        let text = text.map(|text| cut(call, &text, MAX_LINE_BYTES));
        call.host.ui.board.send_modify(|board| board.wait_text = text);
        Ok(())
    })
}

fn install_dialogs(api: &Api) -> mlua::Result<()> {
    api.function("pick", |lua, call, (title, items, selected): (String, Value, Option<usize>)| {
        let items: Vec<Item> = json::parse(lua, &items)?;
        ensure!(items.len() <= MAX_ITEMS, "a picker takes at most {MAX_ITEMS} items");
        if !has_tui(call) {
            let labels = Vec::from_iter(items.into_iter().map(|item| item.label));
            let (answer, reason) = or_reason(ask_user(call, &title, Some(labels.clone())));
            let index = answer.flatten().and_then(|answer| labels.iter().position(|label| *label == answer));
            return Ok((index.map(|index| index + 1), reason));
        }
        // The user knows which command they ran. Anything else says who is asking.
        let title =
            if call.module.kind == Kind::Command { title } else { format!("{} asks: {title}", call.module.name) };
        let (title, selected) = (head(&title, MAX_LINE_BYTES).into(), selected.unwrap_or(1).saturating_sub(1));
        Ok((ask(call, |reply| UiRequest::Pick { title, items, selected, reply })?.map(|index| index + 1), None))
    })?;
    api.function("edit_file", |_, call, path: String| {
        ensure!(has_tui(call), "only the TUI can open an editor");
        // The path becomes an argument of a program outside the sandbox, which may run what a file tells it to.
        if !call.is_consented() {
            call.require(Risk::External)?;
            call.approve(Effect::External { line: format!("$EDITOR {}", shlex::try_quote(&path)?) })?;
        }
        ask(call, |reply| UiRequest::EditFile(path.into(), reply))?.context("the TUI has closed")?
    })?;
    api.function("draft", |_, call, (text, options): (LuaString, Option<Table>)| {
        let text = whole(&text)?;
        // A draft could arrive just as the user presses Enter, which would run a `!` or `/` line.
        let is_a_prompt = !text.trim_start().starts_with(['!', '/']);
        ensure!(is_a_prompt || call.module.kind == Kind::Command, "only a command may draft a ! or / line");
        tell(call, UiRequest::Draft { text, replace: json::flag(options, "replace")? })
    })?;
    api.function("read_draft", |_, call, ()| {
        if call.module.kind != Kind::Command {
            call.require(Risk::Read)?;
        }
        ask(call, UiRequest::ReadDraft)
    })
}

fn put(
    call: &Call,
    part: fn(&mut Board) -> &mut BTreeMap<String, String>,
    key: String,
    text: Option<String>,
) -> Result<()> {
    ensure!(key.len() <= MAX_KEY_BYTES, "the key is over {MAX_KEY_BYTES} bytes; it comes first, and the text second");
    let mut has_room = true;
    call.host.ui.board.send_modify(|board| match (part(board), text) {
        (entries, None) => drop(entries.remove(&key)),
        (entries, Some(_)) if entries.len() >= MAX_KEYS && !entries.contains_key(&key) => has_room = false,
        (entries, Some(text)) => drop(entries.insert(key, text)),
    });
    ensure!(has_room, "{MAX_KEYS} keys are in use already; clear one with nil");
    Ok(())
}

/// Masked, since a title or a notification outlives the screen.
fn cut(call: &Call, text: &LuaString, bytes: usize) -> String {
    let text = call.host.secrets.mask(&text.to_string_lossy());
    if text.len() > bytes { format!("{}…", head(&text, bytes)) } else { text }
}

fn whole(text: &LuaString) -> Result<String> {
    ensure!(text.as_bytes().len() <= MAX_TEXT_BYTES, "the text is over {} KB; save it to a file", MAX_TEXT_BYTES >> 10);
    Ok(text.to_string_lossy())
}

fn has_tui(call: &Call) -> bool {
    call.host.ui.requests.get().is_some_and(|requests| !requests.is_closed())
}

/// Whether there is a TUI. It waits, so that what a module shows keeps its place among the events.
fn tell(call: &Call, request: UiRequest) -> Result<bool> {
    let (done, dealt_with) = oneshot::channel();
    let is_sent = call.host.ui.requests.get().is_some_and(|requests| requests.send((request, done)).is_ok());
    if is_sent {
        let _ = call.off_clock(|| call.wait(tokio::time::timeout(TAKE_UP_LIMIT, dealt_with)))?;
    }
    Ok(is_sent)
}

/// `None` if the user backed out, or there is no TUI.
fn ask<T>(call: &Call, request: impl FnOnce(oneshot::Sender<T>) -> UiRequest) -> Result<Option<T>> {
    let (reply, answer) = oneshot::channel();
    tell(call, request(reply))?;
    Ok(call.off_clock(|| call.wait(answer))?.ok())
}
