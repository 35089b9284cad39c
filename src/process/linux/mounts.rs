//! A command's view of the files: everything read-only, with the policy's exceptions mounted on top.
//!
//! The plan is made in space, where it may allocate, and applied after the fork, where it may not.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString};
use std::fs;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode};
use rustix::io::Errno;
use rustix::mount::{MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change, open_tree};

use super::syscall::checked;
use crate::process::environment::Variables;
use crate::process::layers::Layer;
use crate::process::policy::Policy;

pub const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
/// Sockets that may have been mounted in from elsewhere, and so be missing from the kernel's list.
const FOREIGN_SOCKETS: &[&str] = &["/run/docker.sock", "/var/run/docker.sock", "/run/podman/podman.sock"];

const READ_ONLY: u64 = 0x1;
/// Read-only, without set-uid programs and without devices.
const SEALED: u64 = 0x1 | 0x2 | 0x4;
const UNCHANGED: u64 = 0;

pub struct Mounts {
    /// Each folder, the options of the layer over it, and whether the command can't do without that.
    layers: Vec<(CString, CString, bool)>,
    /// Taken before the view is sealed, and put back after.
    kept: Vec<Kept>,
    covers: Vec<(CString, Cover)>,
    cwd: CString,
}

struct Kept {
    /// Without one, an empty folder in memory.
    source: Option<CString>,
    target: CString,
    /// What has to be there before it can be mounted, parents first, each with whether it is a folder.
    way: Vec<(CString, bool)>,
    attributes: u64,
    /// A toolchain that can't be shown is left out.
    is_optional: bool,
    tree: Option<OwnedFd>,
}

#[derive(Clone, Copy)]
enum Cover {
    /// Mounted on itself, which keeps it from being renamed or removed.
    Pin,
    ReadOnly,
    HideFolder,
    HideFile,
}

impl Mounts {
    pub fn plan(policy: &Policy, env: &Variables) -> io::Result<Self> {
        // By target, so that a folder is mounted before what is in it.
        let mut wanted: BTreeMap<PathBuf, (Option<PathBuf>, u64)> = BTreeMap::new();
        let same = |path: &PathBuf, attributes| (path.clone(), (Some(path.clone()), attributes));
        let devices = DEVICES.iter().map(PathBuf::from).filter(|device| device.exists());
        wanted.extend(devices.map(|device| same(&device, READ_ONLY)));
        let project = || policy.git_folders.iter().filter(|it| !it.starts_with(&policy.root)).chain([&policy.root]);
        let mut optional = Vec::new();
        if let Some(view) = &policy.view {
            let emptied = view.private.iter().cloned().chain(["/var/tmp".into()]);
            wanted.extend(emptied.map(|folder| (folder, (None, UNCHANGED))));
            let real = |path: &PathBuf| Some((path.clone(), (Some(path.canonicalize().ok()?), SEALED)));
            wanted.extend(view.visible.iter().filter_map(real));
            optional.clone_from(&view.visible);
        }
        for (name, shared) in [("tmp", "/tmp"), ("shm", "/dev/shm")] {
            let Ok(shared) = Path::new(shared).canonicalize() else { continue };
            wanted.insert(shared.clone(), (Some(policy.scratch.join(name)), UNCHANGED));
            if policy.view.is_some() {
                continue;
            }
            // The project, the home folder or a toolchain may lie in the folder that was just covered.
            let named = env.values().flat_map(std::env::split_paths).filter(|path| path.is_dir());
            let needed = named.chain(policy.writable.iter().chain(project()).chain(&policy.added).cloned());
            for top in needed.filter_map(|path| Some(shared.join(path.strip_prefix(&shared).ok()?.iter().next()?))) {
                wanted.insert(top.clone(), (Some(top.canonicalize()?), SEALED));
            }
        }
        wanted.extend(project().filter(|folder| !policy.may_write(folder)).map(|folder| same(folder, SEALED)));
        let layered = policy.layers.iter().map(|layer| &layer.lower);
        wanted.extend(policy.writable.iter().chain(layered).map(|folder| same(folder, UNCHANGED)));
        if let Some(copy) = &policy.copy {
            wanted.insert(policy.root.clone(), (Some(copy.folder.clone()), UNCHANGED));
            // Every source is taken before anything is mounted, so these are the real project's.
            wanted.extend(copy.mounted.iter().map(|folder| same(&policy.root.join(folder), SEALED)));
        }
        wanted.extend(policy.index.iter().map(|(real, copy)| (real.clone(), (Some(copy.clone()), SEALED))));

        let mut kept = Vec::new();
        for (target, (source, attributes)) in wanted {
            let is_file = source.as_ref().is_some_and(|source| !source.is_dir());
            let way = target.ancestors().map(|step| Ok((c_path(step)?, step != target || !is_file)));
            let way = way.collect::<io::Result<Vec<_>>>()?.into_iter().rev().skip(1).collect();
            let (source, is_optional) = (source.as_deref().map(c_path).transpose()?, optional.contains(&target));
            kept.push(Kept { source, target: c_path(&target)?, way, attributes, is_optional, tree: None });
        }
        let layer = |it: &Layer| Ok((c_path(&it.lower)?, layer_options(it)?, it.lower == policy.root));
        let covers = covers(policy).into_iter().map(|(path, cover)| Ok((c_path(&path)?, cover)));
        Ok(Self {
            layers: policy.layers.iter().map(layer).collect::<io::Result<_>>()?,
            covers: covers.collect::<io::Result<_>>()?,
            cwd: c_path(&policy.cwd)?,
            kept,
        })
    }

