//! The user and network namespaces that one conversation's commands share. Open files keep them alive, not a process.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;

use libc::c_int;
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{getegid, geteuid};

use super::mounts;
use super::syscall::checked;
use crate::process::supervisor::{exit, fork, reap};

/// Room for a process's number as text.
const NUMBER_BYTES: usize = 16;

pub struct Namespaces {
    user: File,
    net: File,
}

impl Namespaces {
    /// Also tries each kind of step that a command will take, since some systems allow a namespace but nothing in it.
    pub fn create() -> io::Result<Self> {
        let (mut ours, theirs) = UnixStream::pair()?;
        let child = fork()?;
        if child == 0 {
            drop(ours);
            hold(theirs);
        }
        drop(theirs);
        let namespaces = Self::take_from(&mut ours);
        let _ = ours.shutdown(std::net::Shutdown::Both);
        // Taking the trial's mounts down is slow, and nothing needs to wait for it.
        std::thread::spawn(move || reap(child, 0));
        namespaces
    }

    /// The parent's side of [`hold`].
    fn take_from(child: &mut UnixStream) -> io::Result<Self> {
        let outcome = |child: &mut UnixStream| {
            let mut error = [0];
            child.read_exact(&mut error)?;
            if error == [0] { Ok(()) } else { Err(io::Error::from_raw_os_error(error[0].into())) }
        };
        outcome(child)?;
        let mut number = [0; NUMBER_BYTES];
        child.read_exact(&mut number)?;
        let folder = Path::new("/proc").join(String::from_utf8_lossy(&number).trim_end_matches('\0'));
        map_ids(&folder)?;
        let namespaces = Self { user: File::open(folder.join("ns/user"))?, net: File::open(folder.join("ns/net"))? };
        child.write_all(&[0])?;
        outcome(child).map(|()| namespaces)
    }

    /// Only a process with a single thread can do this.
    pub fn enter(&self, with_loopback: bool) -> io::Result<()> {
        // SAFETY: takes no pointers.
        let join = |file: &File, kind| checked(unsafe { libc::setns(file.as_raw_fd(), kind) });
        join(&self.user, libc::CLONE_NEWUSER)?;
        if with_loopback { join(&self.net, libc::CLONE_NEWNET) } else { Ok(()) }
    }

    /// A TCP socket on the private loopback, made by a child that shares space's table of open files.
    pub fn socket(&self, family: AddressFamily) -> io::Result<OwnedFd> {
        let slot = OwnedFd::from(self.net.try_clone()?);
        let make = |slot: RawFd| {
            self.enter(true)?;
            let socket = rustix::net::socket_with(family, SocketType::STREAM, rustix::net::SocketFlags::CLOEXEC, None)?;
            // SAFETY: replaces a descriptor that `slot` owns.
            checked(unsafe { libc::dup3(socket.as_raw_fd(), slot, libc::O_CLOEXEC) })
        };
        // SAFETY: a fork but for the shared files. The child only makes system calls, then exits.
        let child = unsafe {
            libc::syscall(libc::SYS_clone, libc::CLONE_FILES | libc::SIGCHLD, 0usize, 0usize, 0usize, 0usize)
        };
        checked(child)?;
        if child == 0 {
            exit(error_number(make(slot.as_raw_fd())).into());
        }
        match reap(child as libc::pid_t, 0) {
            Some((_, 0)) => Ok(slot),
            Some((_, number)) => Err(io::Error::from_raw_os_error(number)),
            None => Err(io::Error::last_os_error()),
        }
    }
}

pub fn unshare(kinds: c_int) -> io::Result<()> {
    // SAFETY: takes no pointers, and the callers are forks with one thread.
    checked(unsafe { libc::unshare(kinds) })
}

/// The child's side of [`Namespaces::create`]. It reports each step as one byte.
fn hold(mut parent: UnixStream) -> ! {
    // In a container, /proc may know this process by another number than its parent does.
    let mut number = [0; NUMBER_BYTES];
    let created = rustix::fs::readlinkat_raw(rustix::fs::CWD, c"/proc/self", &mut number[..])
        .map_err(io::Error::from)
        .and_then(|_| unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET))
        .and_then(|()| raise_loopback());
    let reported = parent.write_all(&[error_number(created)]).and_then(|()| parent.write_all(&number));
    if reported.and_then(|()| parent.read_exact(&mut [0])).is_ok() {
        let tried =
            unshare(libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC).and_then(|()| mounts::try_out());
        let _ = parent.write_all(&[error_number(tried)]);
    }
    exit(0)
}

fn error_number(result: io::Result<()>) -> u8 {
    result.map_or_else(|error| error.raw_os_error().unwrap_or(libc::EIO) as u8, |()| 0)
}

fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeroes is a valid request, and it outlives the call.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request))
    }
}

/// Every id stays what it is. Root maps them all, so that it can still work on a project that another user owns.
fn map_ids(process: &Path) -> io::Result<()> {
    let write = |name: &str, text: &str| fs::write(process.join(name), text);
    write("setgroups", "deny")?;
    for (name, own) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        let map_all = || {
            let ranges = fs::read_to_string(format!("/proc/self/{name}"))?;
            let same = |range: &str| {
                let mut fields = range.split_whitespace();
                let (first, count) = (fields.next()?, fields.nth(1)?);
                Some(format!("{first} {first} {count}\n"))
            };
            write(name, &ranges.lines().filter_map(same).collect::<String>())
        };
        if !geteuid().is_root() || map_all().is_err() {
            write(name, &format!("{own} {own} 1"))?;
        }
    }
    Ok(())
}
