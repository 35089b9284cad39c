//! Notes where files are being written, so that what a kill leaves there can be cleared away.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::store::{RUNNING, Store};
use crate::store::create_private_dir;
use crate::workspace::node::{Edit, lies_behind_link};
use crate::workspace::{platform, replace};

/// The folders, each ended by a NUL.
const MARKER: &str = "write.folders";

/// Runs `write`, which makes `edits`. Only the holder of the store writes, so a marker that it finds is a killed one's.
pub fn marked<T>(store: &Store, edits: &[Edit], write: impl FnOnce() -> T) -> T {
    let folders: BTreeSet<&Path> = edits.iter().filter_map(|edit| edit.path.parent()).collect();
    let list: Vec<_> = folders.iter().flat_map(|folder| [folder.as_os_str().as_encoded_bytes(), b"\0"]).collect();
    // A full disk is no reason to refuse the write.
    let _ = create_private_dir(&store.folder.join(RUNNING)).map(|()| fs::write(marker(store), list.concat()));
    let outcome = write();
    let _ = fs::remove_file(marker(store));
    outcome
}

pub fn recover(root: &Path, store: &Store) {
    let Ok(list) = fs::read(marker(store)) else { return };
    for folder in list.split_inclusive(|byte| *byte == 0).filter_map(|folder| folder.strip_suffix(b"\0")) {
        let folder = platform::path_from(folder.to_vec());
        let is_inside = folder.components().all(|part| matches!(part, Component::Normal(_)));
        if is_inside && !lies_behind_link(root, &folder.join(MARKER)) {
            replace::sweep(&root.join(folder));
        }
    }
    let _ = fs::remove_file(marker(store));
}

fn marker(store: &Store) -> PathBuf {
    store.folder.join(RUNNING).join(MARKER)
}
