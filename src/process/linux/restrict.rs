//! The last step before a command starts: Landlock, seccomp, and the loss of root's powers.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, AccessFs, BitFlags, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, make_bitflags, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule, TargetArch,
};

use super::mounts::DEVICES;
use super::syscall::checked;
use crate::process::paths::existing;
use crate::process::policy::Policy;

/// The first version of Landlock that can keep a command from abstract sockets and from signalling other processes.
pub const SCOPES: i64 = 6;
/// The kernel's keyrings hold credentials, and io_uring would open sockets behind the filter's back.
const REFUSED: &[libc::c_long] = &[
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_userfaultfd,
];

/// Landlock doesn't see these, so without mounts a command that only reads loses them altogether.
const CHANGES_OF_MODE: &[libc::c_long] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_truncate,
    libc::SYS_utimensat,
];

pub struct Restrictions {
    landlock: Option<OwnedFd>,
    filters: Vec<BpfProgram>,
}

pub fn landlock_version() -> i64 {
    // SAFETY: with this flag the call reads nothing and returns the version.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1) as i64 }
}

pub fn has_seccomp() -> bool {
    // SAFETY: a kernel with filters rejects the null pointer as a bad address; one without rejects the request.
    let tried = checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, 0usize) });
    tried.is_err_and(|error| error.raw_os_error() == Some(libc::EFAULT))
        && TargetArch::try_from(std::env::consts::ARCH).is_ok()
}

impl Restrictions {
    /// `isolated`: the command also gets namespaces.
    pub fn new(policy: &Policy, isolated: bool) -> Result<Self> {
        let landlock = ruleset(policy, isolated).context("cannot build the sandbox's Landlock rules")?;
        anyhow::ensure!(isolated || landlock.is_some(), "Landlock has stopped working; restart space");
        Ok(Self { landlock, filters: filters(policy, isolated).context("cannot build the sandbox's seccomp filter")? })
    }

    /// Runs after the fork.
    pub fn apply(&self) -> io::Result<()> {
        rustix::thread::set_no_new_privs(true)?;
        // Root keeps only what it needs to work on files that aren't its own. An exec can't bring the rest back.
        let for_files = CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
        let wanted = if rustix::process::geteuid().is_root() { for_files } else { CapabilitySet::empty() };
        let kept = rustix::thread::capabilities(None)?.permitted & wanted;
        let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
        rustix::thread::set_capabilities(None, sets)?;
        if let Some(ruleset) = &self.landlock {
            // SAFETY: takes no pointers.
            checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })?;
        }
        // SAFETY: takes no pointers. Files that space inherited must not reach the command.
        checked(unsafe { libc::syscall(libc::SYS_close_range, 3, i32::MAX, libc::CLOSE_RANGE_CLOEXEC) })?;
        let install = |filter: &BpfProgram| seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error());
        self.filters.iter().try_for_each(install)
    }
}

