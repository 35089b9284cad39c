//! A multi-line text field with readline's moves. The cursor always stands between graphemes.

use std::cell::RefCell;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::keys::{Input, KeyAction};
use crate::tui::render::{DIM, Row, Span, breaks, plain, span};
use crate::tui::screen::LiveArea;

#[derive(Default)]
pub struct Editor {
    text: String,
    cursor: usize,
    killed: String,
    /// The text and cursor from before the last large change.
    undo: (String, usize),
    /// The width last drawn at, and the bytes of each row. Kept because a pasted log is long.
    layout: RefCell<(usize, Vec<Range<usize>>)>,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    /// Replaces the text, and returns what was there.
    pub fn set(&mut self, text: &str) -> String {
        self.undo = (self.text.clone(), self.cursor);
        self.replace(0..self.text.len(), text);
        self.undo.0.clone()
    }

    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        self.cursor = range.start + text.len();
        self.text.replace_range(range, text);
        self.layout.get_mut().1.clear();
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    /// Returns false for what an editor has no use for, such as Up on the first row.
    pub fn handle(&mut self, input: &Input) -> bool {
        match input {
            Input::Character(character) => self.insert(character.encode_utf8(&mut [0; 4])),
            Input::Paste(text) => {
                self.undo = (self.text.clone(), self.cursor);
                self.insert(&text.replace("\r\n", "\n").replace('\r', "\n"));
            }
            Input::Action(action) => return self.act(*action),
            Input::Command(_) => return false,
        }
        true
    }

    fn act(&mut self, action: KeyAction) -> bool {
        let at = self.cursor;
        let (before, after) = self.text.split_at(at);
        let left = at - before.graphemes(true).next_back().map_or(0, str::len);
        let right = at + after.graphemes(true).next().map_or(0, str::len);
        let word_left = at - word_length(before.graphemes(true).rev());
        let word_right = at + word_length(after.graphemes(true));
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        let line_end = at + after.find('\n').unwrap_or(after.len());
        match action {
            KeyAction::Left => self.cursor = left,
            KeyAction::Right => self.cursor = right,
            KeyAction::WordLeft => self.cursor = word_left,
            KeyAction::WordRight => self.cursor = word_right,
            KeyAction::LineStart => self.cursor = line_start,
            KeyAction::LineEnd => self.cursor = line_end,
            KeyAction::Up => return self.move_by_rows(-1),
            KeyAction::Down => return self.move_by_rows(1),
            KeyAction::Newline => self.insert("\n"),
            KeyAction::DeleteLeft => self.replace(left..at, ""),
            KeyAction::DeleteRight => self.replace(at..right, ""),
            KeyAction::DeleteWordLeft => self.kill(word_left..at),
            KeyAction::DeleteWordRight => self.kill(at..word_right),
            KeyAction::DeleteToStart => self.kill(line_start.min(left)..at),
            KeyAction::DeleteToEnd => self.kill(at..line_end.max(right)),
            KeyAction::Yank => self.insert(&self.killed.clone()),
            KeyAction::Undo => {
                let (text, cursor) = std::mem::take(&mut self.undo);
                self.set(&text);
                self.cursor = cursor;
            }
            _ => return false,
        }
        true
    }

