//! Finds what a command changed by comparing the project before and after it, even if space was killed meanwhile.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::snapshot::Snapshot;
use super::store::{LATEST_SNAPSHOT, RUNNING, Recorded, Store, Turn, now};
use super::undo::is_same;
use crate::store::{Places, create_private_dir, lock_within};
use crate::workspace::node::{Edit, Node};
use crate::workspace::platform;

/// How often a running command's marker is touched. After a kill, its time tells the command's work from the user's.
const HEARTBEAT: Duration = Duration::from_millis(25);
/// How long a killed space's command may take to end.
const ENDING: Duration = Duration::from_secs(5);

/// A command under way. Its marker in `running/` is locked for as long as this process lives.
pub struct Running {
    snapshot: Snapshot,
    marker: PathBuf,
    /// A locked file for the process that outlives a killed space to hold, and to touch once the command has ended.
    pub witness: Arc<File>,
    /// By the file system's clock, which lags the system's.
    began: u64,
    head: Option<git2::Oid>,
    _heartbeat: mpsc::Sender<()>,
}

pub struct Outcome {
    pub edits: Vec<Edit>,
    /// Ignored files and folders that changed.
    pub ignored: Vec<PathBuf>,
    pub head_moved: bool,
}

impl Running {
    pub fn start(places: &Places, store: &Store, turn: &Turn) -> Result<Self> {
        let latest = store.folder.join(LATEST_SNAPSHOT);
        let mut snapshot = Snapshot::load(&latest);
        snapshot.refresh(places, store)?;
        snapshot.save(&latest)?;

        create_private_dir(&store.folder.join(RUNNING))?;
        let marker = store.folder.join(RUNNING).join(format!("{}-{}.json", now(), std::process::id()));
        let mut file = File::create_new(&marker)?;
        file.lock()?;
        // A snapshot is only ever replaced whole, so a link keeps this one.
        let pinned = marker.with_extension("snapshot");
        fs::hard_link(&latest, &pinned).or_else(|_| fs::copy(&latest, &pinned).map(drop))?;
        let witness = File::create_new(marker.with_extension("witness"))?;
        witness.lock()?;
        file.write_all(&serde_json::to_vec(&Turn { at: now(), effects: Vec::new(), ..turn.clone() })?)?;
        let began = platform::changed_at(&file.metadata()?);
        let (heartbeat, stopped) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
        })?;
        Ok(Self { snapshot, marker, witness: witness.into(), began, head: head(&places.root), _heartbeat: heartbeat })
    }

    pub fn compare(&mut self, places: &Places, store: &Store) -> Result<Outcome> {
        let skipped = self.snapshot.skipped().clone();
        let edits = self.snapshot.refresh(places, store)?;
        self.snapshot.save(&store.folder.join(LATEST_SNAPSHOT))?;
        let ignored = self.snapshot.skipped_changes(&places.root, &skipped, self.began);
        Ok(Outcome {
            edits: less_recorded(edits, store, self.began),
            ignored: ignored.into_iter().map(PathBuf::from).collect(),
            head_moved: head(&places.root) != self.head,
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        remove_marker(&self.marker);
    }
}

/// Records the commands that a killed space left unfinished. Returns the files that changed after the kill.
pub fn recover(places: &Places, store: &Store) -> Result<Vec<PathBuf>> {
    let mut later = Vec::new();
    for marker in store.files(RUNNING, "json") {
        let Some(file) = File::open(&marker).ok().filter(|file| file.try_lock().is_ok()) else { continue };
        // On Windows only the handle that holds the lock can read.
        let started = serde_json::from_reader::<_, Turn>(std::io::BufReader::new(&file)).ok();
        if let Some((started, mut snapshot)) = started.zip(Snapshot::try_load(&marker.with_extension("snapshot"))) {
            let killed = platform::nanoseconds(file.metadata()?.modified()?.max(ending_of(&marker)) + 2 * HEARTBEAT);
            let is_later = |edit: &Edit| {
                let now = places.root.join(&edit.path).symlink_metadata();
                now.is_ok_and(|now| !now.is_dir() && platform::changed_at(&now) > killed)
            };
            let edits = less_recorded(snapshot.refresh(places, store)?, store, started.at);
            let (theirs, edits): (Vec<Edit>, Vec<Edit>) = edits.into_iter().partition(is_later);
            later.extend(theirs.into_iter().map(|edit| edit.path));
            if !edits.is_empty() {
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
    let ended = File::open(marker.with_extension("witness")).and_then(|witness| {
        let _ = lock_within(ENDING, || witness.try_lock());
        witness.metadata()?.modified()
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
        let is_new = !is_same(recorded, &edit.after);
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

fn head(root: &Path) -> Option<git2::Oid> {
    git2::Repository::open(root).ok()?.refname_to_id("HEAD").ok()
}
