//! Systems without a sandbox, Windows among them: every command needs an approval. This has never been run.

use std::ffi::OsString;

use anyhow::{Result, bail};

use super::Protection;
use super::environment::Variables;
#[cfg(windows)]
pub use super::job_object::{Launch, Lifeline, unconfined};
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
