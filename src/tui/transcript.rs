//! The conversation as rows. Finished rows wait here only until the next frame prints them.

use std::collections::VecDeque;
use std::time::Instant;

use ratatui_core::style::{Modifier, Style};
use serde_json::Value;

use super::pager::PagerEntry;
use super::render::{
    ACCENT, BAD, BOLD, DIM, GOOD, Markdown, PLAIN, Row, Span, WARNING, clip, count, diff, duration, hang, indented,
    plain, span, wrap,
};
use crate::event::Change;
use crate::text::head;

const OUTPUT_CHARACTERS: usize = 500;
const OUTPUT_LINES: usize = 8;
/// Of a command that is running, and of one that ran outside any call.
const TAIL_LINES: usize = 5;
/// A folded call shows a result of one line, if it is no longer than this.
const FOLDED_BYTES: usize = 60;
const MARGIN: &str = "  │ ";
const ASKED_LINES: usize = 200;
const ASKED_BYTES: usize = 64 << 10;
const PROMPT_LINES: usize = 20;
/// For a change that needed no approval. One that does gets `QUESTION_DIFF_LINES`.
const DIFF_LINES: usize = 40;
const QUESTION_DIFF_LINES: usize = 2000;
/// How many outputs and diffs the pager can still show in full.
const KEPT_PAGES: usize = 30;
/// Arguments that hold a file's text. The diff shows them better.
const BODIES: [&str; 4] = ["content", "old_text", "new_text", "patch"];

struct Reply {
    markdown: Markdown,
    is_thinking: bool,
    has_printed: bool,
}

struct Call {
    id: String,
    title: String,
    started: Instant,
    /// How many calls it is nested in.
    depth: usize,
    /// The call's first row, while that may still be its only one.
    folded: Option<Row>,
    /// The exit status and the last lines of its latest command.
    ending: Option<(Option<i32>, Vec<String>)>,
}

#[derive(Default)]
pub struct TranscriptView {
    pub width: usize,
    pub finished: Vec<Row>,
    pub pages: VecDeque<PagerEntry>,
    expand_key: String,
    reply: Option<Reply>,
    calls: Vec<Call>,
    /// What the open call has shown already, so that an approved change or command isn't printed twice.
    shown_changes: Vec<Change>,
    shown_command: String,
    /// The last lines of the running command.
    tail: Vec<String>,
    follows_notice: bool,
    follows_folded: bool,
}

impl TranscriptView {
    pub fn new(expand_key: &str, width: usize) -> Self {
        Self { expand_key: expand_key.into(), width, ..Self::default() }
    }

    pub fn banner(&mut self, model: &str, project: &str) {
        let version = span(concat!(" ", env!("CARGO_PKG_VERSION")), DIM);
        let name = [
            span("space", ACCENT.patch(BOLD)),
            version,
            plain(format!("  {model}")),
            span(" in ", DIM),
            plain(project),
        ];
        self.block(hang(vec![plain("  ")], &name, self.width));
        let hint = span("/ for commands · @ for files · ! for the shell", DIM);
        self.finished.extend(hang(vec![plain("  ")], &[hint], self.width));
    }

    pub fn prompt(&mut self, text: &str) {
        // `!command` shows its line already.
        self.shown_command = text.strip_prefix('!').unwrap_or_default().trim().into();
        let bar = || span("▌ ", ACCENT);
        let lines = text.lines().take(PROMPT_LINES);
        let mut rows: Vec<_> = lines.flat_map(|line| wrap(&[span(line, BOLD)], self.width.saturating_sub(2))).collect();
        if let more @ 1.. = text.lines().count().saturating_sub(PROMPT_LINES) {
            rows.push(span(format!("… {}", count(more, "more line")), DIM).into());
        }
        rows.iter_mut().for_each(|row| row.spans.insert(0, bar()));
        self.block(rows);
    }

    pub fn stream(&mut self, text: &str, is_thinking: bool) {
        self.unfold();
        if self.reply.as_ref().is_some_and(|reply| reply.is_thinking != is_thinking) {
            self.end_reply();
        }
        let reply =
            self.reply.get_or_insert_with(|| Reply { markdown: Markdown::default(), is_thinking, has_printed: false });
        let rows = reply.markdown.push(text, self.width.saturating_sub(2));
        self.finished.extend(reply.dress(&rows));
        reply.has_printed |= !rows.is_empty();
        (self.follows_notice, self.follows_folded) = (false, false);
    }

    /// The rows that may still change: of the reply, of a folded call, and of a running command.
    pub fn unfinished(&self) -> Vec<Row> {
        let mut rows = self.rest_of_reply();
        if let Some(Call { folded: Some(title), depth, .. }) = self.calls.last() {
            rows.extend((*depth == 0 && !self.follows_folded).then(Row::default));
            rows.push(nested(*depth, title.clone()));
        }
        let margin = if self.is_in_call() { MARGIN.repeat(self.depth()) } else { "  ".into() };
        rows.extend(self.tail.iter().map(|line| Row::from(span(format!("{margin}{line}"), DIM))));
        rows
    }