    pub fn apply(&mut self) -> io::Result<()> {
        make_private()?;
        let no_devices = MountFlags::NOSUID | MountFlags::NODEV;
        for (folder, options, is_needed) in &self.layers {
            match mount(c"overlay", &**folder, c"overlay", no_devices, &**options) {
                Err(error) if *is_needed => return Err(error.into()),
                Err(_) => copy(folder, SEALED).and_then(|tree| attach(tree, folder))?,
                Ok(()) => {}
            }
        }
        for kept in &mut self.kept {
            match kept.source.as_ref().map(|source| copy(source, kept.attributes)) {
                Some(Err(error)) if !kept.is_optional => return Err(error.into()),
                tree => kept.tree = tree.and_then(Result::ok),
            }
        }
        set_attributes(CWD, c"/", SEALED)?;
        // Terminals of its own, in place of the user's. Some containers allow neither these nor a new /proc. The old
        // /proc shows the numbers of other processes, but the namespace and Landlock keep their contents closed.
        let inert = MountFlags::NOSUID | MountFlags::NOEXEC;
        if mount(c"devpts", c"/dev/pts", c"devpts", inert, c"newinstance,ptmxmode=0666").is_ok() {
            let _ = copy(c"/dev/pts/ptmx", UNCHANGED).and_then(|tree| attach(tree, c"/dev/ptmx"));
        }
        let _ = mount(c"proc", c"/proc", c"proc", inert | MountFlags::NODEV | MountFlags::RDONLY, None);
        for kept in &mut self.kept {
            for (step, is_folder) in &kept.way {
                // Nearly all are there already.
                let _ = match is_folder {
                    true => rustix::fs::mkdir(&**step, Mode::RWXU),
                    false => rustix::fs::mknodat(CWD, &**step, FileType::RegularFile, Mode::RUSR, 0),
                };
            }
            let mounted = match (kept.tree.take(), &kept.source) {
                (Some(tree), _) => attach(tree, &kept.target),
                (None, None) => mount(c"tmpfs", &*kept.target, c"tmpfs", no_devices, c"mode=700"),
                (None, Some(_)) => Ok(()),
            };
            // A folder that isn't there needs no hiding.
            if !kept.is_optional && (kept.source.is_some() || mounted != Err(Errno::NOENT)) {
                mounted?;
            }
        }
        for (path, cover) in &self.covers {
            let covered = match cover {
                Cover::Pin => copy(path, UNCHANGED).and_then(|tree| attach(tree, path)),
                Cover::ReadOnly => copy(path, READ_ONLY).and_then(|tree| attach(tree, path)),
                Cover::HideFolder => mount(c"tmpfs", &**path, c"tmpfs", MountFlags::RDONLY, c"mode=000"),
                // A device on a mount without devices can't be opened, even by root.
                Cover::HideFile => copy(c"/dev/null", SEALED).and_then(|tree| attach(tree, path)),
            };
            // What this process can't reach, the command can't either.
            if !matches!(covered, Err(Errno::NOENT | Errno::ACCESS | Errno::NOTDIR)) {
                covered?;
            }
        }
        // The old working folder belongs to a mount that is now covered.
        Ok(rustix::process::chdir(&*self.cwd)?)
    }
}

