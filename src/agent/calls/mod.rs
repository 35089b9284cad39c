//! Reads a streamed reply: what to show at once, and at its end, which calls it makes.
//!
//! Text is held back from where a call may begin. It is parsed once the reply is whole, so the outcome never
//! depends on where the chunks ended, and a cut call is never mistaken for a complete one.

mod dialects;
pub mod fence;
mod slip;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use super::protocol::Protocol;
use crate::script::Module;
use crate::store::{Replay, ToolCall};
use dialects::{OPENERS, Parsed};
pub use slip::Slip;

/// A reply whose last so many bytes repeat a short stretch will never end.
const ENDLESS_BYTES: usize = 6000;
const ENDLESS_PERIOD: usize = 600;
const MAX_CALLS: usize = 1000;
/// What follows is the model's own invention of a result.
const INVENTED: [&str; 2] = ["<tool_response>", "\nResult of "];

pub type FindTool<'a> = &'a dyn Fn(&str) -> Option<Arc<Module>>;

#[derive(Debug, PartialEq, Eq)]
pub enum Shown {
    Text(String),
    Thinking(String),
}

#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub thinking: Option<String>,
    pub calls: Vec<ToolCall>,
    pub slip: Option<Slip>,
    pub replay: Option<Replay>,
}

impl Reply {
    pub fn slipped(slip: Slip) -> Self {
        Self { slip: Some(slip), ..Self::default() }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Start,
    Thinking,
    Prose,
    /// From here on it may be calls.
    Held,
}

pub struct ReplyReader {
    protocol: Protocol,
    stage: Stage,
    pending: String,
    shown: String,
    thinking: String,
    calls: Vec<ToolCall>,
    quoting: Quoting,
    checked_at: usize,
    endless: bool,
}

/// Whether the text so far ends inside Markdown code, where a call is only an example.
#[derive(Default)]
struct Quoting {
    /// The length of the open fence.
    fence: Option<usize>,
    inline: bool,
    in_line: bool,
}

impl ReplyReader {
    pub fn new(protocol: Protocol) -> Self {
        let (pending, shown, thinking, calls, quoting) = Default::default();
        Self { protocol, stage: Stage::Start, pending, shown, thinking, calls, quoting, checked_at: 0, endless: false }
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    pub fn call(&mut self, call: ToolCall) {
        self.calls.push(call);
    }

    pub fn thinking(&mut self, text: String) -> Vec<Shown> {
        self.thinking.push_str(&text);
        vec![Shown::Thinking(text)]
    }

    pub fn text(&mut self, chunk: &str) -> Vec<Shown> {
        let mut pending = std::mem::take(&mut self.pending);
        pending.push_str(chunk);
        let (mut rest, mut shown) = (pending.as_str(), Vec::new());
        while self.advance(&mut rest, &mut shown) {}
        let used = pending.len() - rest.len();
        pending.drain(..used);
        self.pending = pending;
        shown.retain(|(Shown::Text(text) | Shown::Thinking(text))| !text.is_empty());
        shown
    }

    pub fn is_endless(&mut self) -> bool {
        let length = self.shown.len() + self.pending.len() + self.thinking.len();
        if length >= self.checked_at + 1000 {
            self.checked_at = length;
            self.endless = [&self.shown, &self.pending, &self.thinking].into_iter().any(|text| {
                let Some(tail) = text.as_bytes().last_chunk::<ENDLESS_BYTES>() else { return false };
                (1..=ENDLESS_PERIOD).any(|period| tail[period..] == tail[..ENDLESS_BYTES - period])
            });
        }
        self.endless
    }

    /// Takes what it can from the start of `rest`. Says whether the stage changed, so that there may be more to do.
    fn advance(&mut self, rest: &mut &str, shown: &mut Vec<Shown>) -> bool {
        let before = self.stage;
        match self.stage {
            Stage::Start => {
                *rest = rest.trim_start();
                if let Some(thought) = rest.strip_prefix("<think>") {
                    (*rest, self.stage) = (thought, Stage::Thinking);
                } else if !"<think>".starts_with(*rest) {
                    self.stage = match dialects::starts_untagged(rest) {
                        Some(true) => Stage::Held,
                        Some(false) => Stage::Prose,
                        None => Stage::Start,
                    };
                }
            }
            Stage::Thinking => {
                let closed = rest.split_once("</think>");
                let sure = rest.floor_char_boundary(rest.len().saturating_sub("</think>".len()));
                let (thought, after) = closed.unwrap_or(rest.split_at(sure));
                shown.extend(self.thinking(thought.into()));
                *rest = after;
                if closed.is_some() {
                    self.stage = Stage::Start;
                }
            }
            Stage::Prose => {
                let (length, call_follows) = self.quoting.prose_in(rest);
                let (prose, after) = rest.split_at(length);
                self.shown.push_str(prose);
                shown.push(Shown::Text(prose.into()));
                *rest = after;
                if call_follows {
                    self.stage = Stage::Held;
                }
            }
            Stage::Held => {}
        }
        self.stage != before
    }

    /// The reply, and what is left to show. `is_quoted` says whether a call's text came from a tool or a file.
    pub fn finish(mut self, cut: bool, find_tool: FindTool, is_quoted: &dyn Fn(&str) -> bool) -> (Reply, Vec<Shown>) {
        let (mut held, mut rest, mut slip) = (std::mem::take(&mut self.pending), Vec::new(), None);
        if self.stage == Stage::Thinking {
            rest = self.thinking(std::mem::take(&mut held));
        } else if self.protocol == Protocol::Constrained
            && let Some(answer) = dialects::constrained_answer(&held)
        {
            held = answer;
        } else if self.calls.is_empty() && !held.is_empty() {
            match self.written_calls(&held, find_tool, is_quoted) {
                Ok(Some((calls, prose))) => (self.calls, held) = (calls, prose),
                Ok(None) => {}
                Err(found) => (slip, held) = (Some(found), String::new()),
            }
        }
        slip = slip.or(check_count(self.calls.len()).err());
        if self.endless {
            (slip, held) = (Some(Slip::Endless), String::new());
            self.shown.truncate(self.shown.floor_char_boundary(self.shown.len().saturating_sub(ENDLESS_BYTES)));
        } else if cut {
            let in_a_call = slip.is_some() || !self.calls.is_empty();
            slip = Some(if in_a_call { Slip::CutCall } else { Slip::CutAnswer });
        }
        let text = format!("{}{held}", self.shown).trim().to_owned();
        if text.is_empty() && self.calls.is_empty() && slip.is_none() {
            slip = Some(Slip::Empty);
        }
        rest.extend((!held.is_empty()).then_some(Shown::Text(held)));
        let calls = if slip.is_some() { Vec::new() } else { self.calls };
        (
            Reply {
                text,
                thinking: Some(self.thinking).filter(|text| !text.trim().is_empty()),
                calls,
                slip,
                replay: None,
            },
            rest,
        )
    }

    /// The calls in the held text, and the prose between them. `None` if it is all just text.
    fn written_calls(
        &self,
        held: &str,
        find_tool: FindTool,
        is_quoted: &dyn Fn(&str) -> bool,
    ) -> Result<Option<(Vec<ToolCall>, String)>, Slip> {
        if self.shown.is_empty()
            && let Some(calls) = dialects::untagged(held, find_tool)?
        {
            return Ok((!is_quoted(held.trim())).then_some((calls, String::new())));
        }
        let (mut rest, mut calls, mut prose, mut quoting) = (held, Vec::new(), String::new(), Quoting::default());
        let (mut prose_before, mut all_fences) = (false, true);
        loop {
            let (length, call_follows) = quoting.prose_in(rest);
            let (between, start) = if call_follows { rest.split_at(length) } else { (rest, "") };
            let invented = INVENTED.iter().filter_map(|mark| between.find(mark)).min().filter(|_| !calls.is_empty());
            let between = &between[..invented.unwrap_or(between.len())];
            prose_before |= calls.is_empty() && !(self.shown.trim().is_empty() && between.trim().is_empty());
            prose.push_str(between);
            if start.is_empty() || invented.is_some() {
                let taught = all_fences && self.protocol == Protocol::Fence;
                let is_example = prose_before && !between.trim().is_empty() && !taught;
                return Ok((!calls.is_empty() && !is_example).then_some((calls, prose.trim_end().into())));
            }
            let is_fence = start.trim_start().starts_with('`');
            all_fences &= is_fence;
            let parsed = if is_fence {
                fence::read(start, find_tool)?
            } else if !start.trim_start().starts_with(fence::BARE) {
                dialects::tagged(start)?
            } else if self.protocol == Protocol::Fence
                && let Some(header) = start.lines().next().map(str::trim).filter(|header| !is_quoted(header))
            {
                // Nothing marks its end, so a cut call would look whole.
                return Err(Slip::Unfenced(header.into()));
            } else {
                None
            };
            match parsed {
                Some(Parsed { calls: found, rest: after }) => {
                    if is_quoted(start[..start.len() - after.len()].trim()) {
                        return Ok(None);
                    }
                    calls.extend(found);
                    check_count(calls.len())?;
                    (rest, quoting) = (after, Quoting::default());
                }
                // Only a mention of a tag.
                None => {
                    let (first, after) = start.split_at(start.ceil_char_boundary(1));
                    prose.push_str(first);
                    (rest, quoting.in_line) = (after, true);
                }
            }
        }
    }
}

fn check_count(calls: usize) -> Result<(), Slip> {
    if calls > MAX_CALLS { Err(Slip::Unparsed(format!("a reply may make {MAX_CALLS} calls at most"))) } else { Ok(()) }
}

impl Quoting {
    /// How much of `text` is surely prose, and whether a call opens right after that.
    fn prose_in(&mut self, text: &str) -> (usize, bool) {
        let mut at = 0;
        while let Some(c) = text[at..].chars().next() {
            let rest = &text[at..];
            if !self.in_line {
                let marked = rest.trim_start_matches([' ', '\t']);
                let after = marked.trim_start_matches('`');
                let ticks = marked.len() - after.len();
                if after.is_empty() || (ticks >= 3 && !after.contains('\n') && after.len() < fence::TAG.len() + 2) {
                    return (at, false);
                }
                if ticks >= 3 {
                    match self.fence {
                        None if fence::opens(after) => return (at, true),
                        None => self.fence = Some(ticks),
                        Some(open) if ticks >= open && after.starts_with(['\r', '\n', ' ']) => self.fence = None,
                        Some(_) => {}
                    }
                    (at, self.in_line) = (text.len() - after.len(), true);
                    continue;
                }
                if self.fence.is_none() && (marked.starts_with(fence::BARE) || fence::BARE.starts_with(marked)) {
                    return (at, marked.starts_with(fence::BARE));
                }
            }
            if self.fence.is_none() && !self.inline && matches!(c, '<' | '[') {
                let opens = OPENERS.iter().any(|opener| rest.starts_with(opener));
                if opens || OPENERS.iter().any(|opener| opener.starts_with(rest)) {
                    return (at, opens);
                }
            }
            self.in_line = c != '\n';
            self.inline = self.in_line && self.inline != (c == '`');
            at += c.len_utf8();
        }
        (at, false)
    }
}
