//! The file system calls that differ between Unix and Windows.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

pub use system::*;

/// A number that changes whenever a file may have: its size, times, identity and mode.
pub fn stamp(metadata: &Metadata) -> u64 {
    let modified = metadata.modified().map_or(0, nanoseconds);
    let parts = [metadata.len(), modified, changed_at(metadata), inode(metadata), mode(metadata).unwrap_or(0).into()];
    parts.into_iter().fold(0, mix)
}

/// Folds a number into a digest, the same way in every build.
pub fn mix(digest: u64, part: u64) -> u64 {
    let mixed = (digest ^ part).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    mixed ^ (mixed >> 32)
}

pub fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

#[cfg(unix)]
mod system {
    use std::os::unix::ffi::OsStringExt;
    pub use std::os::unix::fs::symlink;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    use super::*;

    /// The ctime, in nanoseconds. Unlike the mtime, no program can set it back.
    pub fn changed_at(metadata: &Metadata) -> u64 {
        (metadata.ctime() as u64).wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec() as u64)
    }

    pub fn inode(metadata: &Metadata) -> u64 {
        metadata.ino()
    }

    pub fn has_hard_links(metadata: &Metadata) -> bool {
        metadata.nlink() > 1
    }

    pub fn mode(metadata: &Metadata) -> Option<u32> {
        Some(metadata.mode() & 0o7777)
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode))
    }

    pub fn copy_owner(from: &Metadata, to: &File) -> io::Result<()> {
        fchown(to, Some(from.uid()), Some(from.gid()))
    }

    pub fn path_from(bytes: Vec<u8>) -> PathBuf {
        std::ffi::OsString::from_vec(bytes).into()
    }
}

#[cfg(windows)]
mod system {
    pub use std::os::windows::fs::symlink_file as symlink;

    use super::*;

    pub fn changed_at(metadata: &Metadata) -> u64 {
        metadata.modified().map_or(0, nanoseconds)
    }

    pub fn inode(_: &Metadata) -> u64 {
        0
    }

    pub fn has_hard_links(_: &Metadata) -> bool {
        false
    }

    pub fn mode(_: &Metadata) -> Option<u32> {
        None
    }

    pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }

    pub fn copy_owner(_: &Metadata, _: &File) -> io::Result<()> {
        Ok(())
    }

    pub fn path_from(bytes: Vec<u8>) -> PathBuf {
        String::from_utf8_lossy(&bytes).into_owned().into()
    }
}
