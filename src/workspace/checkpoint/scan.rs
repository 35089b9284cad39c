//! A parallel walk for checkpoints. Unlike a search's, it also says where it stopped because of `.gitignore`.

use std::ffi::{OsStr, OsString};
use std::fs::{DirEntry, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::workspace::platform;

/// A project with more files and folders gets no checkpoints for commands.
pub const MAX_ENTRIES: usize = 500_000;
/// How many entries of ignored folders, in all, are looked at for a sign of change.
const MAX_IGNORED_LOOKS: usize = 20_000;
const MAX_THREADS: usize = 8;
/// Tools remake these at will, so they are neither kept nor mentioned.
const CACHES: &[&str] = &["__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"];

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
    /// The entries that the walk did not go into: ignored ones, `.git`, and folders that it cannot list.
    pub skipped: Vec<OsString>,
    folders: Vec<(OsString, Arc<Rules>)>,
}

/// A folder's ignore rules, and those from above it.
struct Rules {
    own: Gitignore,
    outer: Option<Arc<Rules>>,
}

impl Rules {
    fn add(outer: Option<Arc<Self>>, folder: &Path, file: &Path) -> Arc<Self> {
        let mut builder = GitignoreBuilder::new(folder);
        builder.add(file);
        Arc::new(Self { own: builder.build().unwrap_or_else(|_| Gitignore::empty()), outer })
    }

    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        match self.own.matched(path, is_folder) {
            Match::None => self.outer.as_ref().is_some_and(|outer| outer.ignores(path, is_folder)),
            found => found.is_ignore(),
        }
    }
}

/// Walks `root`, a level at a time, leaving out the folder `own`. `is_known` sees every entry that isn't skipped.
pub fn scan(root: &Path, own: Option<&Path>, is_known: impl Fn(&OsStr, &Metadata) -> bool + Sync) -> Result<Scan> {
    let global = Arc::new(Rules { own: GitignoreBuilder::new("").build_global().0, outer: None });
    let rules = Rules::add(Some(global), Path::new(""), &root.join(".git/info/exclude"));
    let mut all = Scan { folders: vec![(OsString::new(), rules)], ..Scan::default() };
    let count = AtomicUsize::new(0);
    while !all.folders.is_empty() {
        let level = std::mem::take(&mut all.folders);
        let parts = in_parallel(&level, |(folder, rules), found: &mut Scan| {
            let room = (MAX_ENTRIES + 1).saturating_sub(count.load(Ordering::Relaxed));
            let listed = root.join(folder).read_dir().and_then(|list| list.take(room).collect::<Result<Vec<_>, _>>());
            let Ok(entries) = listed else { return found.skipped.push(folder.clone()) };
            count.fetch_add(entries.len(), Ordering::Relaxed);
            found.visit(root, Path::new(folder), rules, &entries, own, &is_known);
        });
        ensure!(count.load(Ordering::Relaxed) <= MAX_ENTRIES, TooLarge);
        for mut part in parts {
            all.fresh.append(&mut part.fresh);
            all.skipped.append(&mut part.skipped);
            all.folders.append(&mut part.folders);
        }
    }
    Ok(all)
}

impl Scan {
    fn visit(
        &mut self,
        root: &Path,
        folder: &Path,
        outer: &Arc<Rules>,
        entries: &[DirEntry],
        own: Option<&Path>,
        is_known: impl Fn(&OsStr, &Metadata) -> bool,
    ) {
        let names: Vec<OsString> = entries.iter().map(DirEntry::file_name).collect();
        let ignore_file = names.iter().find(|name| *name == ".gitignore").map(|name| root.join(folder).join(name));
        let rules = match ignore_file.filter(|file| file.is_file()) {
            Some(file) => Rules::add(Some(outer.clone()), folder, &file),
            None => outer.clone(),
        };
        let mut path = PathBuf::new();
        for (entry, name) in entries.iter().zip(&names) {
            path.clear();
            path.extend([folder.as_os_str(), name]);
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder && (own == Some(&path) || CACHES.iter().any(|cache| name == cache)) {
                continue;
            }
            let covered = (name != ".git" && !rules.ignores(&path, is_folder)).then(|| entry.metadata().ok());
            let Some(metadata) = covered.flatten() else {
                self.skipped.push(path.clone().into());
                continue;
            };
            if is_folder {
                self.folders.push((path.clone().into(), rules.clone()));
            }
            if !is_known(path.as_os_str(), &metadata) {
                self.fresh.push((path.clone().into(), metadata));
            }
        }
    }
}

/// Those of the `skipped` entries that are gone or show a change since then. Large folders are only sampled.
pub fn changed_since(root: &Path, skipped: &[&OsStr], since: u64) -> Vec<OsString> {
    let looks = (MAX_IGNORED_LOOKS / skipped.len().max(1)).max(1);
    let parts = in_parallel(skipped, |top, changed: &mut Vec<OsString>| {
        let mut seen = vec![root.join(top)];
        let mut next = 0;
        while let Some(path) = seen.get(next) {
            let metadata = path.symlink_metadata().ok();
            // Git writes in its own folder even to show a status.
            if metadata.is_some() && path.ends_with(".git") {
                return;
            }
            if metadata.as_ref().is_none_or(|metadata| platform::changed_at(metadata) >= since) {
                return changed.push(top.to_os_string());
            }
            if let Some(Ok(inside)) =
                metadata.filter(|found| found.is_dir() && seen.len() < looks).map(|_| path.read_dir())
            {
                seen.extend(inside.flatten().take(looks - seen.len()).map(|entry| entry.path()));
            }
            next += 1;
        }
    });
    parts.concat()
}

/// Shares `items` among a few threads, each of which gathers its results in an `R` of its own.
pub fn in_parallel<T: Sync, R: Default + Send>(items: &[T], work: impl Fn(&T, &mut R) + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let mut gathered = R::default();
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            work(item, &mut gathered);
        }
        gathered
    };
    if items.len() < 2 {
        return vec![worker()];
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(items.len());
    std::thread::scope(|scope| {
        let spawned = (1..threads).filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, worker).ok());
        let others: Vec<_> = spawned.collect();
        let own = worker();
        let joined =
            others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.chain([own]).collect()
    })
}
