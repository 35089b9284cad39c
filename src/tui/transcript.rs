//! The conversation as rows. Finished rows wait here only until the next frame prints them.

use std::collections::VecDeque;
use std::time::Instant;

use ratatui::style::{Modifier, Style};
use serde_json::Value;

use super::pager::Page;
use super::render::{
    ACCENT, BAD, BOLD, DIM, GOOD, Markdown, PLAIN, Row, Span, WARNING, clip, diff, hang, indented, plain, span, wrap,
};
use super::status::duration;
use crate::event::{Change, Step};
use crate::text::head;

const OUTPUT_CHARACTERS: usize = 500;
const OUTPUT_LINES: usize = 8;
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
}

#[derive(Default)]
pub struct Transcript {
    pub width: usize,
    pub finished: Vec<Row>,
    pub pages: VecDeque<Page>,
    expand_key: String,
    reply: Option<Reply>,
    calls: Vec<Call>,
    /// What the open call has shown already, so that an approved change or command isn't printed twice.
    shown_changes: Vec<Change>,
    shown_command: String,
    follows_notice: bool,
}

impl Transcript {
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
        if self.reply.as_ref().is_some_and(|reply| reply.is_thinking != is_thinking) {
            self.end_reply();
        }
        let reply =
            self.reply.get_or_insert_with(|| Reply { markdown: Markdown::default(), is_thinking, has_printed: false });
        let rows = reply.markdown.push(text, self.width.saturating_sub(2));
        self.finished.extend(reply.dress(&rows));
        reply.has_printed |= !rows.is_empty();
        self.follows_notice = false;
    }

    /// The part of the reply that may still change.
    pub fn unfinished(&self) -> Vec<Row> {
        let rest = |reply: &Reply| reply.dress(&reply.markdown.clone().finish(self.width.saturating_sub(2)));
        self.reply.as_ref().map(rest).unwrap_or_default()
    }

    pub fn end_reply(&mut self) {
        self.finished.extend(self.unfinished());
        self.reply = None;
    }

    pub fn end_turn(&mut self) {
        self.end_reply();
        self.calls.clear();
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
        self.follows_notice = true;
    }

    pub fn error(&mut self, text: &str) {
        self.block(self.marked(span("✗ ", BAD), text, BAD));
    }

    pub fn call(&mut self, id: String, name: &str, arguments: &Value) {
        self.call_title(name, arguments);
        self.calls.push(Call { id, title: format!("{name} {}", subject(arguments)), started: Instant::now() });
    }

    pub fn call_title(&mut self, name: &str, arguments: &Value) {
        let subject = subject(arguments);
        let title = Row::from(vec![span("● ", ACCENT), span(name, BOLD), plain(" "), plain(&subject)]);
        self.shown_command = if title.width() <= self.width { subject } else { String::new() };
        self.shown_changes.clear();
        self.block(vec![clip(&title, self.width)]);
    }

    pub fn is_in_call(&self) -> bool {
        !self.calls.is_empty()
    }

    /// The time that the user took to answer isn't the tool's.
    pub fn restart_clocks(&mut self) {
        self.calls.iter_mut().for_each(|call| call.started = Instant::now());
    }

    pub fn result(&mut self, id: &str, ok: bool, output: &str) {
        let output = without_colours(output.trim_end());
        let end = output.char_indices().nth(OUTPUT_CHARACTERS).map_or(output.len(), |(end, _)| end);
        let lines: Vec<_> = output[..end].lines().take(OUTPUT_LINES).collect();
        let style = if ok { DIM } else { PLAIN };
        self.detail(lines.iter().flat_map(|line| wrap(&[span(line, style)], self.inner_width())).collect());

        let call = self.calls.iter().rposition(|call| call.id == id).map(|index| self.calls.remove(index));
        let mut notes = Vec::from_iter(call.as_ref().map(|call| duration(call.started.elapsed())));
        match output.lines().count() - lines.len() {
            0 if end == output.len() => {}
            0 => notes.push(format!("{} shows all", self.expand_key)),
            more => notes.push(self.left_out(more)),
        }
        let mark = if ok { span("✓ ", GOOD) } else { span("✗ ", BAD) };
        self.finished.extend(hang(vec![span("  ╰ ", DIM), mark], &[span(notes.join(" · "), DIM)], self.width));
        self.keep(Page::Output { title: call.map(|call| call.title).unwrap_or_default(), text: output });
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
        self.keep(Page::Output { title, text });
    }

    /// Shown whole and left for the terminal to wrap, so that what is read is exactly what runs.
    pub fn command(&mut self, line: &str, is_question: bool) {
        if is_question || self.shown_command != line {
            let row =
                |(index, line)| Row::from(vec![span(if index == 0 { "$ " } else { "  " }, DIM), span(line, BOLD)]);
            self.detail(line.split('\n').enumerate().map(row).collect());
            self.shown_command = line.into();
        }
    }

    pub fn changes(&mut self, changes: &[Change], is_question: bool) {
        let mut allowance = if is_question { QUESTION_DIFF_LINES } else { DIFF_LINES };
        let fresh: Vec<_> =
            changes.iter().filter(|change| is_question || !self.shown_changes.contains(change)).collect();
        let mut rows = Vec::new();
        for change in &fresh {
            let (lines, more) = diff::rows(&change.diff, self.inner_width(), allowance);
            allowance = allowance.saturating_sub(lines.len());
            rows.extend(wrap(&diff::summary(change), self.inner_width()));
            rows.extend(lines);
            rows.extend((more > 0).then(|| span(format!("   … {}", self.left_out(more)), DIM).into()));
        }
        if !fresh.is_empty() {
            self.detail(rows);
            self.keep(Page::Changes(fresh.into_iter().cloned().collect()));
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

    pub fn plan(&mut self, steps: &[Step]) {
        let next = steps.iter().position(|step| !step.done);
        let rows = |(index, step): (usize, &Step)| match step.done {
            true => self.marked(span("✓ ", GOOD), &step.text, DIM),
            false => self.marked(span("○ ", DIM), &step.text, if next == Some(index) { BOLD } else { PLAIN }),
        };
        self.detail(steps.iter().enumerate().flat_map(rows).collect());
    }

    /// Rows inside the open call's panel, or else a block of their own.
    pub fn detail(&mut self, rows: Vec<Row>) {
        if self.is_in_call() {
            self.end_reply();
            self.finished.extend(rows.into_iter().map(|row| Row::from([vec![span("  │ ", DIM)], row.spans].concat())));
        } else if !rows.is_empty() {
            self.block(rows.into_iter().map(|row| indented(plain("  "), row)).collect());
        }
    }

    pub fn inner_width(&self) -> usize {
        self.width.saturating_sub(if self.is_in_call() { 4 } else { 2 })
    }

    fn block(&mut self, rows: Vec<Row>) {
        self.end_reply();
        self.follows_notice = false;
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

    fn keep(&mut self, page: Page) {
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

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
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
