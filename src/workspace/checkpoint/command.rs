//! Finds what a command changed by comparing the project before and after it, even if space was killed meanwhile.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::history;
use super::scan::{Coverage, holds_objects};
use super::snapshot::Snapshot;
use super::store::{LATEST_SNAPSHOT, RUNNING, Recorded, Store, Turn, now};
use crate::store::{create_private_dir, lock_within};
use crate::workspace::node::{Edit, MAX_LARGE_BYTES, Node, is_same};
use crate::workspace::platform;

/// How often a running command's marker is touched. After a kill, its time tells the command's work from the user's.
const HEARTBEAT: Duration = Duration::from_millis(25);
/// How long a killed space's command may take to end.
const ENDING: Duration = Duration::from_secs(5);
/// How many large files are held open during a command.
const MAX_HELD: usize = 100;

/// A command under way. Its marker in `running/` is locked for as long as this process lives.
pub struct RunningCommand {
    snapshot: Snapshot,
    marker: PathBuf,
    /// A locked file for the process that outlives a killed space to hold, and to touch once the command has ended.
    pub liveness_file: Arc<File>,
    /// By the file system's clock, which lags the system's.
    began: u64,
    /// Open, so that one can still be copied after the command has removed it. Each has its stamp and its state then.
    large: HashMap<PathBuf, (File, u64, Metadata)>,
    /// Of a linked work tree, whose git folder lies outside the project.
    refs_elsewhere: Option<Vec<(String, Option<git2::Oid>)>>,
    /// Why git's objects could not be kept.
    pub unmirrored: Option<anyhow::Error>,
    _heartbeat: mpsc::Sender<()>,
}

pub struct Comparison {
    pub edits: Vec<Edit>,
    /// Folders that changed, and that are too large to keep.
    pub skipped: Vec<PathBuf>,
    pub lost_objects: bool,
    /// The refs of a git folder outside the project that changed or went, each with what it was.
    pub moved_refs: Vec<String>,
}

impl RunningCommand {
    pub fn start(coverage: &Coverage, store: &Store, turn: &Turn) -> Result<Self> {
        let latest = store.folder.join(LATEST_SNAPSHOT);
        let mut snapshot = Snapshot::load(&latest);
        snapshot.refresh(coverage, store)?;
        snapshot.save(&latest)?;
        let (root, skipped) = (&coverage.places.root, snapshot.skipped().iter().map(Path::new));
        let unmirrored = history::mirror(root, store, skipped.filter(|path| holds_objects(path))).err();
        let hold = |(path, stamp): (&Path, u64)| {
            // Opening a pipe would wait for ever.
            let metadata = root.join(path).symlink_metadata().ok().filter(Metadata::is_file)?;
            Some((path.to_owned(), (File::open(root.join(path)).ok()?, stamp, metadata)))
        };
        let large = snapshot.unkept().filter_map(hold).take(MAX_HELD).collect();

        create_private_dir(&store.folder.join(RUNNING))?;
        let marker = store.folder.join(RUNNING).join(format!("{}-{}.json", now(), std::process::id()));
        let mut file = File::create_new(&marker)?;
        file.lock()?;
        // A snapshot is only ever replaced whole, so a link keeps this one.
        let pinned = marker.with_extension("snapshot");
        fs::hard_link(&latest, &pinned).or_else(|_| fs::copy(&latest, &pinned).map(drop))?;
        let liveness_file = File::create_new(marker.with_extension("witness"))?;
        liveness_file.lock()?;
        file.write_all(&serde_json::to_vec(&Turn { at: now(), effects: Vec::new(), ..turn.clone() })?)?;
        let began = platform::changed_at(&file.metadata()?);
        let (heartbeat, stopped) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
        })?;
        let (liveness_file, refs_elsewhere) = (liveness_file.into(), refs_elsewhere(root));
        Ok(Self { snapshot, marker, liveness_file, began, large, refs_elsewhere, unmirrored, _heartbeat: heartbeat })
    }

    /// What changed since the start, or since the last comparison.
    pub fn compare(&mut self, coverage: &Coverage, store: &Store, turn: &str) -> Result<Comparison> {
        let (root, skipped) = (&coverage.places.root, self.snapshot.skipped().clone());
        let edits = self.snapshot.refresh(coverage, store)?;
        self.snapshot.save(&store.folder.join(LATEST_SNAPSHOT))?;
        let skipped = self.snapshot.skipped_changes(root, &skipped, self.began);
        let edits = history::worth_recording(less_recorded(edits, store, self.began), root, store);
        let mut room = MAX_LARGE_BYTES;
        for edit in edits.iter().filter(|edit| !matches!(edit.after, Some(Node::Unkept { .. }))) {
            let Some((file, stamp, was)) = self.large.remove(&edit.path) else { continue };
            if file.metadata().is_ok_and(|now| (now.len(), now.modified().ok()) == (was.len(), was.modified().ok())) {
                // A file that doesn't fit on the disk is named as beyond undo.
                let _ = store.keep_large(stamp, &file, &mut room);
            }
        }
        let before = std::mem::replace(&mut self.refs_elsewhere, refs_elsewhere(root)).unwrap_or_default();
        let moved = before.iter().filter(|old| !self.refs_elsewhere.iter().flatten().any(|new| new == *old));
        Ok(Comparison {
            moved_refs: moved.filter_map(|(name, id)| Some(format!("{name} was {:.10}", (*id)?.to_string()))).collect(),
            lost_objects: history::set_aside_lost(root, store, turn)?,
            skipped: skipped.into_iter().map(PathBuf::from).collect(),
            edits,
        })
    }

    pub fn is_ignored(&self, path: &Path) -> bool {
        self.snapshot.is_ignored(path)
    }
}