    fn rest_of_reply(&self) -> Vec<Row> {
        let rest = |reply: &Reply| reply.dress(&reply.markdown.clone().finish(self.width.saturating_sub(2)));
        self.reply.as_ref().map(rest).unwrap_or_default()
    }

    pub fn end_reply(&mut self) {
        self.finished.extend(self.rest_of_reply());
        self.reply = None;
    }

    pub fn end_turn(&mut self) {
        self.end_reply();
        self.unfold();
        self.calls.clear();
        self.tail.clear();
        self.shown_changes.clear();
        self.shown_command.clear();
    }

    pub fn markdown(&mut self, text: &str) {
        self.detail(Markdown::render(text, self.inner_width()));
    }

    /// A notice during a reply is printed between its rows, and leaves the reply open.
    pub fn notice(&mut self, text: &str) {
        let rows = self.marked(span("• ", WARNING), text, PLAIN);
        if !self.calls.is_empty() {
            return self.detail(rows);
        }
        self.finished.extend((!self.follows_notice).then(Row::default));
        self.finished.extend(rows);
        (self.follows_notice, self.follows_folded) = (true, false);
    }

    pub fn error(&mut self, text: &str) {
        self.block(self.marked(span("✗ ", BAD), text, BAD));
    }

    pub fn call(&mut self, id: String, name: &str, arguments: &Value, may_fold: bool) {
        self.end_reply();
        self.unfold();
        // A sub-agent's ids start with its conversation's.
        let conversation = |id: &str| id.rsplit_once('/').map(|(conversation, _)| conversation.to_owned());
        let own = conversation(&id);
        let caller = self.calls.iter().rfind(|call| own.is_some() && conversation(&call.id) != own);
        let (depth, subject) = (caller.map_or(0, |caller| caller.depth + 1), subject(arguments));
        let (row, title) = (title(name, &subject), format!("{name} {subject}"));
        self.shown_command = if row.width() <= self.width_at(depth) { subject } else { String::new() };
        self.shown_changes.clear();
        self.calls.push(Call { id, title, started: Instant::now(), depth, folded: Some(row), ending: None });
        if !may_fold {
            self.unfold();
        }
    }

    /// A call of a resumed conversation.
    pub fn past_call(&mut self, name: &str, arguments: &Value) {
        self.call_row(0, title(name, &subject(arguments)), true);
    }

    /// Prints the title of a call that turns out to have more to show.
    fn unfold(&mut self) {
        if let Some((depth, Some(title))) = self.calls.last_mut().map(|call| (call.depth, call.folded.take())) {
            self.call_row(depth, title, false);
        }
    }

    /// Folded calls follow each other without a gap, and so do nested ones.
    fn call_row(&mut self, depth: usize, row: Row, is_folded: bool) {
        self.end_reply();
        self.finished.extend((depth == 0 && !(is_folded && self.follows_folded)).then(Row::default));
        self.finished.push(clip(&nested(depth, row), self.width));
        (self.follows_notice, self.follows_folded) = (false, is_folded && depth == 0);
    }

    pub fn is_in_call(&self) -> bool {
        !self.calls.is_empty()
    }

    /// What stands before the last row of the open call.
    pub fn closing_margin(&self) -> String {
        self.calls.last().map(|call| MARGIN.repeat(call.depth) + "  ╰ ").unwrap_or_default()
    }

    /// The time that the user took to answer isn't the tool's.
    pub fn restart_clocks(&mut self) {
        self.calls.iter_mut().for_each(|call| call.started = Instant::now());
    }

    /// `markdown` is the tool's own rendering of `output`.
    pub fn result(&mut self, id: &str, ok: bool, output: &str, markdown: Option<&str>) {
        let Some(index) = self.calls.iter().rposition(|call| call.id == id) else { return };
        let output = without_colours(output.trim_end());
        // A sub-agent that was stopped leaves its own call open.
        let depth = self.calls[index].depth;
        while self.calls.len() > index + 1 && self.depth() > depth + 1 {
            self.unfold();
            self.calls.pop();
        }
        self.tail.clear();
        match self.calls[index].folded.take_if(|_| ok && markdown.is_none()) {
            Some(title) => {
                let is_short = output.len() <= FOLDED_BYTES && output.lines().count() == 1;
                let gist = if is_short { output.trim().into() } else { count(output.lines().count(), "line") };
                let gist = span(format!(" · {gist}"), DIM);
                let mut row = clip(&title, self.width_at(depth).saturating_sub(gist.width()));
                row.spans.push(gist);
                self.call_row(depth, row, true);
            }
            None => self.unfolded_result(index, ok, &output, markdown),
        }
        let title = self.calls.remove(index).title;
        self.keep(PagerEntry::Output { title, text: output });
    }

