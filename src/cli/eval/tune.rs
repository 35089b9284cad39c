//! `space eval --tune`: tries each way to drive a model on the same tasks, and finds the best.
//!
//! One candidate does all its tasks before the next starts, so that the server's prompt cache holds.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use super::attempt::Bench;
use super::candidate::Candidate;
use super::score::Score;
use super::task::Task;
use crate::cli::stdio::print;

/// The same results win on speed only by saving this share of the time, and this many seconds. Less is noise.
const MIN_SHARE_SAVED: f64 = 0.25;
const MIN_SECONDS_SAVED: f64 = 10.0;
const HEADING: &str = "workflow  protocol     thinking  solved  wrong with status 0  seconds  tokens in     out";

pub struct Tuning {
    pub tasks: Vec<Task>,
    pub bench: Bench,
    pub task_limit: Duration,
    pub deadline: Instant,
    pub json: bool,
}

/// One candidate's line of the table.
#[derive(Serialize)]
#[serde(tag = "type", rename = "candidate")]
struct Trial {
    #[serde(flatten)]
    candidate: Candidate,
    #[serde(flatten)]
    score: Score,
    /// Why it didn't finish the tasks.
    stopped: Option<&'static str>,
}

impl Tuning {
    /// The first candidate wins a tie. Gives `None` if not even that one finished.
    pub fn find_best(&mut self, candidates: Vec<Candidate>) -> Result<Option<Candidate>> {
        if !self.json {
            print(HEADING)?;
        }
        let mut best: Option<Trial> = None;
        for candidate in candidates {
            let mut trial = Trial { candidate, score: Score::default(), stopped: None };
            trial.stopped = self.run(&mut trial, best.as_ref().map(|best| &best.score))?;
            print(if self.json { serde_json::to_string(&trial)? } else { trial.text() })?;
            if trial.stopped.is_none() && best.as_ref().is_none_or(|best| beats(&trial.score, &best.score)) {
                best = Some(trial);
            }
        }
        Ok(best.map(|best| best.candidate))
    }

    /// Gives the reason why the trial stopped early, if it did.
    fn run(&mut self, trial: &mut Trial, best: Option<&Score>) -> Result<Option<&'static str>> {
        for task in &self.tasks {
            let mut limit = self.task_limit;
            if let Some(best) = best {
                let score = &trial.score;
                let at_most = Score { solved: score.solved + self.tasks.len() - score.tasks, ..score.clone() };
                // Each candidate gets one task, so that the table shows what it costs.
                if score.tasks > 0 && !beats(&at_most, best) {
                    return Ok(Some("can't win"));
                }
                if results(&at_most) == results(best) {
                    // Only speed is left to win by, so there is no use in waiting longer than the best took.
                    limit = limit.min(Duration::from_secs_f64((best.seconds - score.seconds).max(MIN_SECONDS_SAVED)));
                }
            }
            let time_left = self.deadline.saturating_duration_since(Instant::now());
            if time_left.is_zero() {
                return Ok(Some("out of time"));
            }
            let Some(attempt) = self.bench.attempt(task, &trial.candidate.flags(), limit.min(time_left))? else {
                return Ok(Some("interrupted"));
            };
            trial.score.add(&task.name, &attempt);
            if attempt.timed_out && time_left < limit {
                return Ok(Some("out of time"));
            }
            if attempt.timed_out && limit < self.task_limit {
                return Ok(Some("can't win"));
            }
        }
        Ok(None)
    }
}

/// Greater is better.
fn results(score: &Score) -> (usize, Reverse<usize>) {
    (score.solved, Reverse(score.wrong_with_status_0))
}

fn beats(score: &Score, best: &Score) -> bool {
    let is_faster = best.seconds - score.seconds >= MIN_SECONDS_SAVED.max(best.seconds * MIN_SHARE_SAVED);
    // To fail sooner, or more openly, is no reason for a change.
    score.solved > 0 && (results(score) > results(best) || (results(score) == results(best) && is_faster))
}

impl Trial {
    fn text(&self) -> String {
        let Score { solved, tasks, wrong_with_status_0: wrong, seconds, input_tokens, output_tokens, .. } = self.score;
        let workflow = &self.candidate.workflow;
        let protocol = self.candidate.protocol.as_deref().unwrap_or("-");
        let thinking = self.candidate.thinking().unwrap_or("-");
        let figures = format!("{solved} of {tasks}  {wrong:19}  {seconds:7.1}  {input_tokens:9} {output_tokens:7}");
        let line = format!("{workflow:9} {protocol:12} {thinking:9} {figures}  {}", self.stopped.unwrap_or_default());
        line.trim_end().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::more_solved((3, 0, 900.0), (2, 0, 100.0), true)]
    #[case::fewer_solved((1, 0, 1.0), (2, 1, 100.0), false)]
    #[case::fewer_wrong((2, 0, 900.0), (2, 1, 100.0), true)]
    #[case::a_quarter_faster((2, 1, 75.0), (2, 1, 100.0), true)]
    #[case::a_little_faster((2, 1, 76.0), (2, 1, 100.0), false)]
    #[case::seconds_faster((2, 1, 1.0), (2, 1, 10.0), false)]
    #[case::nothing_solved((0, 0, 1.0), (0, 3, 100.0), false)]
    fn results_count_first_and_then_a_clear_gain_in_speed(
        #[case] challenger: (usize, usize, f64),
        #[case] best: (usize, usize, f64),
        #[case] wins: bool,
    ) {
        let score =
            |(solved, wrong_with_status_0, seconds)| Score { solved, wrong_with_status_0, seconds, ..Score::default() };
        assert_eq!(beats(&score(challenger), &score(best)), wins);
    }
}
