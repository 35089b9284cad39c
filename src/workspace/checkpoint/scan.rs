//! Decides which of the project's entries a checkpoint or a copy takes in, and notes where it stops.

use std::collections::{HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use ignore::WalkState;

use crate::secrets::Secrets;
use crate::store::{Places, is_generated};
use crate::sync::Locked;
use crate::workspace::platform;
use crate::workspace::tracked::Tracked;
use crate::workspace::walk::{Candidate, IgnoreFiles, walker};

/// A project with more files and folders gets no checkpoints for commands.
pub const MAX_ENTRIES: usize = 500_000;
/// How many entries of ignored folders, in all, are looked at for a sign of change.
const MAX_IGNORED_LOOKS: usize = 20_000;
/// Tools remake these at will, so they are neither kept nor mentioned.
const CACHES: &[&str] = &["__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"];
/// An ignored folder is kept whole if it has no more than this.
const SMALL_FOLDER_ENTRIES: usize = 200;
const SMALL_FOLDER_BYTES: u64 = 32 << 20;
/// The same in the home folder, for a file too.
const SMALL_AT_HOME_BYTES: u64 = 1 << 20;
/// In a git folder: what says nothing of the history, or belongs to a git that is running.
const TRANSIENT_IN_GIT: &[&str] =
    &[".lock", ".pid", ".ipc", "FETCH_HEAD", "COMMIT_EDITMSG", "gc.log", "fsmonitor--daemon"];

/// What a walk takes in.
#[derive(Clone)]
pub struct Coverage {
    pub places: Places,
    pub secrets: Arc<Secrets>,
    pub tracked: Arc<Tracked>,
    /// Also what git could not give back: ignored files, small ignored folders, and git's own refs and index.
    pub beyond_git: bool,
}

#[derive(Debug)]
pub struct TooLarge;

impl std::fmt::Display for TooLarge {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "the project has over {MAX_ENTRIES} files; list some in .gitignore, or start in a smaller folder")
    }
}

/// Paths are relative to the root.
#[derive(Default)]
pub struct Scan {
    /// The entries that the caller did not know as they are.
    pub fresh: Vec<(OsString, Metadata)>,
    /// The entries that the walk did not go into: large ignored folders, git's objects, and what it cannot list.
    pub skipped: HashSet<OsString>,
    /// The entries that it took in although git ignores them or owns them, each with all that is in it.
    pub ignored: HashSet<OsString>,
}

struct Scanner {
    coverage: Coverage,
    /// Where the project is the home folder: the folder that space started in, which alone is taken whole.
    at_home: Option<PathBuf>,
    found: Mutex<Scan>,
}

/// Walks the project in parallel. `is_known` sees every entry that isn't skipped.
pub fn scan(coverage: &Coverage, is_known: impl Fn(&OsStr, &Metadata) -> bool + Sync) -> Result<Scan> {
    let (places, root) = (&coverage.places, &coverage.places.root);
    let at_home = places.cwd.strip_prefix(root).ok().filter(|_| places.holds_home()).map(Path::to_owned);
    let scanner = Arc::new(Scanner { coverage: coverage.clone(), at_home, found: Mutex::default() });
    let (judge, found, count) = (scanner.clone(), &scanner.found, AtomicUsize::new(0));
    let visit = |absolute: &Path, metadata: Option<Metadata>| {
        let path = absolute.strip_prefix(root).unwrap_or(absolute).as_os_str();
        match metadata {
            Some(metadata) if is_known(path, &metadata) => {}
            Some(metadata) => found.locked().fresh.push((path.into(), metadata)),
            None => _ = found.locked().skipped.insert(path.into()),
        }
    };
    walker(places, root, IgnoreFiles::Git, move |entry| judge.admits(entry)).build_parallel().run(|| {
        Box::new(|entry| {
            match entry {
                Ok(entry) if entry.depth() == 0 => {}
                Ok(entry) => visit(entry.path(), entry.metadata().ok()),
                Err(error) => visit(path_of(&error).unwrap_or(root), None),
            }
            if count.fetch_add(1, Ordering::Relaxed) < MAX_ENTRIES { WalkState::Continue } else { WalkState::Quit }
        })
    });
    ensure!(count.into_inner() <= MAX_ENTRIES, TooLarge);
    Ok(std::mem::take(&mut *found.locked()))
}

fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
}

