//! The Linux sandbox: namespaces with a read-only view of the files, then Landlock and seccomp.
//!
//! Where namespaces are forbidden the last two work alone. Landlock can only grant, never take back, so there the
//! protected paths are as writable as the rest of the project.

mod listeners;
mod mounts;
mod namespaces;
mod ports;
mod restrict;
mod syscall;

use std::ffi::OsString;
use std::io;
use std::os::fd::RawFd;
use std::sync::{Arc, Mutex, Weak};

use anyhow::{Context, Result, ensure};

use super::Protection;
use super::environment::Variables;
use super::policy::Policy;
use super::supervisor::{self, Confinement};
pub use super::supervisor::{Launch, Lifeline, unconfined};
use crate::event::Direction;
use crate::sync::Locked;
pub use listeners::listening_ports;
use mounts::Mounts;
use namespaces::Namespaces;
use ports::Forward;
use restrict::Restrictions;

pub struct Sandbox {
    namespaces: Option<Arc<Namespaces>>,
    protection: Protection,
    ports: Mutex<Vec<Weak<Forward>>>,
    /// The ports that stay open until space exits. A background command holds each of the others.
    lasting_ports: Mutex<Vec<Arc<Forward>>>,
}

impl Sandbox {
    pub fn probe() -> Self {
        let without = |protection| Self {
            namespaces: None,
            protection,
            ports: Mutex::default(),
            lasting_ports: Mutex::default(),
        };
        if !restrict::has_seccomp() {
            return without(Protection::None("this kernel has no seccomp filters".into()));
        }
        match Namespaces::create() {
            Ok(namespaces) => Self { namespaces: Some(Arc::new(namespaces)), ..without(Protection::Full) },
            Err(_) if restrict::landlock_version() > 0 => {
                let signals = if restrict::landlock_version() < restrict::SCOPES {
                    ", or from signalling your programs"
                } else {
                    ""
                };
                without(Protection::Partial(format!(
                    "user namespaces are not available here, so commands have no network at all, and nothing keeps \
                     an approved one from changing .git/hooks, .git/config, .space/ or the modes of your files{signals}"
                )))
            }
            Err(error) => {
                without(Protection::None(format!("this system has neither Landlock nor user namespaces ({error})")))
            }
        }
    }

    pub fn protection(&self) -> Protection {
        self.protection.clone()
    }

    pub fn confine(&self, argv: &[OsString], policy: &Policy, env: &mut Variables) -> Result<Launch> {
        let isolation = match &self.namespaces {
            Some(namespaces) => Some((namespaces.clone(), Mounts::plan(policy, env)?)),
            None => None,
        };
        let temporary = if isolation.is_some() { "/tmp".into() } else { policy.scratch.join("tmp") };
        for name in ["TMPDIR", "TMP", "TEMP"] {
            if name == "TMPDIR" || env.contains_key(&OsString::from(name)) {
                env.insert(name.into(), temporary.clone().into());
            }
        }
        let restrictions = Restrictions::new(policy, isolation.is_some())?;
        let steps = Steps { isolation, restrictions, network: policy.network };
        Ok(Launch { confinement: Some(Box::new(steps)), ..unconfined(argv) })
    }

    pub fn open_port(&self, port: u16, direction: Direction) -> Result<()> {
        let forward = self.forward(port, port, direction)?;
        ensure!(forward.outer == port, "port {port} is already open, as localhost:{}", forward.outer);
        let mut lasting = self.lasting_ports.locked();
        lasting.retain(|other| other.port != port);
        lasting.push(forward);
        Ok(())
    }

    /// Opens a port inward while the result lasts. Where the machine's own is taken, any free one stands in.
    pub fn expose(&self, port: u16) -> Result<Arc<Forward>> {
        self.forward(port, port, Direction::In).or_else(|_| self.forward(port, 0, Direction::In))
    }

    fn forward(&self, port: u16, outer: u16, direction: Direction) -> Result<Arc<Forward>> {
        let missing =
            "commands have no loopback of their own on this machine; run the command with network=true instead";
        let (namespaces, mut ports) = (self.namespaces.as_ref().context(missing)?, self.ports.locked());
        ports.retain(|forward| forward.strong_count() > 0);
        if let Some(open) = ports.iter().filter_map(Weak::upgrade).find(|forward| forward.port == port) {
            ensure!(
                open.direction == direction,
                "port {port} is already open in the other direction; use another port"
            );
            return Ok(open);
        }
        let forward = Arc::new(Forward::open(namespaces, port, outer, direction)?);
        ports.push(Arc::downgrade(&forward));
        Ok(forward)
    }
}

struct Steps {
    isolation: Option<(Arc<Namespaces>, Mounts)>,
    restrictions: Restrictions,
    network: bool,
}

impl Confinement for Steps {
    fn before_fork(&mut self) -> io::Result<()> {
        // The supervisor and init are copies of space, with its keys in their memory and environment.
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
        let Some((namespaces, _)) = &self.isolation else { return Ok(()) };
        namespaces.enter(!self.network)?;
        namespaces::unshare(libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC)
    }

    fn after_fork(&mut self, lifeline: RawFd) -> io::Result<()> {
        if let Some((_, mounts)) = &mut self.isolation {
            mounts.apply()?;
            if let command @ 1.. = supervisor::fork()? {
                be_init(command, lifeline);
            }
        }
        self.restrictions.apply()
    }
}

/// The first process of a namespace takes all the others with it when it exits.
fn be_init(command: libc::pid_t, lifeline: RawFd) -> ! {
    // SAFETY: from here on, descriptor 0 is the only one in use.
    unsafe { libc::dup2(lifeline, 0) };
    supervisor::close_from(1);
    loop {
        match supervisor::reap(-1, 0) {
            Some((child, code)) if child == command => {
                supervisor::report_leftovers(1);
                supervisor::exit(code)
            }
            Some(_) => {}
            None => supervisor::exit(1),
        }
    }
}