    fn unfolded_result(&mut self, index: usize, ok: bool, output: &str, markdown: Option<&str>) {
        let (width, style) = (self.inner_width(), if ok { DIM } else { PLAIN });
        let end = output.char_indices().nth(OUTPUT_CHARACTERS).map_or(output.len(), |(end, _)| end);
        let lines: Vec<_> = output[..end].lines().take(OUTPUT_LINES).collect();
        let more = output.lines().count() - lines.len();
        let (is_cut, shows_all) = (more > 0 || end < output.len(), format!("{} shows all", self.expand_key));
        let call = &mut self.calls[index];
        let (margin, mut notes) = (MARGIN.repeat(call.depth) + "  ╰ ", vec![duration(call.started.elapsed())]);
        let rows = match (markdown, call.ending.take()) {
            (Some(markdown), _) => {
                let mut rows = Markdown::render(markdown, width);
                notes.extend((rows.len() > ASKED_LINES).then_some(shows_all));
                rows.truncate(ASKED_LINES);
                rows
            }
            // A command's verdict comes last.
            (None, Some((code, tail))) if is_cut && !tail.is_empty() => {
                notes.extend(failure(code));
                notes.push(shows_all);
                let tail = tail.iter().map(|line| clip(&span(line, style).into(), width));
                std::iter::once(span("…", DIM).into()).chain(tail).collect()
            }
            (None, _) => {
                notes.extend(is_cut.then(|| if more > 0 { self.left_out(more) } else { shows_all }));
                lines.iter().flat_map(|line| wrap(&[span(line, style)], width)).collect()
            }
        };
        self.detail(rows);
        let mark = if ok { span("✓ ", GOOD) } else { span("✗ ", BAD) };
        self.finished.extend(hang(vec![span(margin, DIM), mark], &[span(notes.join(" · "), DIM)], self.width));
    }

    pub fn command_output(&mut self, text: &str) {
        self.tail.extend(last_lines(text, TAIL_LINES));
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_LINES));
    }

    /// In a call, the last lines wait for its result, which may say the same.
    pub fn command_end(&mut self, code: Option<i32>, tail: &str) {
        self.tail.clear();
        match self.calls.last_mut() {
            Some(call) => call.ending = Some((code, last_lines(tail, OUTPUT_LINES))),
            None if tail.trim().is_empty() => {}
            None => {
                let lines = last_lines(tail, TAIL_LINES).into_iter().chain(failure(code).map(|it| format!("[{it}]")));
                self.finished.extend(lines.map(|line| clip(&span(format!("  {line}"), DIM).into(), self.width)));
            }
        }
    }

    /// Text that the user asked to see, so far more of it than of a tool's result.
    pub fn text(&mut self, title: String, text: String) {
        let lines = head(&text, ASKED_BYTES).lines().take(ASKED_LINES);
        let mut rows: Vec<Row> = lines.map(|line| plain(line).into()).collect();
        let more = text.lines().count() - rows.len();
        rows.extend(
            (more > 0 || text.len() > ASKED_BYTES).then(|| span(format!("… {}", self.left_out(more)), DIM).into()),
        );
        self.detail(rows);
        self.keep(PagerEntry::Output { title, text });
    }

    /// Shown whole and left for the terminal to wrap, so that what is read is exactly what runs.
    pub fn command(&mut self, line: &str, is_question: bool) {
        if !is_question && self.shown_command == line {
            return;
        }
        // A workflow's own checks have long lines that nobody is asked about.
        if !is_question && !self.is_in_call() {
            self.detail(vec![clip(&span(format!("$ {}", head(line, ASKED_BYTES)), DIM).into(), self.inner_width())]);
        } else {
            let row =
                |(index, line)| Row::from(vec![span(if index == 0 { "$ " } else { "  " }, DIM), span(line, BOLD)]);
            self.detail(line.split('\n').enumerate().map(row).collect());
        }
        self.shown_command = line.into();
    }

    pub fn changes(&mut self, changes: &[Change], is_question: bool) {
        let mut allowance = if is_question { QUESTION_DIFF_LINES } else { DIFF_LINES };
        let fresh: Vec<_> =
            changes.iter().filter(|change| is_question || !self.shown_changes.contains(change)).collect();
        let mut rows = Vec::new();
        for change in &fresh {
            let (lines, more) = diff::rows(change, self.inner_width(), allowance);
            allowance = allowance.saturating_sub(lines.len());
            rows.extend(wrap(&diff::summary(change), self.inner_width()));
            rows.extend(lines);
            rows.extend((more > 0).then(|| span(format!("   … {}", self.left_out(more)), DIM).into()));
        }
        if !fresh.is_empty() {
            self.detail(rows);
            self.keep(PagerEntry::Changes(fresh.into_iter().cloned().collect()));
        }
        self.shown_changes = if is_question { changes.to_vec() } else { Vec::new() };
    }

    pub fn turn_changes(&mut self, changes: &[Change]) {
        let title = span(format!("  Changed {} · /edits shows how · /undo reverts", count(changes.len(), "file")), DIM);
        let files = changes
            .iter()
            .take(OUTPUT_LINES)
            .flat_map(|change| hang(vec![plain("  ")], &diff::summary(change), self.width));
        self.block([clip(&title.into(), self.width)].into_iter().chain(files).collect());
    }

    /// Rows inside the open call's panel, or else a block of their own.
    pub fn detail(&mut self, rows: Vec<Row>) {
        if self.is_in_call() {
            self.end_reply();
            self.unfold();
            let depth = self.depth();
            self.finished.extend(rows.into_iter().map(|row| nested(depth, row)));
        } else if !rows.is_empty() {
            self.block(rows.into_iter().map(|row| indented(plain("  "), row)).collect());
        }
    }

    pub fn inner_width(&self) -> usize {
        if self.is_in_call() { self.width_at(self.depth()) } else { self.width.saturating_sub(2) }
    }

    /// How many panels are open around the next row.
    /// How many calls are open, one within the other.
    pub fn depth(&self) -> usize {
        self.calls.last().map_or(0, |call| call.depth + 1)
    }

    fn width_at(&self, depth: usize) -> usize {
        self.width.saturating_sub(depth * MARGIN.chars().count())
    }

    fn block(&mut self, rows: Vec<Row>) {
        self.end_reply();
        self.unfold();
        (self.follows_notice, self.follows_folded) = (false, false);
        self.finished.push(Row::default());
        self.finished.extend(rows);
    }

    fn marked(&self, mark: Span, text: &str, style: Style) -> Vec<Row> {
        let marks = std::iter::once(mark).chain(std::iter::repeat(plain("  ")));
        text.lines()
            .zip(marks)
            .flat_map(|(line, mark)| hang(vec![mark], &[span(line, style)], self.inner_width()))
            .collect()
    }

    fn left_out(&self, lines: usize) -> String {
        format!("{} · {} shows all", count(lines, "more line"), self.expand_key)
    }

    fn keep(&mut self, page: PagerEntry) {
        self.pages.push_back(page);
        self.pages.drain(..self.pages.len().saturating_sub(KEPT_PAGES));
    }
}

