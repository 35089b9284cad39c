//! Lists to choose from, narrowed by fuzzy matching.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use super::editor::Editor;
use super::keys::{Input, KeyAction};
use crate::lua::ui::Item;
use crate::text::head;
use crate::tui::render::{ACCENT, BOLD, DIM, PLAIN, Row, clip, plain, span};
use crate::tui::screen::LiveArea;

const VISIBLE_ITEMS: usize = 8;
/// How much of a label or a query takes part in matching.
const MATCHED_BYTES: usize = 1000;

/// The indexes of the items that match a query, best first, and the one that is selected.
#[derive(Default)]
pub struct FuzzyMatches {
    found: Vec<usize>,
    selected: usize,
}

impl FuzzyMatches {
    pub fn find(items: &[Item], query: &str) -> Self {
        let pattern =
            Pattern::new(head(query, MATCHED_BYTES), CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
        let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
        let mut buffer = Vec::new();
        let score = |(index, item): (usize, &Item)| {
            let score = pattern.score(Utf32Str::new(head(&item.label, MATCHED_BYTES), &mut buffer), &mut matcher)?;
            Some((item.label != query, std::cmp::Reverse(score), index))
        };
        let mut scored: Vec<_> = items.iter().enumerate().filter_map(score).collect();
        scored.sort_unstable();
        Self { found: scored.into_iter().map(|(.., index)| index).collect(), selected: 0 }
    }

    pub fn selected(&self) -> Option<usize> {
        self.found.get(self.selected).copied()
    }

    /// Returns false for an action that doesn't move the selection.
    pub fn handle(&mut self, action: KeyAction) -> bool {
        let count = self.found.len().max(1);
        self.selected = match action {
            KeyAction::Up => (self.selected + count - 1) % count,
            KeyAction::Down | KeyAction::SearchHistory => (self.selected + 1) % count,
            KeyAction::PageUp => self.selected.saturating_sub(VISIBLE_ITEMS),
            KeyAction::PageDown => (self.selected + VISIBLE_ITEMS).min(count - 1),
            _ => return false,
        };
        true
    }

    pub fn rows(&self, items: &[Item], width: usize, height: usize) -> Vec<Row> {
        let height = height.clamp(1, VISIBLE_ITEMS);
        let first = (self.selected + 1).saturating_sub(height);
        let shown: Vec<_> = self.found.iter().skip(first).take(height).map(|index| &items[*index]).collect();
        let label = |item: &Item, style| {
            let room = if item.detail.is_empty() { width } else { width * 2 / 3 };
            clip(&span(head(&item.label, MATCHED_BYTES), style).into(), room.saturating_sub(2))
        };
        let column = shown.iter().map(|item| label(item, PLAIN).width()).max().unwrap_or(0);
        let row = |(offset, item): (usize, &&Item)| {
            let (marker, style) =
                if first + offset == self.selected { ("▸ ", ACCENT.patch(BOLD)) } else { ("  ", PLAIN) };
            let mut row = label(item, style);
            if !item.detail.is_empty() {
                row.spans.extend([plain(" ".repeat(column + 2 - row.width())), span(&item.detail, DIM)]);
            }
            row.spans.insert(0, span(marker, style));
            row
        };
        let mut rows: Vec<_> = shown.iter().enumerate().map(row).collect();
        if self.found.len() > height {
            rows.push(span(format!("  {} of {}", self.selected + 1, self.found.len()), DIM).into());
        }
        rows
    }
}

pub struct Picker {
    title: String,
    items: Vec<Item>,
    query: Editor,
    matches: FuzzyMatches,
}

impl Picker {
    pub fn new(title: String, items: Vec<Item>, selected: usize) -> Self {
        let matches =
            FuzzyMatches { found: (0..items.len()).collect(), selected: selected.min(items.len().saturating_sub(1)) };
        Self { title, items, query: Editor::default(), matches }
    }

    pub fn label(&self, index: usize) -> &str {
        &self.items[index].label
    }

    /// `Some` once the picker closes, with the index of the choice if one was made.
    pub fn handle(&mut self, input: &Input) -> Option<Option<usize>> {
        match input {
            Input::Action(KeyAction::Submit | KeyAction::Complete) => return self.matches.selected().map(Some),
            Input::Action(KeyAction::Interrupt | KeyAction::Cancel | KeyAction::Quit) => return Some(None),
            Input::Action(action) if self.matches.handle(*action) => {}
            _ if self.query.handle(input) => self.matches = FuzzyMatches::find(&self.items, self.query.text()),
            _ => {}
        }
        None
    }

    pub fn view(&self, width: usize, height: usize) -> LiveArea {
        let title = span(format!("{} › ", self.title), BOLD);
        let mut live = self.query.view(title, "type to filter", width, 1);
        live.rows.extend(self.matches.rows(&self.items, width, height.saturating_sub(2)));
        if self.matches.selected().is_none() {
            live.rows.push(span("  Nothing matches", DIM).into());
        }
        live
    }
}
