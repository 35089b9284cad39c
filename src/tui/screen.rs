//! Draws frames: finished rows go once into the terminal's own scrollback, and a small live area follows them.
//!
//! Only relative cursor moves are used, so nothing is asked of the terminal and its history is never touched.

use ratatui_core::style::{Color, Modifier, Style};

use super::render::{Row, clip, with_cursor};

const BEGIN: &str = "\x1b[?2026h\x1b[?25l";
const END: &str = "\x1b[?2026l";
/// Erases from the cursor's row down. It steps right first because tmux copies the screen to its history when
/// it is erased from the top left corner.
const ERASE: &str = "\r\x1b[2K\x1b[C\x1b[J\r";

/// The rows that are redrawn.
#[derive(Clone, Default, PartialEq)]
pub struct LiveArea {
    pub rows: Vec<Row>,
    /// Row and column. Without one the cursor waits, hidden, at the top of the area, the one place
    /// that is known after a resize which space hasn't heard of yet.
    pub cursor: Option<(usize, usize)>,
}

impl LiveArea {
    pub fn below(self, mut rows: Vec<Row>) -> Self {
        let cursor = self.cursor.map(|(row, column)| (rows.len() + row, column));
        rows.extend(self.rows);
        Self { rows, cursor }
    }

    /// Trades the cursor for a reversed cell in its place.
    pub fn park_cursor(&mut self) {
        if let Some((row, column)) = self.cursor.take()
            && let Some(row) = self.rows.get_mut(row)
        {
            *row = with_cursor(row, column);
        }
    }
}

pub struct Screen {
    colour: bool,
    drawn: LiveArea,
}

impl Screen {
    pub fn new(colour: bool) -> Self {
        Self { colour, drawn: LiveArea::default() }
    }

    /// What to write to print `finished` and replace the live area. Empty if nothing would change.
    pub fn frame(&mut self, finished: &[Row], mut live: LiveArea, (width, height): (usize, usize)) -> String {
        // A row that scrolled off the top could never be erased.
        let excess = live.rows.len().saturating_sub(height);
        live.rows = live.rows.iter().skip(excess).map(|row| clip(row, width)).collect();
        live.cursor = live.cursor.map(|(row, column)| (row.saturating_sub(excess), column.min(width - 1)));
        if finished.is_empty() && live == self.drawn {
            return String::new();
        }
        let mut out = format!("{BEGIN}{}{ERASE}", up(self.rows_above_cursor(width)));
        for row in finished {
            self.paint(row, &mut out);
            out.push_str("\r\n");
        }
        self.paint_unwrapped(&live.rows, &mut out);
        let (row, column) = live.cursor.unwrap_or_default();
        out += &up(live.rows.len().saturating_sub(row + 1));
        out += &format!("\x1b[{}G{}{END}", column + 1, if live.cursor.is_some() { "\x1b[?25h" } else { "" });
        self.drawn = live;
        out
    }

    /// What to write to fill the alternate screen.
    pub fn page(&self, rows: &[Row], width: usize) -> String {
        let mut out = format!("{BEGIN}\x1b[H{ERASE}");
        self.paint_unwrapped(&rows.iter().map(|row| clip(row, width)).collect::<Vec<_>>(), &mut out);
        out + END
    }

    /// More than were drawn, if the window has narrowed since and the terminal rewrapped them.
    fn rows_above_cursor(&self, width: usize) -> usize {
        let (row, column) = self.drawn.cursor.unwrap_or_default();
        let above: usize = self.drawn.rows.iter().take(row).map(|row| row.width().div_ceil(width).max(1)).sum();
        // A cursor just past the text stays on the text's last row.
        let last_cell = self.drawn.rows.get(row).map_or(0, |row| row.width().saturating_sub(1));
        above + column.min(last_cell) / width
    }

    /// With wrapping off, a row takes one line even where the terminal measures a glyph differently.
    fn paint_unwrapped(&self, rows: &[Row], out: &mut String) {
        out.push_str("\x1b[?7l");
        for (index, row) in rows.iter().enumerate() {
            out.push_str(if index > 0 { "\r\n" } else { "" });
            self.paint(row, out);
        }
        out.push_str("\x1b[?7h");
    }

    fn paint(&self, row: &Row, out: &mut String) {
        for span in row.spans.iter().filter(|span| !span.content.is_empty()) {
            match self.codes(span.style).as_str() {
                "" => out.push_str(&span.content),
                codes => *out += &format!("\x1b[{codes}m{}\x1b[0m", span.content),
            }
        }
    }

    fn codes(&self, style: Style) -> String {
        let modifiers = [
            (Modifier::BOLD, "1"),
            (Modifier::DIM, "2"),
            (Modifier::ITALIC, "3"),
            (Modifier::UNDERLINED, "4"),
            (Modifier::REVERSED, "7"),
            (Modifier::CROSSED_OUT, "9"),
        ];
        let colour = match style.fg.filter(|_| self.colour) {
            Some(Color::Red) => Some("31"),
            Some(Color::Green) => Some("32"),
            Some(Color::Yellow) => Some("33"),
            Some(Color::Magenta) => Some("35"),
            Some(Color::Cyan) => Some("36"),
            _ => None,
        };
        let set = modifiers.into_iter().filter(|(modifier, _)| style.add_modifier.contains(*modifier));
        set.map(|(_, code)| code).chain(colour).collect::<Vec<_>>().join(";")
    }
}

fn up(rows: usize) -> String {
    if rows == 0 { String::new() } else { format!("\x1b[{rows}A") }
}