impl Reply {
    fn dress(&self, rows: &[Row]) -> Vec<Row> {
        let mut rows: Vec<_> = rows.iter().map(|row| indented(plain("  "), row.clone())).collect();
        if self.is_thinking {
            rows.iter_mut()
                .flat_map(|row| &mut row.spans)
                .for_each(|span| span.style = DIM.add_modifier(Modifier::ITALIC));
        }
        if !self.has_printed && !rows.is_empty() {
            rows.insert(0, Row::default());
        }
        rows
    }
}

fn title(name: &str, subject: &str) -> Row {
    Row::from(vec![span("● ", ACCENT), span(name, BOLD), plain(format!(" {subject}").trim_end())])
}

fn nested(depth: usize, mut row: Row) -> Row {
    row.spans.insert(0, span(MARGIN.repeat(depth), DIM));
    row
}

fn failure(code: Option<i32>) -> Option<String> {
    (code != Some(0)).then(|| code.map_or_else(|| "stopped".into(), |code| format!("exit status {code}")))
}

/// A progress bar redraws its line, of which only the last state is kept.
fn last_lines(text: &str, most: usize) -> Vec<String> {
    let last_state = |line: &str| {
        let line = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
        without_colours(head(line, OUTPUT_CHARACTERS))
    };
    let mut lines = Vec::from_iter(text.trim_end().lines().rev().take(most).map(last_state));
    lines.reverse();
    lines
}

/// A call's arguments in a line: strings as they are, anything else with its name.
fn subject(arguments: &Value) -> String {
    let shown = arguments.as_object().into_iter().flatten().filter(|(name, _)| !BODIES.contains(&name.as_str()));
    let words = shown.map(|(name, value)| value.as_str().map_or_else(|| format!("{name}={value}"), Into::into));
    head(&words.collect::<Vec<_>>().join(" "), OUTPUT_CHARACTERS).into()
}

/// Drops the colour codes that programs print. Any other control code is kept, and later made visible.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |kept, piece| {
        match piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix(['m', 'K']) {
            Some(rest) => kept + rest,
            None => kept + "\x1b[" + piece,
        }
    })
}
