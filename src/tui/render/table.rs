//! Markdown tables. The first rows decide the widths, so that the rest can be printed as they arrive.

use super::inline;
use super::rows::{Row, Span, plain, span, wrap};
use super::styles::{BOLD, DIM, PLAIN};

const MEASURED_ROWS: usize = 30;
const MAX_COLUMNS: usize = 100;
/// With less room than this for each column, a row is drawn as `heading: value` lines.
const MIN_COLUMN: usize = 6;
const GAP: &str = "  ";

type Cell = Vec<Span>;

#[derive(Clone)]
pub struct Table {
    headings: Vec<Cell>,
    right_aligned: Vec<bool>,
    waiting: Vec<Vec<Cell>>,
    layout: Option<Layout>,
}

#[derive(Clone)]
enum Layout {
    Columns(Vec<usize>),
    Records,
}

impl Table {
    /// `None` unless `rule` is the `|---|---|` line that makes `header` a table's.
    pub fn open(header: &str, rule: &str) -> Option<Self> {
        let (headings, rules) = (split(header), split(rule));
        let is_rule = |cell: &String| cell.contains('-') && cell.trim_matches(':').chars().all(|c| c == '-');
        (headings.len() <= MAX_COLUMNS && rule.contains('|') && rules.iter().all(is_rule)).then(|| Self {
            headings: headings.iter().map(|cell| inline::spans(cell, BOLD)).collect(),
            right_aligned: rules.iter().map(|rule| rule.ends_with(':') && !rule.starts_with(':')).collect(),
            waiting: Vec::new(),
            layout: None,
        })
    }

    pub fn push(&mut self, line: &str, width: usize) -> Vec<Row> {
        let mut cells = split(line);
        // A stray bar makes a cell too many. Its text is kept, in the last column.
        let last = cells.split_off(cells.len().min(self.headings.len() - 1)).join(" | ");
        cells.push(last);
        cells.resize(self.headings.len(), String::new());
        self.waiting.push(cells.iter().map(|cell| inline::spans(cell, PLAIN)).collect());
        if self.layout.is_none() && self.waiting.len() < MEASURED_ROWS { Vec::new() } else { self.flush(width) }
    }

    pub fn flush(&mut self, width: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        if self.layout.is_none() {
            let layout = self.measure(width);
            if let Layout::Columns(widths) = &layout {
                rows.extend(self.columns(&self.headings, widths));
                let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
                rows.push(span(rules.join(GAP), DIM).into());
            }
            self.layout = Some(layout);
        }
        for cells in std::mem::take(&mut self.waiting) {
            match &self.layout {
                Some(Layout::Columns(widths)) => rows.extend(self.columns(&cells, widths)),
                _ => {
                    for (heading, cell) in self.headings.iter().zip(cells) {
                        rows.extend(wrap(&[heading.clone(), vec![plain(": ")], cell].concat(), width));
                    }
                    rows.push(Row::default());
                }
            }
        }
        rows
    }

    fn measure(&self, width: usize) -> Layout {
        let room = width.saturating_sub(GAP.len() * (self.headings.len() - 1));
        // Rows still to come are often a little wider: numbers gain digits.
        let slack = if self.waiting.len() >= MEASURED_ROWS { 3 } else { 0 };
        let widest = |column: usize| {
            let cells = self.waiting.iter().chain([&self.headings]).map(|cells| &cells[column]);
            cells.map(|cell| cell.iter().map(Span::width).sum::<usize>()).max().unwrap_or(0).max(1) + slack
        };
        let wanted: Vec<_> = (0..self.headings.len()).map(widest).collect();
        let fits = |cap: &usize| wanted.iter().map(|width| width.min(cap)).sum::<usize>() <= room;
        match (MIN_COLUMN..=room).rev().find(fits) {
            None if !self.waiting.is_empty() => Layout::Records,
            cap => Layout::Columns(wanted.iter().map(|width| cap.unwrap_or(MIN_COLUMN).min(*width)).collect()),
        }
    }

    fn columns(&self, cells: &[Cell], widths: &[usize]) -> Vec<Row> {
        let wrapped: Vec<_> = cells.iter().zip(widths).map(|(cell, width)| wrap(cell, *width)).collect();
        let mut rows = vec![Row::default(); wrapped.iter().map(Vec::len).max().unwrap_or(0)];
        for (index, row) in rows.iter_mut().enumerate() {
            let mut owed = 0;
            for (column, (cell, width)) in wrapped.iter().zip(widths).enumerate() {
                let Some(part) = cell.get(index) else {
                    owed += width + GAP.len();
                    continue;
                };
                let spare = width.saturating_sub(part.width());
                let before = if self.right_aligned.get(column) == Some(&true) { spare } else { 0 };
                row.spans.push(plain(" ".repeat(owed + before)));
                row.spans.extend(part.spans.iter().cloned());
                owed = spare - before + GAP.len();
            }
        }
        rows
    }
}

/// A line's cells: at least one.
fn split(line: &str) -> Vec<String> {
    // NUL stands in for an escaped bar.
    let line = line.trim().replace("\\|", "\0");
    let line = line.strip_prefix('|').unwrap_or(&line);
    line.strip_suffix('|').unwrap_or(line).split('|').map(|cell| cell.trim().replace('\0', "|")).collect()
}
