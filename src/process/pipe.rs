//! A confined command that is written to and read from, for as long as space runs. Neither ever blocks on it.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::job::Job;
use super::request::MAX_OUTPUT;
use crate::sync::Locked;

const POLL: Duration = Duration::from_millis(5);

/// Where a read ends.
pub enum Until {
    Bytes(usize),
    /// After this text.
    Text(Vec<u8>),
}

pub struct Pipe {
    pub job: Arc<Job>,
    /// What it was started as. Whoever wants something else needs a new process.
    pub identity: String,
    /// Whoever holds this lock has the pipe to itself, and may keep its own state in the value.
    pub turn: tokio::sync::Mutex<Value>,
    input: mpsc::Sender<Vec<u8>>,
    unsent: Arc<AtomicUsize>,
    unread: Mutex<Vec<u8>>,
}

impl Pipe {
    /// `job` was started `piped`.
    pub(super) fn new(job: Arc<Job>, identity: String) -> Result<Self> {
        let ((input, texts), unsent) = (mpsc::channel::<Vec<u8>>(), Arc::new(AtomicUsize::new(0)));
        let (mut stdin, waiting) = (job.take_input(), unsent.clone());
        std::thread::Builder::new().spawn(move || {
            for text in texts {
                // A write fails once the process has ended, which the next read reports.
                let _ = stdin.as_mut().map(|stdin| stdin.write_all(&text));
                waiting.fetch_sub(text.len(), Relaxed);
            }
        })?;
        let turn = tokio::sync::Mutex::new(serde_json::json!({}));
        Ok(Self { job, identity, turn, input, unsent, unread: Mutex::default() })
    }

    pub fn write(&self, text: Vec<u8>) -> Result<()> {
        self.stop_unless(self.unsent.load(Relaxed) + text.len() <= MAX_OUTPUT, "input")?;
        self.unsent.fetch_add(text.len(), Relaxed);
        Ok(self.input.send(text)?)
    }

    /// `None` if it hasn't come by the deadline or the command's end. What did come stays for the next read.
    pub fn read(&self, until: &Until, deadline: Instant, cancel: &CancellationToken) -> Result<Option<Vec<u8>>> {
        let mut unread = self.unread.locked();
        loop {
            let has_ended = !self.job.is_running();
            let (bytes, omitted) = self.job.take_output();
            self.stop_unless(omitted == 0 && unread.len() + bytes.len() <= MAX_OUTPUT, "output")?;
            unread.extend(bytes);
            let end = match until {
                Until::Bytes(count) => Some(*count).filter(|count| *count <= unread.len()),
                Until::Text(text) => memchr::memmem::find(&unread, text).map(|at| at + text.len()),
            };
            if end.is_some() || has_ended || cancel.is_cancelled() || Instant::now() >= deadline {
                return Ok(end.map(|end| unread.drain(..end).collect()));
            }
            self.job.wait(POLL, cancel);
        }
    }

    fn stop_unless(&self, fits: bool, stream: &str) -> Result<()> {
        if !fits {
            self.job.stop();
        }
        ensure!(fits, "over {} MiB of its {stream} went unread, so it was stopped", MAX_OUTPUT >> 20);
        Ok(())
    }
}
