//! The full text of recent outputs and diffs, on the alternate screen.

use super::input::{Input, KeyAction};
use super::render::{ACCENT, BOLD, DIM, Row, diff, hang, plain, span};
use crate::event::Change;

#[derive(Clone)]
pub enum PagerEntry {
    Output { title: String, text: String },
    Changes(Vec<Change>),
}

pub struct Pager {
    pages: Vec<PagerEntry>,
    rows: Vec<Row>,
    /// The width that `rows` were wrapped to.
    width: Option<usize>,
    top: usize,
    room: usize,
}

impl Pager {
    pub fn new(pages: Vec<PagerEntry>) -> Self {
        Self { pages, rows: Vec::new(), width: None, top: 0, room: 0 }
    }

    /// Returns false when the pager closes.
    pub fn handle(&mut self, input: &Input) -> bool {
        use {Input::Action as Key, Input::Character, KeyAction::*};
        let page = self.room.saturating_sub(1).max(1);
        self.top = match input {
            Key(Interrupt | Cancel | Quit | Expand) | Character('q') => return false,
            Key(Up) | Character('k') => self.top.saturating_sub(1),
            Key(Down | Submit) | Character('j') => self.top + 1,
            Key(PageUp) | Character('b') => self.top.saturating_sub(page),
            Key(PageDown) | Character(' ') => self.top + page,
            Key(LineStart) | Character('g') => 0,
            Key(LineEnd) | Character('G') => self.rows.len(),
            _ => self.top,
        };
        true
    }

    pub fn view(&mut self, (width, height): (usize, usize)) -> Vec<Row> {
        if self.width != Some(width) {
            self.rows.clear();
            for page in &self.pages {
                // It opens at the start of the newest page.
                self.top = if self.width.is_none() { self.rows.len() } else { self.top };
                self.rows.extend(page.rows(width));
                self.rows.push(Row::default());
            }
            self.rows.pop();
            self.width = Some(width);
        }
        let room = height - 1;
        self.room = room;
        self.top = self.top.min(self.rows.len().saturating_sub(room));
        let mut rows: Vec<_> = self.rows.iter().skip(self.top).take(room).cloned().collect();
        let place = format!("{}–{} of {}", self.top + 1, self.top + rows.len(), self.rows.len());
        rows.resize(room, Row::default());
        rows.push(vec![span(place, ACCENT), span(" · arrows and page keys scroll · q closes", DIM)].into());
        rows
    }
}

impl PagerEntry {
    fn rows(&self, width: usize) -> Vec<Row> {
        let heading = |title: &[_]| hang(vec![span("● ", ACCENT)], title, width);
        match self {
            Self::Output { title, text } => {
                let lines = text.lines().flat_map(|line| hang(vec![plain("  ")], &[plain(line)], width));
                heading(&[span(title, BOLD)]).into_iter().chain(lines).collect()
            }
            Self::Changes(changes) => {
                let file = |change| [heading(&diff::summary(change)), diff::rows(change, width, usize::MAX).0];
                changes.iter().flat_map(file).flatten().collect()
            }
        }
    }
}
