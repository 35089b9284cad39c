//! Finds the few entries of a project that a guard cares about, ignored ones too, again and again.
//!
//! A folder is listed anew only once its time has changed, so a later search costs one `stat` a folder.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use super::Places;
use crate::sync::Locked;

const MAX_ENTRIES: usize = 2_000_000;
/// The coarsest clock of a file system. Within it, a second change could leave a folder's time as it was.
const CLOCK_TICK: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Survey(Mutex<HashMap<PathBuf, FolderSummary>>);

#[derive(Default)]
struct FolderSummary {
    modified: Option<SystemTime>,
    entries: usize,
    wanted: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Found {
    /// Relative to the root, or absolute in an added folder. The shallowest come first.
    /// A wanted folder stands for all that is in it.
    pub paths: Vec<PathBuf>,
    /// The project is too large, and its deepest folders were not searched.
    pub is_partial: bool,
}

impl Survey {
    /// `is_wanted` is told a path and whether it is a folder. It has to be the same each time.
    pub fn find(&self, places: &Places, is_wanted: impl Fn(&Path, bool) -> bool) -> Found {
        let (mut listings, mut found) = (self.0.locked(), Found::default());
        let (root, tops) = (&places.root, [PathBuf::new()].into_iter().chain(places.added.all()));
        let (mut pending, mut entries) = (VecDeque::from_iter(tops), 0);
        while let Some(folder) = pending.pop_front() {
            let modified = root.join(&folder).metadata().and_then(|folder| folder.modified()).ok();
            let listing = listings.entry(folder.clone()).or_default();
            if modified.is_none() || listing.modified != modified {
                *listing = list(root, &folder, &is_wanted);
                listing.modified = modified.filter(|time| time.elapsed().is_ok_and(|age| age > CLOCK_TICK));
            }
            found.paths.extend(listing.wanted.iter().cloned());
            pending.extend(listing.folders.iter().cloned());
            entries += listing.entries;
            if entries > MAX_ENTRIES {
                return Found { is_partial: true, ..found };
            }
        }
        found
    }
}

fn list(root: &Path, folder: &Path, is_wanted: impl Fn(&Path, bool) -> bool) -> FolderSummary {
    let mut listing = FolderSummary::default();
    for entry in root.join(folder).read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES + 1) {
        let (path, is_folder) = (folder.join(entry.file_name()), entry.file_type().is_ok_and(|kind| kind.is_dir()));
        listing.entries += 1;
        if is_wanted(&path, is_folder) {
            listing.wanted.push(path);
        } else if is_folder && path != root && entry.file_name() != ".git" && !is_generated(&entry.path()) {
            listing.folders.push(path);
        }
    }
    listing
}

/// Whether the folder holds installed packages or a cache, which a tool can make again.
pub fn is_generated(folder: &Path) -> bool {
    ["node_modules", "__pycache__"].iter().any(|name| folder.ends_with(name))
        || ["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|mark| folder.join(mark).exists())
}