impl Drop for RunningCommand {
    fn drop(&mut self) {
        remove_marker(&self.marker);
    }
}

/// Records the commands that a killed space left unfinished. Returns the files that changed after the kill.
pub fn recover(coverage: impl Fn() -> Coverage, store: &Store) -> Result<Vec<PathBuf>> {
    let mut later = Vec::new();
    for marker in store.files(RUNNING, "json") {
        let Some(file) = File::open(&marker).ok().filter(|file| file.try_lock().is_ok()) else { continue };
        // On Windows only the handle that holds the lock can read.
        let started = serde_json::from_reader::<_, Turn>(std::io::BufReader::new(&file)).ok();
        if let Some((started, mut snapshot)) = started.zip(Snapshot::try_load(&marker.with_extension("snapshot"))) {
            let coverage = coverage();
            let places = &coverage.places;
            let killed = platform::nanoseconds(file.metadata()?.modified()?.max(ending_of(&marker)) + 2 * HEARTBEAT);
            let is_later = |edit: &Edit| {
                let now = places.root.join(&edit.path).symlink_metadata();
                now.is_ok_and(|now| !now.is_dir() && platform::changed_at(&now) > killed)
            };
            let edits = less_recorded(snapshot.refresh(&coverage, store)?, store, started.at);
            let edits = history::worth_recording(edits, &places.root, store);
            let (theirs, mut edits): (Vec<Edit>, Vec<Edit>) = edits.into_iter().partition(is_later);
            // git's files go back together or not at all.
            let has_gone_on = theirs.iter().any(|edit| history::is_history(&edit.path));
            edits.retain(|edit| !has_gone_on || !history::is_history(&edit.path));
            later.extend(theirs.into_iter().map(|edit| edit.path).filter(|path| !history::is_history(path)));
            if history::set_aside_lost(&places.root, store, &started.id)? || !edits.is_empty() {
                let at = started.at;
                let mut turn = store.turn(&started.id).unwrap_or(started);
                turn.effects.push(Recorded { at, reverts: false, edits });
                store.save(&Turn { at, ..turn })?;
            }
        }
        remove_marker(&marker);
    }
    Ok(later)
}

/// Waits for a killed space's command to end, and gives the time at which it did.
fn ending_of(marker: &Path) -> SystemTime {
    let ended = File::open(marker.with_extension("witness")).and_then(|liveness_file| {
        let _ = lock_within(ENDING, || liveness_file.try_lock());
        liveness_file.metadata()?.modified()
    });
    ended.unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Takes out what this or another copy of space recorded while the command ran.
fn less_recorded(mut edits: Vec<Edit>, store: &Store, since: u64) -> Vec<Edit> {
    if edits.is_empty() {
        return edits;
    }
    let (turns, _) = store.turns(since);
    let standing = turns.iter().filter(|turn| !turn.undone).flat_map(|turn| &turn.effects);
    let mut effects: Vec<&Recorded> = standing.filter(|effect| effect.at >= since).collect();
    effects.sort_by_key(|effect| effect.at);
    let recorded: HashMap<&Path, &Option<Node>> =
        effects.iter().flat_map(|effect| &effect.edits).map(|edit| (&*edit.path, &edit.after)).collect();
    edits.retain_mut(|edit| {
        let Some(&recorded) = recorded.get(&*edit.path) else { return true };
        let modes = [recorded, &edit.after].map(|node| node.as_ref().and_then(Node::mode));
        let is_new = !is_same(recorded, &edit.after) || matches!(modes, [Some(old), Some(new)] if old != new);
        // The file system's clock lags, so the record may be from just before the command, and already known.
        let was_known = is_same(recorded, &edit.before);
        if !was_known {
            edit.before = recorded.clone();
        }
        is_new || was_known
    });
    edits
}

/// The marker is made first and removed last, so that a kill never leaves the others without it.
fn remove_marker(marker: &Path) {
    for extension in ["snapshot", "witness", "json"] {
        let _ = fs::remove_file(marker.with_extension(extension));
    }
}

fn refs_elsewhere(root: &Path) -> Option<Vec<(String, Option<git2::Oid>)>> {
    let repository = root.join(".git").is_file().then(|| git2::Repository::open(root).ok())??;
    let own = repository.references().ok()?.flatten().filter(|it| !it.is_remote());
    Some(own.map(|it| (String::from_utf8_lossy(it.shorthand_bytes()).into_owned(), it.target())).collect())
}
