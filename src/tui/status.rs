//! The two lines that say what is going on: the wait above the draft, and the footer under it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::render::{ACCENT, BOLD, DIM, PLAIN, Row, Span, WARNING, count, duration, span};
use crate::session::State;
use crate::text::head;

pub const SPINNER_STEP: Duration = Duration::from_millis(100);
const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const MAX_JOB_BYTES: usize = 32;
const NEARLY_FULL_PERCENT: u64 = 80;

#[derive(Default)]
pub struct Footer {
    pub model: String,
    /// The settings that differ from their defaults.
    modes: Vec<(&'static str, String)>,
    is_planning: bool,
    is_remote: bool,
    pub tokens: u64,
    pub window: u64,
    pub tokens_per_second: Option<f64>,
    pub is_loading: bool,
    /// The lines of the commands that run in the background.
    pub jobs: Vec<String>,
}

impl Footer {
    pub fn show(&mut self, state: State) {
        let settings = [("workflow", state.workflow), ("preset", state.preset), ("personality", state.personality)];
        self.modes =
            settings.into_iter().filter(|(_, name)| !["auto", "agent", "default"].contains(&&**name)).collect();
        self.modes.extend(state.goal.map(|goal| ("task", format!("task: {}", head(&goal, 200)))));
        (self.model, self.is_planning, self.is_remote) = (state.model, state.planning, state.remote);
        self.window = state.window;
        // A workflow's requests are counted only by their events.
        self.tokens = if state.tokens > 0 { state.tokens } else { self.tokens };
    }

    /// A module's item takes the place of space's own of the same key. The others follow, on a second row if need be.
    pub fn rows(&self, set: &BTreeMap<String, String>, width: usize) -> Vec<Row> {
        let (items, mut set) = (self.items(), set.clone());
        let mut own = Vec::new();
        for (key, item) in items {
            // No module may hide that requests leave the machine.
            match set.remove(key).filter(|_| key != "remote") {
                Some(text) => own.push(span(text, DIM)),
                None => own.extend(item),
            }
        }
        let added = Vec::from_iter(set.values().map(|text| span(text, DIM)));
        match joined(own.iter().chain(&added)) {
            row if row.width() <= width || added.is_empty() => vec![row],
            _ => vec![joined(own.iter()), joined(added.iter())],
        }
    }

    /// The most needed comes first, because a narrow window cuts the end.
    fn items(&self) -> Vec<(&'static str, Option<Span>)> {
        let context = self.tokens.saturating_mul(100).checked_div(self.window).map(|percent| {
            let style = if percent >= NEARLY_FULL_PERCENT { WARNING.patch(BOLD) } else { DIM };
            span(format!("context {percent}% of {}k", self.window.div_ceil(1024)), style)
        });
        let jobs = match self.jobs.as_slice() {
            [] => None,
            [line] if line.len() <= MAX_JOB_BYTES => Some(format!("running {line}")),
            lines => Some(format!("{} running", count(lines.len(), "job"))),
        };
        let mut items = vec![
            ("model", Some(span(&self.model, PLAIN))),
            ("remote", self.is_remote.then(|| span("remote", WARNING))),
            ("plan", self.is_planning.then(|| span("plan mode", ACCENT.patch(BOLD)))),
            ("context", context),
            ("jobs", jobs.map(|text| span(text, ACCENT))),
            ("speed", self.tokens_per_second.map(|speed| span(format!("{speed:.0} tok/s"), DIM))),
            ("loading", self.is_loading.then(|| span("loading the model", DIM))),
        ];
        items.extend(self.modes.iter().map(|(key, text)| (*key, Some(span(text, DIM)))));
        items
    }
}

fn joined<'a>(items: impl Iterator<Item = &'a Span>) -> Row {
    let separators = std::iter::once("  ").chain(std::iter::repeat(" · "));
    let items = items.filter(|item| !item.content.is_empty()).cloned();
    separators.zip(items).flat_map(|(separator, item)| [span(separator, DIM), item]).collect()
}

/// What a turn or a command is waiting for, and since when.
pub struct Wait {
    text: String,
    since: Instant,
}

impl Wait {
    pub fn new(text: &str) -> Self {
        let mut letters = text.chars();
        let text = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        Self { text, since: Instant::now() }
    }

    /// The clock runs on while the wait is for the same thing.
    pub fn set(&mut self, text: &str) {
        if !self.text.eq_ignore_ascii_case(text) {
            *self = Self::new(text);
        }
    }

    pub fn row(&self, margin: &str, text: Option<&str>, interrupt_key: &str) -> Row {
        let elapsed = self.since.elapsed();
        let frame = SPINNER[(elapsed.as_millis() / SPINNER_STEP.as_millis()) as usize % SPINNER.len()];
        let time = if elapsed.as_secs() < 60 { format!("{}s", elapsed.as_secs()) } else { duration(elapsed) };
        Row::from(vec![
            span(margin, DIM),
            span(format!("{frame} "), ACCENT),
            span(text.unwrap_or(&self.text), PLAIN),
            span(format!(" · {time} · {interrupt_key} interrupts"), DIM),
        ])
    }
}
