//! The project's secret files as git sees them, and the files that keep git from showing or staging them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{Index, IndexEntryExtendedFlag, IndexEntryFlag, ObjectType, Oid, Repository};

use crate::store::{Env, Places};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracking {
    Ignored,
    Untracked,
    /// git's objects hold the same text, so hiding the file would protect nothing from a program.
    Unchanged,
    Changed,
}

/// The paths are relative to the root, or absolute in an added folder.
pub fn with_tracking(root: &Path, paths: Vec<PathBuf>) -> Vec<(PathBuf, Tracking)> {
    let repository = paths.first().and_then(|_| Repository::open(root).ok());
    let index = repository.as_ref().and_then(|repository| repository.index().ok());
    let tracking = |path: &Path| match index.as_ref().and_then(|index| index.get_path(path, 0)) {
        Some(entry) if Oid::hash_file(ObjectType::Blob, root.join(path)).ok() == Some(entry.id) => Tracking::Unchanged,
        Some(_) => Tracking::Changed,
        None if repository.as_ref().is_none_or(|it| it.is_path_ignored(path).unwrap_or(false)) => Tracking::Ignored,
        None => Tracking::Untracked,
    };
    let in_any_folder = |path: &Path| if path.is_absolute() { Tracking::Ignored } else { tracking(path) };
    paths.into_iter().map(|path| (path.clone(), in_any_folder(&path))).collect()
}

/// Writes a copy of git's index in which the `hidden` files count as not checked out, since git would otherwise
/// stop at them. Gives the real index's path, or `None` where git tracks none of them.
pub fn write_index_without(root: &Path, hidden: &[PathBuf], copy: &Path) -> Result<Option<PathBuf>> {
    let repository = Repository::open(root)?;
    let hidden = Vec::from_iter(hidden.iter().map(|path| path.strip_prefix(root).unwrap_or(path)));
    let (real, index) = (repository.path().join("index"), repository.index()?);
    let is_hidden = |entry: &git2::IndexEntry| {
        hidden.iter().any(|path| Path::new(&*String::from_utf8_lossy(&entry.path)).starts_with(path))
    };
    let mut entries = index.iter().filter(is_hidden).peekable();
    if entries.peek().is_none() {
        return Ok(None);
    }
    fs::copy(&real, copy)?;
    let mut altered = Index::open(copy)?;
    for mut entry in entries {
        entry.flags |= IndexEntryFlag::EXTENDED.bits();
        entry.flags_extended |= IndexEntryExtendedFlag::SKIP_WORKTREE.bits();
        altered.add(&entry)?;
    }
    altered.write()?;
    // git doubts an entry that is no older than the index, which is how it sees a quick second change.
    fs::File::options().write(true).open(copy)?.set_modified(real.metadata()?.modified()?)?;
    Ok(Some(real))
}

/// A file for `core.excludesFile`: the user's own patterns, and then these paths.
pub fn excludes_with(places: &Places, env: &Env, paths: &[PathBuf]) -> Vec<u8> {
    let chosen = Repository::open(&places.root).and_then(|it| it.config()?.get_path("core.excludesfile"));
    let own = chosen.ok().or_else(|| places.expand("$XDG_CONFIG_HOME/git/ignore", env));
    let mut excludes = own.and_then(|file| fs::read(file).ok()).unwrap_or_default();
    for path in paths {
        excludes.extend(b"\n/");
        for &byte in path.as_os_str().as_encoded_bytes() {
            match byte {
                b'\\' if cfg!(windows) => excludes.push(b'/'),
                b'\\' | b'*' | b'?' | b'[' | b' ' => excludes.extend([b'\\', byte]),
                b'\n' => excludes.push(b'?'),
                _ => excludes.push(byte),
            }
        }
    }
    excludes
}
