//! Rows of styled text, measured in cells and broken only between graphemes.

use ratatui_core::style::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::styles::{PLAIN, REVERSED};
use crate::text::printable;

pub type Row = ratatui_core::text::Line<'static>;
pub type Span = ratatui_core::text::Span<'static>;

/// All text enters a row through here, so none of it can move the cursor or drive the terminal.
pub fn span(text: impl AsRef<str>, style: Style) -> Span {
    Span::styled(printable(text.as_ref()).replace('\t', "    ").replace('\n', " "), style)
}

pub fn plain(text: impl AsRef<str>) -> Span {
    span(text, PLAIN)
}

pub fn indented(prefix: Span, mut row: Row) -> Row {
    if !row.spans.is_empty() {
        row.spans.insert(0, prefix);
    }
    row
}

/// Cuts a row to `width` cells, ending it with an ellipsis if anything is lost.
pub fn clip(row: &Row, width: usize) -> Row {
    if row.width() <= width {
        return row.clone();
    }
    let mut used = 1;
    let fits = |(grapheme, _): &(&str, Style)| {
        used += grapheme.width();
        used <= width
    };
    let mut kept: Vec<_> = graphemes(&row.spans).take_while(fits).collect();
    kept.push(("…", kept.last().map_or(PLAIN, |(_, style)| *style)));
    join(&kept)
}

pub fn with_cursor(row: &Row, column: usize) -> Row {
    let mut cells: Vec<_> = graphemes(&row.spans).chain([(" ", PLAIN)]).collect();
    let mut used = 0;
    let reached = cells.iter_mut().find(|(grapheme, _)| {
        used += grapheme.width();
        used > column
    });
    if let Some((_, style)) = reached {
        *style = REVERSED;
    }
    join(&cells)
}

/// Breaks after spaces where it can. There is always at least one row.
pub fn wrap(spans: &[Span], width: usize) -> Vec<Row> {
    let cells: Vec<_> = graphemes(spans).collect();
    let breaks = breaks(cells.iter().map(|(grapheme, _)| (grapheme.width(), *grapheme == " ")), width);
    let mut rows = Vec::new();
    let mut start = 0;
    for end in breaks {
        let kept = cells[start..end].iter().rposition(|(grapheme, _)| *grapheme != " ").map_or(0, |last| last + 1);
        rows.push(join(&cells[start..start + kept]));
        start = end;
    }
    rows.push(join(&cells[start..]));
    rows
}

/// Wraps text behind `first` on its first row, and behind as many spaces on the others.
pub fn hang(first: Vec<Span>, spans: &[Span], width: usize) -> Vec<Row> {
    let indent: usize = first.iter().map(Span::width).sum();
    let mut prefix = Some(first);
    let mut rows = wrap(spans, width.saturating_sub(indent));
    for row in &mut rows {
        row.spans.splice(..0, prefix.take().unwrap_or_else(|| vec![plain(" ".repeat(indent))]));
    }
    rows
}

/// The indexes at which new rows start, given each grapheme's width and whether it is a space.
/// One space may overhang the row that it ends.
pub fn breaks(graphemes: impl Iterator<Item = (usize, bool)>, width: usize) -> Vec<usize> {
    let mut breaks = Vec::new();
    let mut used = 0;
    // Where the last word of this row starts, and the cells before it.
    let mut word = None;
    for (index, (cells, is_space)) in graphemes.enumerate() {
        while used > 0 && used + cells > width + usize::from(is_space) {
            let (start, before) = word.take().unwrap_or((index, used));
            breaks.push(start);
            used -= before;
        }
        used += cells;
        // Scripts with wide characters put no spaces between words.
        if is_space || cells > 1 {
            word = Some((index + 1, used));
        }
    }
    breaks
}

fn graphemes(spans: &[Span]) -> impl Iterator<Item = (&str, Style)> {
    spans.iter().flat_map(|span| span.content.graphemes(true).map(|grapheme| (grapheme, span.style)))
}

fn join(cells: &[(&str, Style)]) -> Row {
    let runs = cells.chunk_by(|a, b| a.1 == b.1);
    runs.map(|run| Span::styled(run.iter().map(|(grapheme, _)| *grapheme).collect::<String>(), run[0].1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("one two three", 7, &["one two", "three"])]
    #[case("abcdefgh ij", 3, &["abc", "def", "gh", "ij"])]
    #[case("表表表", 5, &["表表", "表"])]
    #[case("表👩‍🚀", 1, &["表", "👩‍🚀"])]
    #[case("", 0, &[""])]
    fn wraps_by_cells(#[case] text: &str, #[case] width: usize, #[case] expected: &[&str]) {
        assert_eq!(wrap(&[plain(text)], width).iter().map(Row::to_string).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn clips_between_graphemes() {
        assert_eq!(clip(&plain("größe 表表").into(), 8).to_string(), "größe …");
    }
}
