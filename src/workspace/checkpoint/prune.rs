//! Keeps one project's checkpoints within their limits, by removing the oldest turns.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::objects::stored_bytes;
use super::snapshot::Snapshot;
use super::store::{LARGE, LOST_OBJECTS, RUNNING, Store, Turn};
use crate::workspace::node::{Edit, Hash, Node};
use crate::workspace::walk::all_files;

/// Past either limit, the oldest turns go until three quarters of it are left.
const MAX_TURNS: usize = 200;
const MAX_STORE_BYTES: u64 = 2 << 30;

pub fn prune(store: &Store) -> Result<()> {
    // Files that a kill left half written.
    let all = [".", "turns"].into_iter().flat_map(|folder| store.folder.join(folder).read_dir()).flatten().flatten();
    for file in all.filter(|file| file.file_name().to_string_lossy().starts_with(".tmp")) {
        fs::remove_file(file.path())?;
    }
    let stored = stored_bytes(&store.folder) + size_of([LARGE, LOST_OBJECTS].map(|name| store.folder.join(name)));
    if store.files("turns", "json").len() <= MAX_TURNS && stored <= MAX_STORE_BYTES {
        return Ok(());
    }
    let snapshots = [store.files(".", "snapshot"), store.files(RUNNING, "snapshot")].concat();
    let mut wanted: HashSet<Hash> = snapshots.iter().flat_map(|path| Snapshot::load(path).hashes()).collect();
    let (turns, damaged) = store.turns(0);
    damaged.iter().try_for_each(fs::remove_file)?;
    store.with_objects(|objects| {
        let mut size: u64 = wanted.iter().filter_map(|hash| objects.size_of(*hash)).sum();
        for (age, turn) in turns.iter().enumerate() {
            let hashes = turn.edits().flat_map(Edit::nodes).filter_map(Node::hash);
            let own: HashSet<Hash> = hashes.filter(|hash| !wanted.contains(hash)).collect();
            size += own.iter().filter_map(|hash| objects.size_of(*hash)).sum::<u64>() + size_of(extras(store, turn));
            if age == 0 || (age < MAX_TURNS / 4 * 3 && size <= MAX_STORE_BYTES / 4 * 3) {
                wanted.extend(own);
            } else {
                fs::remove_file(store.turn_path(&turn.id))?;
                for extra in extras(store, turn) {
                    let _ = fs::remove_file(&extra).or_else(|_| fs::remove_dir_all(&extra));
                }
            }
        }
        // Copying all that stays is worth it only once as much can go.
        let kept: u64 = wanted.iter().filter_map(|hash| objects.size_of(*hash)).sum();
        if stored > MAX_STORE_BYTES || stored / 2 >= kept { objects.retain(&wanted) } else { Ok(()) }
    })
}

/// What a turn keeps beside its contents.
fn extras(store: &Store, turn: &Turn) -> Vec<PathBuf> {
    let stamp = |edit: &Edit| if let Some(Node::Unkept { stamp }) = edit.before { Some(stamp) } else { None };
    turn.edits().filter_map(stamp).map(|stamp| store.large(stamp)).chain([store.lost_objects(&turn.id)]).collect()
}

/// Of these files, and of the files in these folders.
fn size_of(paths: impl IntoIterator<Item = PathBuf>) -> u64 {
    let files = paths.into_iter().flat_map(|path| all_files(&path));
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}
