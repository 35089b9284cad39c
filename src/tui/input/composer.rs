//! The draft: an editor, with the history behind it and completions under it.

use super::complete::{self, Completion};
use super::editor::Editor;
use super::history::History;
use super::keys::{Input, KeyAction};
use super::picker::FuzzyMatches;
use crate::lua::ui::Item;
use crate::tui::render::Row;

pub struct Composer {
    pub editor: Editor,
    pub history: History,
    /// While browsing the history: the entry shown, and the draft to come back to.
    browsing: Option<(usize, String)>,
    commands: Vec<Item>,
    files: Vec<Item>,
    menu: Option<(Completion, FuzzyMatches)>,
}

impl Composer {
    pub fn new(history: History) -> Self {
        Self { editor: Editor::default(), history, browsing: None, commands: Vec::new(), files: Vec::new(), menu: None }
    }

    /// The kind of word being completed. Its candidates are fetched afresh each time one begins.
    pub fn completing(&self) -> Option<Completion> {
        self.menu.as_ref().map(|(kind, _)| *kind)
    }

    pub fn offer(&mut self, kind: Completion, items: Vec<Item>) {
        *(if kind == Completion::Command { &mut self.commands } else { &mut self.files }) = items;
        if self.menu.is_some() {
            self.match_word();
        }
    }

    pub fn take(&mut self) -> String {
        (self.browsing, self.menu) = (None, None);
        self.editor.set("")
    }

    /// Puts text in front of whatever has been typed meanwhile.
    pub fn give_back(&mut self, text: &str) {
        if !text.is_empty() {
            let draft = self.take();
            self.editor.set(&if draft.is_empty() { text.into() } else { format!("{text}\n{draft}") });
        }
    }

    /// Returns false for what is left to the caller, such as sending the draft.
    pub fn handle(&mut self, input: &Input) -> bool {
        if let Input::Action(action) = input
            && let Some(is_handled) = self.use_menu(*action)
        {
            return is_handled;
        }
        if self.editor.handle(input) {
            self.match_word();
            return true;
        }
        match input {
            Input::Action(KeyAction::Up) => self.browse(-1),
            Input::Action(KeyAction::Down) => self.browse(1),
            _ => return false,
        }
        true
    }

    pub fn menu_rows(&self, width: usize, height: usize) -> Vec<Row> {
        self.menu.as_ref().map(|(kind, matches)| matches.rows(self.items(*kind), width, height)).unwrap_or_default()
    }

    fn items(&self, kind: Completion) -> &[Item] {
        if kind == Completion::Command { &self.commands } else { &self.files }
    }

    fn match_word(&mut self) {
        let word = complete::word(self.editor.before_cursor());
        self.menu = word.map(|(kind, typed)| (kind, FuzzyMatches::find(self.items(kind), typed)));
    }

    fn use_menu(&mut self, action: KeyAction) -> Option<bool> {
        let (kind, matches) = self.menu.as_mut()?;
        let (kind, index) = (*kind, matches.selected()?);
        if matches.handle(action) {
            return Some(true);
        }
        let label = self.items(kind)[index].label.clone();
        let before = self.editor.before_cursor();
        let typed = complete::word(before)?.1;
        let sends = match action {
            KeyAction::Interrupt => false,
            // A word that is whole already is sent as it stands.
            KeyAction::Submit if typed == label => true,
            KeyAction::Submit | KeyAction::Complete => {
                // A loose match is only filled in: a slip of the finger must not run /clear.
                let sends = action == KeyAction::Submit && kind == Completion::Command && label.starts_with(typed);
                let word = if label.contains(char::is_whitespace) { format!("\"{label}\" ") } else { label + " " };
                self.editor.replace(before.len() - typed.len()..before.len(), &word);
                sends
            }
            _ => return None,
        };
        self.menu = None;
        Some(!sends)
    }

    fn browse(&mut self, step: isize) {
        let entries = self.history.entries();
        let (shown, draft) = self.browsing.take().unwrap_or_else(|| (entries.len(), self.editor.text().into()));
        let next = shown.saturating_add_signed(step);
        self.editor.set(entries.get(next).unwrap_or(&draft));
        self.browsing = (next < entries.len()).then_some((next, draft));
        self.menu = None;
    }
}
