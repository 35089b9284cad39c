//! Markdown as it streams. A line is drawn once and forgotten, and what is held back is bounded,
//! so a token costs the same however long the reply, the code block, the list or the table.

use ratatui_core::style::{Modifier, Style};

use super::highlight::Highlighter;
use super::inline;
use super::rows::{Row, Span, indented, plain, span, wrap};
use super::styles::{ACCENT, BOLD, DIM, GOOD, PLAIN};
use super::table::Table;

/// An unfinished line of prose longer than this starts to be printed.
const SETTLE_BYTES: usize = 120;
/// Past this, prose is printed even though some emphasis or link in it is still open.
const OPEN_MARKUP_BYTES: usize = 800;
/// An unfinished line of code or of a table is broken here.
const MAX_LINE_BYTES: usize = 8192;
const MAX_QUOTE_DEPTH: usize = 8;

#[derive(Clone, Default)]
pub struct Markdown {
    /// The line that is still arriving.
    pending: String,
    block: Block,
    in_list: bool,
    has_printed: bool,
    /// Blank lines print only once, and only between other lines.
    owes_blank: bool,
}

#[derive(Clone, Default)]
enum Block {
    #[default]
    None,
    /// A long line whose first rows are printed already.
    Prose(Prose),
    /// A line with a bar in it. The next one shows whether it heads a table.
    Header(String),
    Table(Table),
    Code {
        fence: String,
        indent: usize,
        highlighter: Highlighter,
    },
}

#[derive(Clone)]
struct Prose {
    /// What stands before the next row, and before those after it.
    prefix: Vec<Span>,
    later_prefix: Vec<Span>,
    style: Style,
    unprinted: Vec<Span>,
}

impl Markdown {
    pub fn render(text: &str, width: usize) -> Vec<Row> {
        let mut markdown = Self::default();
        let mut rows = markdown.push(&format!("{text}\n"), width);
        rows.extend(markdown.finish(width));
        rows
    }

    /// Takes more text, and returns the rows that can no longer change.
    pub fn push(&mut self, text: &str, width: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        for piece in text.split_inclusive('\n') {
            self.pending.push_str(piece);
            let is_prose = !matches!(self.block, Block::Code { .. } | Block::Table(_) | Block::Header(_))
                && !self.pending.starts_with('|');
            if piece.ends_with('\n') || (!is_prose && self.pending.len() > MAX_LINE_BYTES) {
                let line = std::mem::take(&mut self.pending);
                self.line(line.trim_end_matches(['\n', '\r']), width, &mut rows);
            } else if is_prose && self.pending.len() > SETTLE_BYTES {
                self.settle(width, &mut rows);
            }
        }
        rows
    }

    /// The rows that are left, were the text to end here.
    pub fn finish(mut self, width: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        let line = std::mem::take(&mut self.pending);
        if !line.is_empty() {
            self.line(line.trim_end_matches('\r'), width, &mut rows);
        }
        self.close_block(width, &mut rows);
        rows
    }

    fn line(&mut self, line: &str, width: usize, rows: &mut Vec<Row>) {
        match &mut self.block {
            Block::Prose(prose) => {
                prose.unprinted.extend(inline::spans(line, prose.style));
                self.close_block(width, rows);
            }
            Block::Code { fence, .. } if closes(fence, line) => {
                self.block = Block::None;
                self.owes_blank = true;
            }
            // Left for the terminal to wrap, so that a long line is still one line when copied.
            Block::Code { indent, highlighter, .. } => {
                let spaces = line.len() - line.trim_start_matches(' ').len();
                let code = highlighter.line(&line[spaces.min(*indent)..]);
                let row = indented(plain(" ".repeat(*indent + 2)), code.into());
                self.print(vec![row], rows);
            }
            Block::Table(table) if line.contains('|') => {
                let drawn = table.push(line, width);
                self.print(drawn, rows);
            }
            block => {
                if let Block::Header(header) = block
                    && let Some(table) = Table::open(header, line)
                {
                    self.block = Block::Table(table);
                } else {
                    self.close_block(width, rows);
                    self.open_block(line, width, rows);
                }
            }
        }
    }

    fn open_block(&mut self, line: &str, width: usize, rows: &mut Vec<Row>) {
        let text = line.trim();
        let indent = line.len() - line.trim_start_matches(' ').len();
        if text.is_empty() {
            self.owes_blank = true;
        } else if let Some((fence, language)) = opens_fence(text) {
            self.block = Block::Code { fence: fence.into(), indent, highlighter: Highlighter::new(language) };
            self.owes_blank = true;
        } else if is_rule(text) {
            self.print(vec![span("─".repeat(width.min(40)), DIM).into()], rows);
        } else if self.is_indented_code(line) {
            self.print(vec![plain(line).into()], rows);
        } else if text.contains('|') {
            self.block = Block::Header(line.into());
        } else {
            self.block = Block::Prose(self.prose(line, width));
            self.close_block(width, rows);
        }
    }

