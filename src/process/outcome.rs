//! How a command ended, what it printed, and what the sandbox kept it from.

use super::protected::Tampering;

#[derive(Debug, Default)]
pub struct Outcome {
    /// As a shell reports it: 128 plus the number of a fatal signal. `None` while the command runs.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Bytes left out of the two streams.
    pub omitted: u64,
    pub timed_out: bool,
    /// The command exited while something that it started was still running, which ended with it.
    pub left_running: bool,
    /// What the sandbox seems to have stopped, and the way forward.
    pub blocked: Option<String>,
    pub tampering: Vec<Tampering>,
    /// What a command that ran unasked could have done with an approval.
    pub want: Option<Want>,
}

/// What a command that ran unasked was kept from.
#[derive(Debug)]
pub struct Want {
    /// Such as "changes a.js".
    pub reason: String,
    pub is_secret: bool,
    /// Whether the command's work is undone without it, as opposed to a guess from its output.
    pub is_certain: bool,
}