/// One step of each kind, for the probe.
pub fn try_out() -> io::Result<()> {
    make_private()?;
    let tree = copy(c"/dev/null", READ_ONLY)?;
    set_attributes(CWD, c"/", SEALED)?;
    attach(tree, c"/dev/null")?;
    Ok(mount(c"tmpfs", c"/tmp", c"tmpfs", MountFlags::RDONLY, None)?)
}

/// `volatile` spares the whole disk a sync at each end of a command.
fn layer_options(layer: &Layer) -> io::Result<CString> {
    let mut options = b"userxattr,volatile".to_vec();
    for (name, path) in [(",lowerdir=", &layer.lower), (",upperdir=", &layer.upper), (",workdir=", &layer.work)] {
        options.extend(name.bytes());
        for &byte in path.as_os_str().as_bytes() {
            options.extend(b"\\,:".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
        }
    }
    Ok(CString::new(options)?)
}

fn covers(policy: &Policy) -> Vec<(PathBuf, Cover)> {
    let is_in_writable = |path: &Path| policy.may_write(path);
    let fixed = policy.protected.iter().chain(&policy.programs);
    let fixed: Vec<_> = fixed.filter(|path| is_in_writable(path) && path.symlink_metadata().is_ok()).collect();
    // Renaming a parent would carry a cover away with it.
    let hidden = || policy.hidden.iter().chain(&policy.secrets);
    let parents = fixed.iter().copied().chain(hidden()).flat_map(|path| path.ancestors().skip(1));
    let mut pins: BTreeSet<_> = parents.chain(policy.git_folders.iter().map(PathBuf::as_path)).collect();
    pins.insert(&policy.root);
    pins.retain(|path| is_in_writable(path) && !policy.writable.iter().any(|folder| folder == path));

    let mut covers: Vec<_> = pins.into_iter().map(|path| (path.to_owned(), Cover::Pin)).collect();
    covers.extend(fixed.into_iter().map(|path| (path.clone(), Cover::ReadOnly)));
    let hide = |path: &PathBuf| (path.clone(), if path.is_dir() { Cover::HideFolder } else { Cover::HideFile });
    covers.extend(hidden().map(hide));
    covers.extend(host_sockets().into_iter().filter(|path| !policy.writable.contains(path)).map(|path| hide(&path)));
    covers
}

/// A read-only mount doesn't stop a connection, and only the newest Landlock does.
fn host_sockets() -> BTreeSet<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let listed = table.split(|&byte| byte == b'\n').filter_map(|line| {
        let start = memchr::memmem::find(line, b" /")?;
        Some(Path::new(std::ffi::OsStr::from_bytes(&line[start + 1..])))
    });
    let paths: BTreeSet<_> = listed.chain(FOREIGN_SOCKETS.iter().map(Path::new)).collect();
    let sockets = paths.into_iter().filter(|path| path.metadata().is_ok_and(|entry| entry.file_type().is_socket()));
    sockets.filter_map(|path| path.canonicalize().ok()).collect()
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

fn make_private() -> rustix::io::Result<()> {
    mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
}

/// A detached copy of the mounts at and under `path`. A link is copied itself, not followed.
fn copy(path: &CStr, attributes: u64) -> rustix::io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let tree = open_tree(CWD, path, flags | OpenTreeFlags::AT_SYMLINK_NOFOLLOW)?;
    if attributes != UNCHANGED {
        set_attributes(tree.as_fd(), c"", attributes)?;
    }
    Ok(tree)
}

fn attach(tree: OwnedFd, path: &CStr) -> rustix::io::Result<()> {
    rustix::mount::move_mount(tree, c"", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)
}

fn set_attributes(base: BorrowedFd, path: &CStr, attributes: u64) -> rustix::io::Result<()> {
    // The kernel's `mount_attr`: set, clear, propagation, user namespace.
    let request = [attributes, 0, 0, 0];
    let (base, flags) = (base.as_raw_fd(), libc::AT_RECURSIVE | libc::AT_EMPTY_PATH);
    // SAFETY: the path and the request outlive the call, which is told the request's size.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, base, path.as_ptr(), flags, request.as_ptr(), size_of_val(&request))
    };
    checked(result).map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))
}