impl Scanner {
    /// A folder is judged before anything in it.
    fn admits(&self, entry: &Candidate) -> bool {
        let (path, name) = (entry.relative, entry.relative.file_name().unwrap_or_default());
        let is_in_git = path.iter().rev().skip(1).any(|part| part == ".git");
        let is_transient = |end: &&str| name.as_encoded_bytes().ends_with(end.as_bytes());
        if entry.is_folder && CACHES.iter().any(|cache| name == *cache)
            || is_in_git && TRANSIENT_IN_GIT.iter().any(is_transient)
        {
            return false;
        }
        let is_admitted = if is_in_git { !entry.is_folder || !holds_objects(path) } else { self.admits_work(entry) };
        if !is_admitted {
            self.found.locked().skipped.insert(path.into());
        }
        is_admitted
    }

    /// For an entry of the work tree, which includes `.git` itself.
    fn admits_work(&self, entry: &Candidate) -> bool {
        let Coverage { tracked, beyond_git, secrets, .. } = &self.coverage;
        let (path, is_git) = (entry.relative, entry.relative.ends_with(".git"));
        let is_near =
            |start: &Path| start.starts_with(path) || path.starts_with(start) && start.iter().next().is_some();
        let is_elsewhere_at_home = self.at_home.as_deref().is_some_and(|start| !is_near(start));
        if !is_git && (!entry.is_ignored && !is_elsewhere_at_home || entry.is_in(tracked)) {
            return true;
        }
        if lies_in(&self.found.locked().ignored, path.as_os_str()) {
            return true;
        }
        let is_worth_keeping = || match is_elsewhere_at_home {
            true => !secrets.is_secret(path) && is_small(entry.absolute, SMALL_AT_HOME_BYTES),
            false => !entry.is_folder || is_small(entry.absolute, SMALL_FOLDER_BYTES),
        };
        let is_kept = *beyond_git && (is_git || is_worth_keeping());
        if is_kept && (is_git || entry.is_ignored) {
            self.found.locked().ignored.insert(path.into());
        }
        is_kept
    }
}

/// Whether the path is one of the `places`, or inside one.
pub fn lies_in(places: &HashSet<OsString>, path: &OsStr) -> bool {
    !places.is_empty() && Path::new(path).ancestors().any(|place| places.contains(place.as_os_str()))
}

/// Whether a folder in a git folder is one of those in which git or LFS keeps contents by their hash.
pub fn holds_objects(path: &Path) -> bool {
    let mut inside = path.iter().skip_while(|part| *part != ".git").peekable();
    path.ends_with("objects") && inside.peek().is_some() && !inside.any(|part| part == "refs")
}

fn is_small(top: &Path, max_bytes: u64) -> bool {
    if top.symlink_metadata().is_ok_and(|top| top.is_dir()) && is_generated(top) {
        return false;
    }
    let entries = Vec::from_iter(sample(top, SMALL_FOLDER_ENTRIES + 1));
    let files = entries.iter().flat_map(|path| path.symlink_metadata()).filter(|entry| !entry.is_dir());
    entries.len() <= SMALL_FOLDER_ENTRIES && files.map(|file| file.len()).sum::<u64>() <= max_bytes
}

/// Those of the `skipped` entries that are gone or show a change since then. Large folders are only sampled.
pub fn changed_since(root: &Path, skipped: &[&OsStr], since: u64) -> Vec<OsString> {
    let looks = (MAX_IGNORED_LOOKS / skipped.len().max(1)).max(1);
    let is_changed =
        |path: PathBuf| path.symlink_metadata().ok().is_none_or(|entry| platform::changed_at(&entry) >= since);
    let changed = skipped.iter().filter(|top| sample(&root.join(top), looks).any(is_changed));
    changed.map(|top| top.to_os_string()).collect()
}

/// `top` and what is nearest to it inside, breadth first, up to `limit` entries.
fn sample(top: &Path, limit: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let is_folder = top.symlink_metadata().is_ok_and(|top| top.is_dir());
    let (mut pending, mut room) = (VecDeque::from([(top.to_owned(), is_folder)]), limit - 1);
    std::iter::from_fn(move || {
        let (path, is_folder) = pending.pop_front()?;
        if is_folder && room > 0 {
            for entry in path.read_dir().into_iter().flatten().flatten().take(room) {
                pending.push_back((entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir())));
                room -= 1;
            }
        }
        Some(path)
    })
}