    fn kill(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.undo = (self.text.clone(), self.cursor);
            self.killed = self.text[range.clone()].into();
            self.replace(range, "");
        }
    }

    fn move_by_rows(&mut self, step: isize) -> bool {
        let width = self.layout.get_mut().0;
        let (row, column) = self.locate(width);
        let rows = &self.layout.get_mut().1;
        let Some(target) = row.checked_add_signed(step).and_then(|row| rows.get(row)) else { return false };
        let mut used = 0;
        let mut graphemes = self.text[target.clone()].grapheme_indices(true);
        let reached = graphemes.find(|(_, grapheme)| {
            used += cells(grapheme);
            used > column
        });
        // The end of a wrapped row is the start of the next, so stop one short of it.
        let is_wrapped = rows.iter().any(|row| row.start == target.end && row != target);
        let last = self.text[target.clone()].grapheme_indices(true).next_back().filter(|_| is_wrapped);
        self.cursor = reached.or(last).map_or(target.end, |(offset, _)| target.start + offset);
        true
    }

    /// Lays the text out if it changed, and returns the cursor's row and column.
    fn locate(&self, width: usize) -> (usize, usize) {
        let mut layout = self.layout.borrow_mut();
        if layout.0 != width || layout.1.is_empty() {
            *layout = (width, lay_out(&self.text, width));
        }
        let row = layout.1.partition_point(|row| row.start <= self.cursor) - 1;
        (row, cells(&self.text[layout.1[row].start..self.cursor]))
    }

    /// At most `height` rows around the cursor, behind `prompt`.
    pub fn view(&self, prompt: Span, placeholder: &str, width: usize, height: usize) -> LiveArea {
        let indent = prompt.width();
        let (row, column) = self.locate(width.saturating_sub(indent + 1));
        let layout = &self.layout.borrow().1;
        let first = (row + 1).saturating_sub(height.max(1));
        let mut rows = Vec::new();
        for (index, range) in layout.iter().enumerate().skip(first).take(height.max(1)) {
            let hides_more = (index == first && first > 0) || (index + 1 == first + height && index + 1 < layout.len());
            let margin = match index {
                0 => prompt.clone(),
                _ => span(format!("{:indent$}", if hides_more { "⋮" } else { "" }), DIM),
            };
            let text = if self.text.is_empty() { span(placeholder, DIM) } else { plain(&self.text[range.clone()]) };
            rows.push(Row::from(vec![margin, text]));
        }
        LiveArea { rows, cursor: Some((row - first, indent + column)) }
    }
}

fn cells(text: &str) -> usize {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) { text.len() } else { plain(text).width() }
}

/// The bytes up to the far side of the next word.
fn word_length<'a>(graphemes: impl Iterator<Item = &'a str>) -> usize {
    let mut in_word = false;
    let within = |grapheme: &&str| {
        let was_in_word =
            std::mem::replace(&mut in_word, grapheme.starts_with(|c: char| c.is_alphanumeric() || c == '_'));
        in_word || !was_in_word
    };
    graphemes.take_while(within).map(str::len).sum()
}

fn lay_out(text: &str, width: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut line_start = 0;
    for line in text.split('\n') {
        let mut start = line_start;
        if cells(line) > width {
            let graphemes: Vec<_> = line.grapheme_indices(true).collect();
            for index in breaks(graphemes.iter().map(|(_, grapheme)| (cells(grapheme), *grapheme == " ")), width) {
                let end = line_start + graphemes[index].0;
                rows.push(std::mem::replace(&mut start, end)..end);
            }
        }
        rows.push(start..line_start + line.len());
        line_start += line.len() + 1;
    }
    rows
}

#[cfg(test)]
mod tests {
    use KeyAction::*;

    use super::*;

    #[rstest::rstest]
    #[case("größe 表 👩‍🚀", &[Left, DeleteLeft, DeleteLeft], "größe ‸👩‍🚀")]
    #[case("e\u{301}👩‍🚀", &[DeleteLeft, Left], "‸e\u{301}")]
    #[case("one two, ", &[DeleteWordLeft, LineStart, Yank], "two, ‸one ")]
    #[case("one\ntwo", &[DeleteToStart, DeleteToStart], "one‸")]
    #[case("one two", &[LineStart, WordRight, DeleteToEnd, Undo], "one‸ two")]
    #[case("表表表\nabc", &[Up], "表‸表表\nabc")]
    #[case("a\r\n\r\nb", &[Up, Up, Down], "a\n‸\nb")]
    #[case("aaaa bbbbbbbbb", &[Up], "aaaa‸ bbbbbbbbb")]
    fn edits_by_grapheme(#[case] pasted: &str, #[case] actions: &[KeyAction], #[case] expected: &str) {
        let mut editor = Editor::default();
        editor.handle(&Input::Paste(pasted.into()));
        editor.view(plain("> "), "", 13, 5);
        for action in actions {
            editor.act(*action);
        }
        editor.insert("‸");
        assert_eq!(editor.text(), expected);
    }
}