    fn is_indented_code(&self, line: &str) -> bool {
        !self.in_list && (line.starts_with("    ") || line.starts_with('\t'))
    }

    fn close_block(&mut self, width: usize, rows: &mut Vec<Row>) {
        let drawn = match std::mem::take(&mut self.block) {
            Block::Prose(mut prose) => prose.rows(width, true),
            Block::Header(line) => self.prose(&line, width).rows(width, true),
            Block::Table(mut table) => table.flush(width),
            Block::None | Block::Code { .. } => Vec::new(),
        };
        self.print(drawn, rows);
    }

    /// Prints the start of a long line, up to a word that no open markup precedes.
    fn settle(&mut self, width: usize, rows: &mut Vec<Row>) {
        let is_overdue = self.pending.len() > OPEN_MARKUP_BYTES;
        let text = self.pending.trim_end();
        let may_be_no_prose = self.is_indented_code(text) || opens_fence(text.trim()).is_some() || text.contains('|');
        if !is_overdue && matches!(self.block, Block::None) && (may_be_no_prose || is_rule(text.trim())) {
            return;
        }
        // The cut keeps its space on the right, where Markdown doesn't trim it.
        let cut = match text.rfind(' ').filter(|cut| *cut > SETTLE_BYTES / 2) {
            Some(cut) if is_overdue || inline::is_settled(&text[..cut]) => cut,
            None if is_overdue => self.pending.len(),
            _ => return,
        };
        let settled: String = self.pending.drain(..cut).collect();
        let mut prose = match std::mem::take(&mut self.block) {
            Block::Prose(mut prose) => {
                prose.unprinted.extend(inline::spans(&settled, prose.style));
                prose
            }
            _ => self.prose(&settled, width),
        };
        self.print(prose.rows(width, false), rows);
        self.block = Block::Prose(prose);
    }

    /// Reads the markers at the start of a line: quotes, then a heading or a list item.
    fn prose(&mut self, line: &str, width: usize) -> Prose {
        let mut text = line;
        let mut prefix = Vec::new();
        while let Some(quoted) = text.trim_start().strip_prefix('>').filter(|_| prefix.len() < MAX_QUOTE_DEPTH) {
            prefix.push(span("│ ", DIM));
            text = quoted.strip_prefix(' ').unwrap_or(quoted);
        }
        let indent = text.len() - text.trim_start().len();
        prefix.push(plain(" ".repeat(indent.min(width / 2))));
        text = text.trim_start();
        let mut later_prefix = prefix.clone();
        let mut style = PLAIN;
        self.in_list &= indent > 0;
        let (marker, rest) = text.split_once(' ').unwrap_or_default();
        if (1..=6).contains(&marker.len()) && marker.bytes().all(|byte| byte == b'#') {
            style = if marker.len() == 1 { BOLD.add_modifier(Modifier::UNDERLINED) } else { BOLD };
            self.owes_blank = true;
            text = rest.trim_start();
        } else if let Some((bullet, item)) = list_item(marker, rest.trim_start()) {
            later_prefix.push(plain(" ".repeat(bullet.width())));
            prefix.push(bullet);
            self.in_list = true;
            text = item;
        }
        Prose { prefix, later_prefix, style, unprinted: inline::spans(text, style) }
    }

    fn print(&mut self, drawn: Vec<Row>, rows: &mut Vec<Row>) {
        if drawn.is_empty() {
            return;
        }
        if std::mem::take(&mut self.owes_blank) && self.has_printed {
            rows.push(Row::default());
        }
        self.has_printed = true;
        rows.extend(drawn);
    }
}

impl Prose {
    /// Until the line is whole, its last row is kept for the words to come.
    fn rows(&mut self, width: usize, is_whole: bool) -> Vec<Row> {
        let indent: usize = self.prefix.iter().map(Span::width).sum();
        let mut rows = wrap(&self.unprinted, width.saturating_sub(indent));
        if !is_whole {
            self.unprinted = rows.pop().unwrap_or_default().spans;
        }
        for row in &mut rows {
            row.spans.splice(..0, std::mem::replace(&mut self.prefix, self.later_prefix.clone()));
        }
        rows
    }
}

fn list_item<'a>(marker: &str, text: &'a str) -> Option<(Span, &'a str)> {
    if matches!(marker, "-" | "*" | "+") {
        return Some(match text.split_at_checked(4) {
            Some(("[ ] ", task)) => (span("○ ", DIM), task),
            Some(("[x] " | "[X] ", task)) => (span("✓ ", GOOD), task),
            _ => (span("• ", ACCENT), text),
        });
    }
    let digits = marker.strip_suffix(['.', ')'])?;
    let is_number = (1..=9).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| (span(format!("{marker} "), ACCENT), text))
}

