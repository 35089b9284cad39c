//! A plain evaluation: every task once, with a line for each and a total.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::attempt::Bench;
use super::score::{Attempt, Score};
use super::task::Task;
use crate::cli::stdio::print;
use crate::text::head;

/// Bytes of a failure's reason in the table.
const MAX_NOTE: usize = 60;

/// One line of the report.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Row<'a> {
    Task {
        name: &'a str,
        kind: &'a str,
        #[serde(flatten)]
        attempt: &'a Attempt,
    },
    Total(&'a Score),
}

pub fn run(tasks: &[Task], bench: &mut Bench, limit: Duration, keep: Option<&Path>, json: bool) -> Result<()> {
    let width = tasks.iter().map(|task| task.name.chars().count()).fold("total".len(), usize::max);
    let show = |row: Row| print(if json { serde_json::to_string(&row)? } else { row.text(width) });
    let mut score = Score::default();
    for task in tasks {
        let Some(attempt) = bench.attempt(task, &[], limit)? else { break };
        show(Row::Task { name: &task.name, kind: &task.kind, attempt: &attempt })?;
        keep.map(|keep| bench.keep(&keep.join(&task.name))).transpose()?;
        score.add(&task.name, &attempt);
    }
    show(Row::Total(&score))
}

impl Row<'_> {
    fn text(&self, width: usize) -> String {
        let columns = |name: &str, result: &str, seconds: f64, input: u64, output: u64| {
            format!("{name:width$}  {result:8} {seconds:7.1} s {input:7} in {output:6} out")
        };
        match *self {
            Self::Task { name, attempt, .. } => {
                let result = if attempt.solved { "solved" } else { "failed" };
                let mut line = columns(name, result, attempt.seconds, attempt.input_tokens, attempt.output_tokens);
                if let Some(status) = attempt.status {
                    line += &format!("  status {status}");
                }
                let reason = attempt.error.as_deref().or(attempt.failure.as_deref());
                match if attempt.timed_out { Some("out of time") } else { reason.and_then(|it| it.lines().next()) } {
                    Some(note) => format!("{line}  {}", head(note, MAX_NOTE)),
                    None => line,
                }
            }
            Self::Total(score) => {
                let result = format!("{} of {}", score.solved, score.tasks);
                let line = columns("total", &result, score.seconds, score.input_tokens, score.output_tokens);
                let names = score.wrong_with_status_0_names.join(", ");
                match score.wrong_with_status_0 {
                    0 => format!("{line}\nNone ended wrong with status 0."),
                    count => format!("{line}\n{count} ended wrong with status 0: {names}"),
                }
            }
        }
    }
}
