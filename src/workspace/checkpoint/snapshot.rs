//! The project's files as last seen. Only a file whose size, times or identity differ is read again.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::Result;

use super::scan::{Coverage, changed_since, holds_objects, lies_in, scan};
use super::store::{Store, now};
use crate::store::write_private;
use crate::workspace::node::{Edit, Hash, MAX_TEXT_BYTES, Node, is_absent};
use crate::workspace::platform;

/// The most bytes of the project that are kept. The smallest files come first.
const MAX_SNAPSHOT_BYTES: u64 = 1 << 30;
const MAX_THREADS: usize = 8;
const SECOND: u64 = 1_000_000_000;
const HEADER: &[u8] = b"space snapshot 1\n";

#[derive(Default)]
pub struct Snapshot {
    entries: HashMap<OsString, Entry>,
    /// Where the walk stopped. What lies there is unknown, which is not the same as absent.
    skipped: HashSet<OsString>,
    /// What the walks of this process took in although git ignores it or owns it.
    ignored: HashSet<OsString>,
    /// Whether it differs from the file that it was loaded from.
    unsaved: bool,
}

struct Entry {
    node: Node,
    stamp: u64,
    size: u64,
    /// The stamp was old enough that any later write has to change it.
    settled: bool,
    visited: AtomicBool,
}

impl Snapshot {
    /// Brings the snapshot up to date, stores the new contents, and returns what differed.
    pub fn refresh(&mut self, coverage: &Coverage, store: &Store) -> Result<Vec<Edit>> {
        let (root, began) = (&coverage.places.root, now());
        let mut found = scan(coverage, |path, metadata| {
            self.entries.get(path).is_some_and(|entry| {
                entry.visited.store(true, Ordering::Relaxed);
                entry.settled && entry.stamp == stamp(metadata)
            })
        })?;
        let skipped = found.skipped;
        self.ignored.extend(found.ignored);
        let unvisited = |_: &OsString, entry: &mut Entry| !std::mem::take(entry.visited.get_mut());
        let mut gone: HashMap<OsString, Entry> = self.entries.extract_if(unvisited).collect();
        let is_out_of_reach =
            |path: &OsString| root.join(path).symlink_metadata().is_err_and(|error| !is_absent(&error));
        gone.retain(|path, _| !is_out_of_reach(path));
        // A file that `.gitignore` has only now come to name is compared one last time.
        let hidden = gone.keys().filter(|path| lies_in(&skipped, path));
        found.fresh.extend(hidden.filter_map(|path| Some((path.clone(), root.join(path).symlink_metadata().ok()?))));

        self.unsaved |= !found.fresh.is_empty() || !gone.is_empty() || skipped != self.skipped;
        let mut edits = Vec::new();
        for (path, entry) in self.read(root, store, found.fresh, began)? {
            let old = self.entries.remove(&path).or_else(|| gone.remove(&path));
            let differs = match &old {
                // Falling in or out of the size limit is no change to the file.
                Some(old) if old.stamp == entry.stamp && (old.node.hash().is_none() || entry.node.hash().is_none()) => {
                    false
                }
                Some(old) => old.node != entry.node,
                None => !lies_in(&self.skipped, &path),
            };
            if differs {
                edits.push(Edit {
                    path: path.clone().into(),
                    before: old.map(|old| old.node),
                    after: Some(entry.node.clone()),
                });
            }
            self.entries.insert(path, entry);
        }
        if skipped != self.skipped {
            self.entries.retain(|path, _| !lies_in(&skipped, path));
        }
        edits.extend(gone.into_iter().map(|(path, old)| Edit {
            path: path.into(),
            before: Some(old.node),
            after: None,
        }));
        edits.sort_by(|a, b| a.path.cmp(&b.path));
        self.skipped = skipped;
        store.flush()?;
        Ok(edits)
    }

    fn read(
        &self,
        root: &Path,
        store: &Store,
        mut fresh: Vec<(OsString, Metadata)>,
        began: u64,
    ) -> Result<Vec<(OsString, Entry)>> {
        let kept_size = |path: &OsString| self.entries.get(path).map_or(0, |entry| entry.size);
        let mut used: u64 = self.entries.values().map(|entry| entry.size).sum();
        used -= fresh.iter().map(|(path, _)| kept_size(path)).sum::<u64>();
        fresh.sort_by_key(|(_, metadata)| metadata.len());
        let mut fits = |metadata: &Metadata| {
            used += if metadata.is_file() && metadata.len() <= MAX_TEXT_BYTES { metadata.len() } else { 0 };
            used <= MAX_SNAPSHOT_BYTES || !metadata.is_file()
        };
        let jobs: Vec<_> = fresh.iter().map(|(path, metadata)| (path, metadata, fits(metadata))).collect();
        let parts = in_parallel(&jobs, |&(path, metadata, fits), read: &mut Vec<Result<_>>| {
            let stamp = stamp(metadata);
            let (node, bytes) =
                if fits { Node::read(&root.join(path), metadata) } else { (Node::Unkept { stamp }, None) };
            let is_new = |hash: &Hash| self.entries.get(path).is_none_or(|old| old.node.hash() != Some(*hash));
            let stored =
                node.hash().filter(is_new).zip(bytes.as_ref()).map_or(Ok(()), |(hash, bytes)| store.put(hash, bytes));
            let size = bytes.map_or(0, |bytes| bytes.len() as u64);
            let entry = Entry { node, stamp, size, settled: is_settled(metadata, began), visited: false.into() };
            read.push(stored.map(|()| (path.clone(), entry)));
        });
        parts.into_iter().flatten().collect()
    }

