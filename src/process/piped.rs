//! A program of the user's choosing that space talks to over pipes. It runs outside the sandbox.

use std::io::{ErrorKind, Read};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::watch;

use super::launcher::Launcher;
use super::platform::{self, Lifeline};
use super::request::Request;
use super::shell::Invocation;

/// Of its standard error.
const KEPT_BYTES: usize = 1000;
/// From the closing of its output to its exit.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// Dropping it ends the program.
pub struct Piped {
    lifeline: Lifeline,
    ending: watch::Receiver<Option<String>>,
}

impl Piped {
    pub(super) fn start(launcher: &Launcher, request: Request) -> Result<(Self, (ChildStdout, ChildStdin))> {
        ensure!(request.cwd.is_dir(), "its folder {} doesn't exist", request.cwd.display());
        let Invocation { argv, variable } = launcher.invocation(&request)?;
        let mut launch = platform::unconfined(&argv);
        let program = launch.command.get_program().to_owned();
        let request = Request { network: true, ..request };
        let env = launcher.variables(&request);
        launch.command.env_clear().envs(env).envs(variable).current_dir(&request.cwd);
        launch.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, lifeline) = launch.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => anyhow!("there is no program {program:?}; install it, or give its whole path"),
            _ => anyhow!("cannot start {program:?}: {error}"),
        })?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let ((output, input), mut errors) = pipes.context("the program has no pipes")?;
        let (ended, ending) = watch::channel(None);
        std::thread::Builder::new().spawn(move || {
            let (mut kept, mut piece) = (Vec::new(), [0; 8192]);
            while let Ok(size @ 1..) = errors.read(&mut piece) {
                kept.extend(&piece[..size]);
                kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
            }
            let code = child.wait().ok().and_then(|status| status.code()).unwrap_or(-1);
            let ending = format!("it exited with status {code}\n{}", String::from_utf8_lossy(&kept));
            let _ = ended.send(Some(ending.trim_end().to_owned()));
        })?;
        Ok((Self { lifeline, ending }, (ChildStdout::from_std(output)?, ChildStdin::from_std(input)?)))
    }

    /// The process's exit status and last output, if it has ended or is just about to.
    pub async fn ending(&self) -> Option<String> {
        let mut ending = self.ending.clone();
        tokio::time::timeout(EXIT_WAIT, ending.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        self.lifeline.cut();
    }
}