fn ruleset(policy: &Policy, isolated: bool) -> Result<Option<OwnedFd>> {
    // The first version forbids every rename between folders, which breaks builds. The mounts can do without it.
    if isolated && landlock_version() < 2 {
        return Ok(None);
    }
    let write = AccessFs::from_write(ABI::V3) | AccessFs::ResolveUnix;
    let no_devices = write & !make_bitflags!(AccessFs::{MakeChar | MakeBlock});
    let mut grants: Vec<(Vec<PathBuf>, BitFlags<AccessFs>)> = Vec::new();
    let temporary = vec![policy.scratch.join("tmp"), policy.scratch.join("shm")];
    let mut ruleset = Ruleset::default().handle_access(write)?;
    if isolated {
        // The mounts have already hidden the credentials and all but a few devices.
        grants.push((vec!["/dev".into()], AccessFs::WriteFile | AccessFs::Truncate));
        // A narrow view is made of new mounts, which no rule can name beforehand, and hides the folders of sockets.
        let own = if policy.view.is_some() { vec!["/".into()] } else { [temporary, policy.writable.clone()].concat() };
        grants.push((own, no_devices));
    } else {
        ruleset = ruleset.handle_access(AccessFs::ReadFile)?.scope(Scope::Signal)?;
        let mut closed = policy.hidden.clone();
        closed.push("/dev".into());
        // A folder with a closed file in it gets no rule of its own, so whatever is made there can't be read.
        closed.extend(policy.secrets.iter().filter(|_| !policy.may_write(&policy.root)).cloned());
        let mut readable = vec![PathBuf::from("/")];
        if let Some(view) = &policy.view {
            ruleset = ruleset.handle_access(AccessFs::ReadDir)?;
            let shown = view.visible.iter().chain(&policy.git_folders).chain([&policy.root, &policy.scratch]);
            readable = [all_but(Path::new("/"), &view.private), existing(shown)].concat();
            grants.push((readable.iter().filter(|path| path.is_dir()).cloned().collect(), AccessFs::ReadDir.into()));
        }
        grants.push((readable.iter().flat_map(|path| all_but(path, &closed)).collect(), AccessFs::ReadFile.into()));
        // No rule can tell a new terminal from one of the user's, so only what may write the project gets any.
        if policy.may_write(&policy.root) {
            grants.push((vec!["/dev/ptmx".into(), "/dev/pts".into()], AccessFs::ReadFile | AccessFs::WriteFile));
        }
        grants.push((DEVICES.iter().map(PathBuf::from).collect(), AccessFs::ReadFile | AccessFs::WriteFile));
        // POSIX semaphores live in /dev/shm, and process pools need them.
        let shm = Path::new("/dev/shm");
        let shared = (!policy.root.starts_with(shm)).then(|| shm.to_owned());
        grants.push((temporary.into_iter().chain(shared).collect(), no_devices | AccessFs::ReadFile));
        closed.extend(policy.programs.iter().cloned());
        // Leaving out part of a folder would also stop new files in it, which the project can't do without.
        let carve = |folder: &PathBuf| {
            if policy.root.starts_with(folder) { vec![folder.clone()] } else { all_but(folder, &closed) }
        };
        grants.push((policy.writable.iter().flat_map(carve).collect(), no_devices));
    }
    if policy.network || !isolated {
        ruleset = ruleset.scope(Scope::AbstractUnixSocket)?;
    }
    let mut ruleset = ruleset.create()?;
    for (paths, access) in grants {
        ruleset = ruleset.add_rules(path_beneath_rules(paths, access))?;
    }
    Ok(ruleset.into())
}

/// The largest parts of `path` that hold nothing of `closed`.
fn all_but(path: &Path, closed: &[PathBuf]) -> Vec<PathBuf> {
    if closed.iter().any(|closed| path.starts_with(closed)) {
        return Vec::new();
    }
    if !closed.iter().any(|closed| closed.starts_with(path)) {
        return vec![path.to_owned()];
    }
    // A rule on a link would open its target, which is judged in its own place.
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    entries.flat_map(|entry| all_but(&entry.path(), closed)).collect()
}

fn filters(policy: &Policy, isolated: bool) -> Result<Vec<BpfProgram>> {
    let argument = |index, test, value: libc::c_int| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value.unsigned_abs().into())
    };
    let mut families = Vec::new();
    if isolated || policy.network {
        families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
    }
    // On the machine's own network, only Landlock keeps a command from its abstract sockets.
    if isolated && (!policy.network || landlock_version() >= SCOPES) {
        families.push(libc::AF_UNIX);
    }
    let other: Result<Vec<_>, _> = families.iter().map(|&family| argument(0, SeccompCmpOp::Ne, family)).collect();
    let rules = if families.is_empty() { Vec::new() } else { vec![SeccompRule::new(other?)?] };
    let mut sockets = vec![(libc::SYS_socket, rules)];
    if !families.contains(&libc::AF_UNIX) {
        // One of a pair of datagram sockets can still send to any address. For these, raw means datagram.
        let of_type = |kind| SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(0xf), kind)?]);
        sockets.push((libc::SYS_socketpair, vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?]));
    }
    let mut refused = Vec::from_iter(REFUSED.iter().map(|&call| (call, Vec::new())));
    // These would type into a terminal.
    let typing = |request| SeccompRule::new(vec![argument(1, SeccompCmpOp::Eq, request as libc::c_int)?]);
    refused.push((libc::SYS_ioctl, vec![typing(libc::TIOCSTI)?, typing(libc::TIOCLINUX)?]));
    if !isolated && policy.writable.is_empty() {
        refused.extend(CHANGES_OF_MODE.iter().map(|&call| (call, Vec::new())));
    }
    // Errors that programs expect, and that read as "no network" and "not on this kernel".
    Ok(vec![refuse(sockets, libc::EAFNOSUPPORT)?, refuse(refused, libc::ENOSYS)?])
}

fn refuse(calls: Vec<(libc::c_long, Vec<SeccompRule>)>, error: libc::c_int) -> Result<BpfProgram> {
    let mut rules = BTreeMap::new();
    for (call, conditions) in calls {
        // The x32 interface has the same calls under other numbers.
        #[cfg(target_arch = "x86_64")]
        rules.insert(call | 0x4000_0000, conditions.clone());
        rules.insert(call, conditions);
    }
    let refusal = SeccompAction::Errno(error.unsigned_abs());
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()?)
}
