//! Only the terminal's own palette, and no black, white or backgrounds, so that light and dark themes both work.

use ratatui_core::style::{Color, Modifier, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const DIM: Style = PLAIN.add_modifier(Modifier::DIM);
pub const REVERSED: Style = PLAIN.add_modifier(Modifier::REVERSED);
pub const ACCENT: Style = PLAIN.fg(Color::Cyan);
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const BAD: Style = PLAIN.fg(Color::Red);
pub const WARNING: Style = PLAIN.fg(Color::Yellow);
