//! Runs programs: confined, without a terminal, with bounded output, and never for longer than space itself.
//!
//! Whether a command may run is the gate's business. [`policy`] says what it may touch, and `platform`, the one seam
//! to the operating system, enforces that.

mod blocked;
mod capture;
mod copy;
mod environment;
mod job;
#[cfg(windows)]
mod job_object;
mod launcher;
mod layers;
mod live;
mod outcome;
mod paths;
mod pipe;
mod piped;
mod policy;
mod protected;
mod recent;
mod request;
mod runner;
mod scratch;
mod share;
mod shell;
#[cfg(unix)]
mod supervisor;
mod toolchains;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "seatbelt.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "unsupported.rs")]
mod platform;
// Compiled on Linux too, so that its profile is tested.
#[cfg(all(test, target_os = "linux"))]
#[allow(dead_code, unused_imports)]
mod seatbelt;

pub use job::Job;
pub use outcome::{Outcome, Want};
pub use pipe::{Pipe, Until};
pub use piped::Piped;
pub use policy::Protection;
pub use protected::{Tampering, hooks_folder};
pub use request::{MAX_OUTPUT, Program, Request};
pub use runner::Runner;
