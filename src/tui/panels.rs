//! The lines that stay above the draft: the plan's to-do list, and the panels of modules.

use std::collections::BTreeMap;

use super::render::{BOLD, DIM, GOOD, Markdown, PLAIN, Row, count, hang, indented, plain, span};
use crate::event::Step;

const PLAN: &str = "plan";
const MAX_ROWS: usize = 10;

#[derive(Default)]
pub struct Panels {
    /// While it has open steps.
    pub plan: Vec<Step>,
    /// By key. Markdown is drawn when it changes, and not for each frame.
    drawn: BTreeMap<String, Vec<Row>>,
}

impl Panels {
    pub fn set(&mut self, texts: &BTreeMap<String, String>, width: usize) {
        let draw = |(key, text): (&String, &String)| (key.clone(), Markdown::render(text, width.saturating_sub(2)));
        self.drawn = texts.iter().map(draw).collect();
    }

    /// At most `room` rows, shared out evenly. Each panel starts with an empty one.
    pub fn rows(&self, width: usize, room: usize) -> Vec<Row> {
        // Of the steps that are done, only the latest is kept in view.
        let first = self.plan.iter().position(|step| !step.done).unwrap_or(0).saturating_sub(1);
        let plan = (!self.drawn.contains_key(PLAN)).then(|| checklist(&self.plan[first..], width.saturating_sub(2)));
        let panels = Vec::from_iter(plan.iter().chain(self.drawn.values()).filter(|rows| !rows.is_empty()));
        let share = (room / panels.len().max(1)).saturating_sub(1).clamp(1, MAX_ROWS);
        let mut rows = Vec::new();
        for panel in panels {
            let shown = if panel.len() > share { (share - 1).max(1) } else { panel.len() };
            rows.push(Row::default());
            rows.extend(panel[..shown].iter().map(|row| indented(plain("  "), row.clone())));
            if shown < panel.len() && shown < share {
                rows.push(span(format!("  … {}", count(panel.len() - shown, "more line")), DIM).into());
            }
        }
        rows.truncate(room);
        rows
    }
}

pub fn checklist(steps: &[Step], width: usize) -> Vec<Row> {
    let next = steps.iter().position(|step| !step.done);
    let rows = |(index, step): (usize, &Step)| match step.done {
        true => hang(vec![span("✓ ", GOOD)], &[span(&step.text, DIM)], width),
        false => {
            hang(vec![span("○ ", DIM)], &[span(&step.text, if next == Some(index) { BOLD } else { PLAIN })], width)
        }
    };
    steps.iter().enumerate().flat_map(rows).collect()
}
