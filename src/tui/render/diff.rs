//! Unified diffs, with line numbers, the new code highlighted and the changed words marked.

use std::time::{Duration, Instant};

use ratatui_core::style::Style;
use similar::{ChangeTag, TextDiff};
use unicode_segmentation::UnicodeSegmentation;

use super::highlight::Highlighter;
use super::rows::{Row, Span, hang, plain, span};
use super::styles::{BAD, BOLD, DIM, GOOD, PLAIN, REVERSED};
use crate::event::{Change, ChangeKind};

/// After this much time on one file, lines are no longer compared by word.
const WORD_BUDGET: Duration = Duration::from_millis(100);
const HIGHLIGHTED_LINES: usize = 400;

/// The path, what happened to it, and how many lines.
pub fn summary(change: &Change) -> Vec<Span> {
    let mut spans = vec![span(&change.path, BOLD)];
    match change.kind {
        ChangeKind::Created => spans.push(span(" new", DIM)),
        ChangeKind::Deleted => spans.push(span(" deleted", DIM)),
        ChangeKind::Modified => {}
    }
    for (sign, style) in [('+', GOOD), ('-', BAD)] {
        let count = body(&change.diff).filter(|line| line.starts_with(sign)).count();
        if count > 0 {
            spans.push(span(format!(" {sign}{count}"), style));
        }
    }
    spans
}

/// The rows for the first `limit` lines of a diff, and the number of lines left out.
pub fn rows(Change { path, diff, .. }: &Change, width: usize, limit: usize) -> (Vec<Row>, usize) {
    let deadline = Instant::now() + WORD_BUDGET;
    let lines: Vec<_> = body(diff).take(limit).collect();
    let mut texts: Vec<_> = lines.iter().map(|line| vec![span(line.get(1..).unwrap_or(""), style_of(line))]).collect();
    let mut start = 0;
    for run in lines.chunk_by(|a, b| a.starts_with('-') && b.starts_with('-')) {
        let added = lines[start + run.len()..].iter().take(run.len()).take_while(|line| line.starts_with('+'));
        for (offset, (old, new)) in run.iter().zip(added).enumerate().filter(|_| run[0].starts_with('-')) {
            if let Some(marked) = by_word(&old[1..], &new[1..], deadline) {
                (texts[start + offset], texts[start + run.len() + offset]) = marked;
            }
        }
        start += run.len();
    }

    let language = path.rsplit(['/', '.']).next().filter(|_| !lines.is_empty()).unwrap_or_default();
    let fresh = Highlighter::new(language);
    let mut highlighter = fresh.clone();
    // What was removed stays red, so the grammar sees only the new file.
    for (line, text) in lines.iter().zip(&mut texts).take(HIGHLIGHTED_LINES) {
        match line.split_at_checked(1) {
            Some(("@", _)) => highlighter = fresh.clone(),
            Some((sign @ ("+" | " "), code)) if let Some(coloured) = highlighter.coloured(code) => {
                *text = overlay(&coloured, text, if sign == " " { DIM } else { PLAIN });
            }
            _ => {}
        }
    }

    let mut rows = Vec::new();
    let (mut old, mut new) = (0, 0);
    for (line, text) in lines.iter().zip(texts) {
        if let Some(starts) = hunk_starts(line) {
            (old, new) = starts;
            rows.extend((!rows.is_empty()).then(|| span("   ⋮", DIM).into()));
        } else if let Some(sign @ ("-" | "+" | " ")) = line.get(..1) {
            let number = span(
                format!("{:>4} ", if sign == "-" { old } else { new }),
                if sign == " " { DIM } else { style_of(line) },
            );
            rows.extend(hang(vec![number, span(format!("{sign} "), style_of(line).patch(BOLD))], &text, width));
            old += u64::from(sign != "+");
            new += u64::from(sign != "-");
        } else {
            rows.extend(hang(vec![plain("     ")], &[span(line, DIM)], width));
        }
    }
    (rows, body(diff).count() - lines.len())
}

/// The lines after the two that name the file.
fn body(diff: &str) -> impl Iterator<Item = &str> {
    diff.lines().skip(if diff.starts_with("--- ") { 2 } else { 0 })
}

fn style_of(line: &str) -> Style {
    match line.chars().next() {
        Some('+') => GOOD,
        Some('-') => BAD,
        _ => PLAIN,
    }
}

/// The same line twice: the marks of its changed words go over the colours of its syntax.
fn overlay(coloured: &[Span], marked: &[Span], base: Style) -> Vec<Span> {
    let mut marks = marked.iter().flat_map(|span| span.content.chars().map(|_| span.style));
    let cells = coloured.iter().flat_map(|span| span.content.chars().map(|character| (character, span.style)));
    let cells = Vec::from_iter(cells.map(|(character, style)| {
        let mark = marks.next().filter(|mark| mark.add_modifier.contains(REVERSED.add_modifier));
        (character, mark.unwrap_or(style.patch(base)))
    }));
    let runs = cells.chunk_by(|a, b| a.1 == b.1);
    runs.map(|run| Span::styled(String::from_iter(run.iter().map(|cell| cell.0)), run[0].1)).collect()
}

fn hunk_starts(line: &str) -> Option<(u64, u64)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let number = |range: &str| range.split([',', ' ']).next()?.parse::<u32>().ok().map(u64::from);
    Some((number(old)?, number(new)?))
}

/// `None` where the lines have too little in common for marks to help.
fn by_word(old: &str, new: &str, deadline: Instant) -> Option<(Vec<Span>, Vec<Span>)> {
    if Instant::now() > deadline {
        return None;
    }
    let (old, new) = (words(old), words(new));
    let diff = TextDiff::configure().deadline(deadline).diff_slices(&old, &new);
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for change in diff.iter_all_changes() {
        match change.tag() {
            ChangeTag::Delete => removed.push(span(change.value(), BAD.patch(REVERSED))),
            ChangeTag::Insert => added.push(span(change.value(), GOOD.patch(REVERSED))),
            ChangeTag::Equal => {
                removed.push(span(change.value(), BAD));
                added.push(span(change.value(), GOOD));
            }
        }
    }
    (diff.ratio() >= 0.5).then_some((removed, added))
}

/// Unicode keeps `item.price` together; in code those are two words.
fn words(line: &str) -> Vec<&str> {
    line.split_word_bounds().flat_map(|word| word.split_inclusive('.')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &str =
        "--- a/x\n+++ b/x\n@@ -9,2 +9,2 @@\n keep\n--- the old word\n+-- the new word\n@@ -40 +40,0 @@\n-gone\n";

    fn change() -> Change {
        Change { path: "x.sql".into(), kind: ChangeKind::Modified, diff: DIFF.into() }
    }

    #[test]
    fn numbers_lines_and_marks_only_the_changed_word() {
        let (rows, left_out) = rows(&change(), 80, usize::MAX);
        let text: Vec<_> = rows.iter().map(Row::to_string).collect();
        assert_eq!(text, ["   9   keep", "  10 - -- the old word", "  10 + -- the new word", "   ⋮", "  40 - gone"]);
        let spans = rows.iter().flat_map(|row| &row.spans);
        let marked = spans.filter(|span| span.style.add_modifier == REVERSED.add_modifier);
        assert_eq!((marked.map(Span::to_string).collect::<Vec<_>>(), left_out), (vec!["old".into(), "new".into()], 0));
    }

    #[test]
    fn counts_the_lines_past_the_limit() {
        assert_eq!(rows(&change(), 80, 2).1, 4);
    }
}
