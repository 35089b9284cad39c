//! Fills a folder with the project: as it is, with some files replaced, or as the turn found it.
//!
//! The folder is kept between runs, and only what differs is written again. A command has worked in it meanwhile, so
//! nothing there is trusted: whatever isn't exactly as it was made is removed first, and no link is followed.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::scan::{Coverage, scan};
use super::snapshot::is_settled;
use super::store::{Store, now};
use crate::secrets::Tracking;
use crate::workspace::node::{Edit, MAX_TEXT_BYTES, Node};
use crate::workspace::platform;

const MAX_ENTRIES: usize = 50_000;
const MAX_BYTES: u64 = 512 << 20;
/// Ignored folders that hold what was installed. Other ignored folders may hold stale builds, and are left out.
const IGNORED_DEPENDENCIES: &[&str] = &["vendor", "deps", "bower_components", "__pypackages__", ".yarn", ".bundle"];

/// Which state of the project a copy shows.
pub enum Variant {
    /// As the turn found it.
    Original,
    /// As it is now, with these texts in place. `None` removes what is there. No path leads through a link.
    With(BTreeMap<PathBuf, Option<Vec<u8>>>),
}

/// What belongs at a path of the copy.
#[derive(PartialEq)]
pub(super) enum Content {
    Folder,
    /// A folder of the real project that is shared, not copied.
    Dependency,
    Link(PathBuf),
    Project {
        stamp: u64,
        mode: Option<u32>,
    },
    Bytes {
        bytes: Vec<u8>,
        mode: Option<u32>,
    },
}

/// Every parent of a path in it is a `Folder`.
type Wanted = BTreeMap<PathBuf, Content>;
/// The files and links of the copy: what each was made from, and its stamp just after.
pub(super) type Made = HashMap<PathBuf, (Content, u64)>;

/// `pending` is what the turn has changed so far.
pub fn fill(
    copy: &Path,
    made: &mut Made,
    coverage: &Coverage,
    variant: Variant,
    pending: Vec<Edit>,
    open_store: impl FnOnce() -> Result<Store>,
    mounts: bool,
) -> Result<Vec<PathBuf>> {
    let (root, secrets) = (&coverage.places.root, &coverage.secrets);
    let committed = secrets.with_tracking();
    let is_open = |path: &Path| committed.iter().any(|it| it.0 == path && it.1 == Tracking::Unchanged);
    let is_hidden =
        |path: &Path| secrets.is_denied(path) || secrets.is_secret(path) && !is_open(path) && !root.join(path).is_dir();
    let mut wanted = list(coverage, &is_hidden, mounts)?;
    match variant {
        Variant::Original if pending.is_empty() => {}
        Variant::Original => take_back(&mut wanted, pending, open_store()?, &is_hidden)?,
        Variant::With(files) => {
            for (path, bytes) in files {
                let name = path.display();
                ensure!(path.is_relative(), "{name} is in an added folder, which has no copy");
                ensure!(!is_shared(&wanted, &path), "{name} is in a folder that a copy shares with the project");
                let mode = root.join(&path).metadata().ok().and_then(|metadata| platform::mode(&metadata));
                put(&mut wanted, &path, bytes.map(|bytes| Content::Bytes { bytes, mode }));
            }
        }
    }
    let mut mounted = Vec::new();
    for (path, source) in wanted.iter_mut().filter(|(_, source)| **source == Content::Dependency) {
        if mounts {
            mounted.push(path.clone());
            *source = Content::Folder;
        } else {
            *source = Content::Link(root.join(path));
        }
    }
    let mut earlier = std::mem::take(made);
    prune(copy, Path::new(""), &wanted, &mut earlier, made).context("cannot clear the project's copy")?;
    for (path, source) in wanted {
        if !made.contains_key(&path) {
            let stamp = make(&root.join(&path), &copy.join(&path), &source)
                .with_context(|| format!("cannot copy {} to {}", path.display(), copy.display()))?;
            made.extend(stamp.map(|stamp| (path, (source, stamp))));
        }
    }
    Ok(mounted)
}