/// The fence and the language after it.
fn opens_fence(text: &str) -> Option<(&str, &str)> {
    let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (fence, info) = text.split_at(text.len() - text.trim_start_matches(mark).len());
    (fence.len() >= 3 && !info.contains('`')).then(|| (fence, info.trim().split([' ', ',', ':']).next().unwrap_or("")))
}

fn closes(fence: &str, line: &str) -> bool {
    let text = line.trim();
    text.starts_with(fence) && text.chars().all(|mark| fence.starts_with(mark))
}

fn is_rule(text: &str) -> bool {
    let made_of = |mark| text.chars().all(|c| c == mark || c == ' ') && text.matches(mark).count() >= 3;
    ['-', '*', '_', '='].into_iter().any(made_of)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::properties::{chunk_sizes, chunks, seeded, soup};

    fn streamed(text: &str, sizes: &[usize], width: usize) -> Vec<String> {
        let mut markdown = Markdown::default();
        let mut rows: Vec<_> = chunks(text, sizes).into_iter().flat_map(|chunk| markdown.push(chunk, width)).collect();
        rows.extend(markdown.finish(width));
        rows.iter().map(Row::to_string).collect()
    }

    #[test]
    fn a_long_paragraph_streams_to_the_same_rows_as_when_whole() {
        let text = format!("- {}", "Some **bold words** and `a b c`, then [a link](http://x.test) here. ".repeat(40));
        let whole: Vec<_> = Markdown::render(text.trim(), 50).iter().map(Row::to_string).collect();
        assert_eq!(streamed(text.trim(), &[3], 50), whole);
    }

    #[rstest::rstest]
    #[case::code("```python\n", "print('row')\n")]
    #[case::list("", "- an item\n")]
    #[case::table("| a | b |\n|---|---|\n", "| 1 | 2 |\n")]
    #[case::one_line("", "word ")]
    #[case::open_emphasis("**", "word ")]
    #[case::no_spaces("", "表表表")]
    fn little_is_held_back(#[case] start: &str, #[case] repeated: &str) {
        let mut markdown = Markdown::default();
        markdown.push(start, 80);
        let printed: usize = (0..1000).map(|_| markdown.push(repeated, 80).len()).sum();
        assert!(printed > 50, "{printed} rows printed");
        assert!(markdown.finish(80).len() <= 12);
    }

    #[rstest::rstest]
    #[case("Vec<String> and <b>x</b>", &["Vec<String> and <b>x</b>"])]
    #[case("<div>\nsnake_case_name 2 * 3", &["<div>", "snake_case_name 2 * 3"])]
    #[case("_a_ **b**\r\n\r\n\r\nc", &["a b", "", "c"])]
    #[case("run a | b\nnext", &["run a | b", "next"])]
    #[case("````\n```\n````", &["  ```"])]
    #[case("&#27;[2J \x1b[2J", &["␛[2J ␛[2J"])]
    #[case("a | b\n--|--\n1 | 2 | 3", &["a  b", "─  ─────", "1  2 | 3"])]
    fn no_text_is_lost(#[case] text: &str, #[case] expected: &[&str]) {
        assert_eq!(streamed(text, &[1], 40), expected);
    }

    #[test]
    fn deep_and_wide_markup_is_drawn() {
        let table = format!("{}\n{}\n{}", "|a".repeat(20_000), "|-".repeat(20_000), "|\n".repeat(5000));
        for text in [format!("{}a{}", "![".repeat(20_000), "](b)".repeat(20_000)), "> ".repeat(20_000) + "a", table] {
            assert!(Markdown::render(&text, 80).iter().any(|row| row.to_string().contains('a')));
        }
    }

    #[rustfmt::skip]
    const SYNTAX: &[&str] = &[
        "- ", "1. ", "# ", "> ", "    ", " ", "```", "`", "*", "**", "_", "~~", "[", "](a)", "|", "|-|-:|", "---", "word",
        "&#27;", "<b>", "\\", "\u{200d}",
    ];

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn any_text_gives_printable_rows(
            lines in prop::collection::vec(soup(SYNTAX, 150), 0..6), sizes in chunk_sizes(), width in 0..30usize,
        ) {
            prop_assert!(streamed(&lines.join("\n"), &sizes, width).iter().all(|row| !row.contains(char::is_control)));
        }

        /// Long lines start to be printed before they end, so theirs is well-formed markup.
        #[test]
        fn chunk_boundaries_change_nothing(
            lines in prop::collection::vec(prop_oneof![
                soup(SYNTAX, 10),
                "(- |> |## |1\\. |    |```|a \\| )?((word|表é|\\*\\*b c\\*\\*|`d e`|\\[f g\\]\\(h\\)) ){1,50}end",
                "(-\\|-|\\| a \\| b \\|)?",
            ], 0..6),
            sizes in chunk_sizes(),
            width in 20..90usize,
        ) {
            let text = lines.join("\n") + "\n";
            prop_assert_eq!(streamed(&text, &sizes, width), streamed(&text, &[usize::MAX], width));
        }
    }
}