    /// The skipped entries that seem to have changed since then, given those that were skipped before.
    pub fn skipped_changes(&self, root: &Path, before: &HashSet<OsString>, since: u64) -> Vec<OsString> {
        let all = self.skipped.union(before).filter(|path| !holds_objects(path.as_ref()));
        let all: Vec<&OsStr> = all.map(OsString::as_os_str).collect();
        let mut changed = changed_since(root, &all, since);
        changed.sort();
        changed
    }

    pub fn skipped(&self) -> &HashSet<OsString> {
        &self.skipped
    }

    pub fn is_ignored(&self, path: &Path) -> bool {
        lies_in(&self.ignored, path.as_os_str())
    }

    /// The files whose contents aren't kept, each with its stamp.
    pub fn unkept(&self) -> impl Iterator<Item = (&Path, u64)> {
        let unkept = self.entries.iter().filter(|(_, entry)| matches!(entry.node, Node::Unkept { .. }));
        unkept.map(|(path, entry)| (path.as_ref(), entry.stamp))
    }

    pub fn hashes(self) -> impl Iterator<Item = Hash> {
        self.entries.into_values().filter_map(|entry| entry.node.hash())
    }

    /// Each record is a kind, a path, and but for a skipped entry, four numbers and a hash or a link's target.
    pub fn save(&mut self, path: &Path) -> Result<()> {
        if !self.unsaved && path.exists() {
            return Ok(());
        }
        let mut out = HEADER.to_vec();
        let text = |out: &mut Vec<u8>, text: &OsStr| {
            out.extend((text.len() as u32).to_le_bytes());
            out.extend(text.as_encoded_bytes());
        };
        for path in &self.skipped {
            out.push(b's');
            text(&mut out, path);
        }
        for (path, entry) in &self.entries {
            out.push(match entry.node {
                Node::File { .. } => b'f',
                Node::Folder { .. } => b'd',
                Node::Link { .. } => b'l',
                Node::Unkept { .. } => b'u',
            });
            text(&mut out, path);
            out.extend(entry.stamp.to_le_bytes());
            out.extend((entry.size as u32).to_le_bytes());
            out.extend(entry.node.mode().unwrap_or(u32::MAX).to_le_bytes());
            out.push(entry.settled.into());
            match &entry.node {
                Node::File { hash, .. } => out.extend(hash.0),
                Node::Link { target } => text(&mut out, target.as_os_str()),
                Node::Folder { .. } | Node::Unkept { .. } => {}
            }
        }
        out.push(b'.');
        write_private(path, &out)?;
        self.unsaved = false;
        Ok(())
    }

    /// A missing or damaged file gives an empty snapshot, which the next refresh fills again.
    pub fn load(path: &Path) -> Self {
        Self::try_load(path).unwrap_or(Self { unsaved: true, ..Self::default() })
    }

    pub fn try_load(path: &Path) -> Option<Self> {
        let bytes = std::fs::read(path).ok()?;
        let mut input = Input(bytes.strip_prefix(HEADER)?);
        let mut snapshot = Self { entries: HashMap::with_capacity(bytes.len() / 80), ..Self::default() };
        loop {
            let [kind] = input.take()?;
            if kind == b'.' {
                return Some(snapshot);
            }
            let path = input.text()?;
            if kind == b's' {
                snapshot.skipped.insert(path);
                continue;
            }
            let stamp = u64::from_le_bytes(input.take()?);
            let size = u32::from_le_bytes(input.take()?).into();
            let mode = Some(u32::from_le_bytes(input.take()?)).filter(|mode| *mode != u32::MAX);
            let settled = input.take()? == [1];
            let node = match kind {
                b'f' => Node::File { hash: Hash(input.take()?), mode },
                b'd' => Node::Folder { mode },
                b'l' => Node::Link { target: input.text()?.into() },
                b'u' => Node::Unkept { stamp },
                _ => return None,
            };
            snapshot.entries.insert(path, Entry { node, stamp, size, settled, visited: false.into() });
        }
    }
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn text(&mut self) -> Option<OsString> {
        let length = u32::from_le_bytes(self.take()?) as usize;
        Some(platform::path_from(self.0.split_off(..length)?.to_vec()).into())
    }
}

/// A folder's times change with its entries, which are compared on their own.
fn stamp(metadata: &Metadata) -> u64 {
    if metadata.is_dir() { platform::mode(metadata).unwrap_or(0).into() } else { platform::stamp(metadata) }
}

/// A second write within one tick of the file system's clock leaves the stamp as it was.
pub fn is_settled(metadata: &Metadata, began: u64) -> bool {
    let changed = platform::changed_at(metadata);
    let tick = if changed.is_multiple_of(SECOND) { 2 * SECOND } else { SECOND / 20 };
    metadata.is_dir() || changed.saturating_add(tick) < began
}

/// Shares `items` among a few threads, each of which gathers its results in an `R` of its own.
fn in_parallel<T: Sync, R: Default + Send>(items: &[T], work: impl Fn(&T, &mut R) + Sync) -> Vec<R> {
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
