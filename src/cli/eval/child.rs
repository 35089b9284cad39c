//! Waiting for the programs that an evaluation starts outside the sandbox.

use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;

/// How long a program that is told to end has to close its records.
const GRACE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(10);

/// Runs a quick program, and gives its output.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", last_line(&output.stderr).unwrap_or_default());
    Ok(output.stdout)
}

/// Gives `None` if the program had to be stopped.
pub fn run_within(command: &mut Command, limit: Duration, cancel: &CancellationToken) -> Result<Option<ExitStatus>> {
    let mut child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let status = wait(&mut child, limit, cancel)?;
    if status.is_none() {
        #[cfg(unix)]
        rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::TERM)?;
        if wait(&mut child, GRACE, &CancellationToken::new())?.is_none() {
            child.kill()?;
            child.wait()?;
        }
    }
    Ok(status)
}

fn wait(child: &mut Child, limit: Duration, cancel: &CancellationToken) -> Result<Option<ExitStatus>> {
    let began = Instant::now();
    loop {
        let status = child.try_wait()?;
        if status.is_some() || began.elapsed() >= limit || cancel.is_cancelled() {
            return Ok(status);
        }
        std::thread::sleep(POLL);
    }
}

pub fn last_line(output: &[u8]) -> Option<String> {
    String::from_utf8_lossy(output).trim().lines().next_back().map(String::from)
}
