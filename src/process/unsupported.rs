//! Systems without a sandbox, Windows among them: every command needs an approval. This has never been run.

use std::ffi::OsString;
use std::process::{Child, Command, Stdio};

use anyhow::{Result, bail};

use super::Protection;
use super::environment::Variables;
use super::policy::Policy;
#[cfg(unix)]
pub use super::supervisor::{Launch, Lifeline, unconfined};
use crate::event::Direction;

pub struct Sandbox;

impl Sandbox {
    pub fn probe() -> Self {
        Self
    }

    pub fn protection(&self) -> Protection {
        Protection::None(format!("space has none for {}", std::env::consts::OS))
    }

    pub fn confine(&self, _: &[OsString], _: &Policy, _: &mut Variables) -> Result<Launch> {
        bail!("space has no sandbox for {}", std::env::consts::OS)
    }

    /// Commands use the machine's own loopback, so every port is open already.
    pub fn open_port(&self, _: u16, _: Direction) -> Result<()> {
        Ok(())
    }
}

#[cfg(not(unix))]
pub struct Launch {
    pub command: Command,
}

/// Holds a handle to the process, so that its number can't pass to another.
#[cfg(not(unix))]
pub struct Lifeline(u32, std::os::windows::io::OwnedHandle);

#[cfg(not(unix))]
pub fn unconfined(argv: &[OsString]) -> Launch {
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]);
    Launch { command }
}

#[cfg(not(unix))]
impl Launch {
    pub fn spawn(mut self) -> std::io::Result<(Child, Lifeline)> {
        let child = self.command.spawn()?;
        let lifeline = Lifeline(child.id(), std::os::windows::io::AsHandle::as_handle(&child).try_clone_to_owned()?);
        Ok((child, lifeline))
    }
}

#[cfg(not(unix))]
impl Lifeline {
    pub fn cut(&self) {
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &self.0.to_string()]).stdin(Stdio::null()).output();
    }
}
