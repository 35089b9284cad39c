//! The files that git tracks. They are the project's even where an ignore rule matches them.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::platform;
use crate::sync::Locked;

/// Relative to the root, and sorted by their bytes as in git's index.
#[derive(Default)]
pub struct Tracked(Vec<Vec<u8>>);

impl Tracked {
    pub fn has(&self, file: &Path) -> bool {
        self.0.binary_search(&as_in_git(file)).is_ok()
    }

    pub fn has_any_in(&self, folder: &Path) -> bool {
        let start = [as_in_git(folder), b"/".to_vec()].concat();
        self.0.get(self.0.partition_point(|path| *path < start)).is_some_and(|path| path.starts_with(&start))
    }
}

fn as_in_git(path: &Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    bytes.map(|&byte| if cfg!(windows) && byte == b'\\' { b'/' } else { byte }).collect()
}

/// Reads the index again only once it has changed.
#[derive(Default)]
pub struct Cache(Mutex<(u64, Arc<Tracked>)>);

impl Cache {
    pub fn get(&self, root: &Path) -> Arc<Tracked> {
        let folder = match root.join(".git") {
            link if link.is_file() => git2::Repository::open(root).map_or(link, |it| it.path().to_owned()),
            folder => folder,
        };
        let Ok(stamp) = folder.join("index").metadata().map(|file| platform::stamp(&file)) else {
            return Arc::default();
        };
        let mut cached = self.0.locked();
        if cached.0 != stamp {
            let index = git2::Index::open(&folder.join("index"));
            let mut paths = Vec::from_iter(index.iter().flat_map(|index| index.iter()).map(|entry| entry.path));
            paths.sort();
            paths.dedup();
            *cached = (stamp, Arc::new(Tracked(paths)));
        }
        cached.1.clone()
    }
}