fn list(coverage: &Coverage, is_hidden: &dyn Fn(&Path) -> bool, mounts: bool) -> Result<Wanted> {
    let (root, began) = (&coverage.places.root, now());
    let found = scan(coverage, |_, _| false)?;
    let mut entries = BTreeMap::new();
    entries.extend(found.fresh.into_iter().map(|(path, metadata)| (PathBuf::from(path), (metadata, false))));
    for path in found.skipped.into_iter().map(PathBuf::from) {
        if let Ok(metadata) = root.join(&path).symlink_metadata() {
            entries.entry(path).or_insert((metadata, true));
        }
    }
    let (mut wanted, mut bytes) = (Wanted::new(), 0);
    for (path, (metadata, is_ignored)) in entries {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // Through a link, git would take the copy for the work tree of the real repository.
        if is_hidden(&path) || is_shared(&wanted, &path) || (name == ".git" && !mounts) {
            continue;
        }
        let source = if metadata.is_dir() {
            let is_dependency = matches!(&*name, "node_modules" | ".git")
                || (is_ignored && (IGNORED_DEPENDENCIES.contains(&&*name) || name.ends_with(".egg-info")))
                || root.join(&path).join("pyvenv.cfg").exists();
            match (is_dependency, is_ignored) {
                (true, _) => Content::Dependency,
                (false, false) => Content::Folder,
                (false, true) => continue,
            }
        } else if is_ignored && metadata.len() > MAX_TEXT_BYTES {
            continue;
        } else if let Some(Ok(target)) = metadata.is_symlink().then(|| root.join(&path).read_link()) {
            Content::Link(target)
        } else if metadata.is_file() {
            bytes += metadata.len();
            // A file that was written a moment ago may change again and keep its stamp, so it is copied anew.
            let stamp = if is_settled(&metadata, began) { platform::stamp(&metadata) } else { began };
            Content::Project { stamp, mode: platform::mode(&metadata) }
        } else {
            continue;
        };
        wanted.insert(path, source);
        ensure!(
            wanted.len() <= MAX_ENTRIES && bytes <= MAX_BYTES,
            "the project is too large to copy: the limit is {MAX_ENTRIES} files and {} MB; list folders that its \
             checks don't need in .gitignore",
            MAX_BYTES >> 20
        );
    }
    Ok(wanted)
}

fn take_back(wanted: &mut Wanted, edits: Vec<Edit>, store: Store, is_hidden: &dyn Fn(&Path) -> bool) -> Result<()> {
    for edit in edits {
        if edit.path.is_absolute() || is_hidden(&edit.path) || is_shared(wanted, &edit.path) {
            continue;
        }
        let source = match edit.before {
            None => None,
            Some(Node::Folder { .. }) => Some(Content::Folder),
            Some(Node::Link { target }) => Some(Content::Link(target)),
            Some(node) => Some(Content::Bytes { bytes: store.original(&edit.path, &node)?, mode: node.mode() }),
        };
        put(wanted, &edit.path, source);
    }
    Ok(())
}

fn is_shared(wanted: &Wanted, path: &Path) -> bool {
    path.ancestors().any(|folder| wanted.get(folder) == Some(&Content::Dependency))
}

/// Replaces whatever is at the path, and in it.
fn put(wanted: &mut Wanted, path: &Path, source: Option<Content>) {
    if source != Some(Content::Folder) {
        let from_here = wanted.range(path.to_owned()..).map(|(other, _)| other);
        let inside: Vec<PathBuf> = from_here.take_while(|other| other.starts_with(path)).cloned().collect();
        for other in inside {
            wanted.remove(&other);
        }
    }
    if let Some(source) = source {
        let parents = path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
        wanted.extend(parents.map(|parent| (parent.to_owned(), Content::Folder)));
        wanted.insert(path.to_owned(), source);
    }
}

/// Removes what isn't wanted as it is, and moves the records of the rest from `earlier` to `intact`.
fn prune(copy: &Path, folder: &Path, wanted: &Wanted, earlier: &mut Made, intact: &mut Made) -> io::Result<()> {
    platform::set_mode(&copy.join(folder), 0o755)?;
    for entry in fs::read_dir(copy.join(folder))?.collect::<io::Result<Vec<_>>>()? {
        let (path, metadata) = (folder.join(entry.file_name()), entry.metadata()?);
        if metadata.is_dir() {
            prune(copy, &path, wanted, earlier, intact)?;
            if wanted.get(&path) != Some(&Content::Folder) {
                fs::remove_dir(entry.path())?;
            }
            continue;
        }
        match earlier.remove(&path) {
            Some((source, stamp)) if wanted.get(&path) == Some(&source) && stamp == platform::stamp(&metadata) => {
                intact.insert(path, (source, stamp));
            }
            _ => fs::remove_file(entry.path())?,
        }
    }
    Ok(())
}

/// Gives the stamp of the new file or link.
fn make(real: &Path, target: &Path, source: &Content) -> io::Result<Option<u64>> {
    match source {
        Content::Folder | Content::Dependency => return fs::create_dir_all(target).map(|()| None),
        Content::Link(destination) => platform::symlink(destination, target)?,
        Content::Bytes { bytes, mode } => write(target, bytes.as_slice(), *mode)?,
        Content::Project { mode, .. } => match File::open(real) {
            Ok(file) => write(target, file, *mode)?,
            // A command couldn't read it in the real project either.
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        },
    }
    Ok(Some(platform::stamp(&target.symlink_metadata()?)))
}

fn write(target: &Path, mut contents: impl Read, mode: Option<u32>) -> io::Result<()> {
    let mut file = File::create_new(target)?;
    io::copy(&mut contents, &mut file)?;
    // Finer than the file system's own clock: a build sees a newer file, and even a write at once changes the stamp.
    file.set_modified(SystemTime::now())?;
    mode.map_or(Ok(()), |mode| platform::set_mode(target, mode))
}
