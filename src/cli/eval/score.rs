//! What came of one attempt, and of several together.

use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Attempt {
    pub solved: bool,
    /// The job's exit status, unless it was stopped.
    pub status: Option<i32>,
    pub seconds: f64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub timed_out: bool,
    /// The job's own error.
    pub error: Option<String>,
    /// The last line of a check that failed.
    pub failure: Option<String>,
}

#[derive(Clone, Default, Serialize)]
pub struct Score {
    pub solved: usize,
    pub tasks: usize,
    /// The worst failures, since nothing warns the user of them.
    pub wrong_with_status_0: usize,
    pub wrong_with_status_0_names: Vec<String>,
    pub seconds: f64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Score {
    pub fn add(&mut self, name: &str, attempt: &Attempt) {
        self.tasks += 1;
        if attempt.solved {
            self.solved += 1;
        } else if attempt.status == Some(0) {
            self.wrong_with_status_0 += 1;
            self.wrong_with_status_0_names.push(name.into());
        }
        self.seconds = ((self.seconds + attempt.seconds) * 1000.0).round() / 1000.0;
        self.input_tokens = self.input_tokens.saturating_add(attempt.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(attempt.output_tokens);
    }
}
