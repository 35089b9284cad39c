//! Turns text into styled rows. Nothing here touches the terminal.

pub mod diff;
mod highlight;
mod inline;
mod markdown;
mod rows;
mod styles;
mod table;
mod words;

pub use markdown::Markdown;
pub use rows::{Row, Span, breaks, clip, hang, indented, plain, span, with_cursor, wrap};
pub use styles::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, WARNING};
pub use words::{count, duration};
