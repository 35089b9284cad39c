//! One project's checkpoints on disk: the lock, the turns and their contents. `CONTRIBUTING.md` has the layout.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::objects::Objects;
use crate::store::{Places, create_private_dir, lock_within, write_private};
use crate::sync::Locked;
use crate::workspace::node::{Edit, Hash, Node, raw_path};
use crate::workspace::platform;
use crate::workspace::replace::put_file;

const VERSION: u32 = 1;
const FOLDER: &str = "checkpoints";
/// The folder that holds a marker for each command or write under way.
pub const RUNNING: &str = "running";
pub const LATEST_SNAPSHOT: &str = "latest.snapshot";
/// How long another copy of space may keep the store to itself.
const LOCK_WAIT: Duration = Duration::from_secs(60);
pub const LARGE: &str = "large";
pub const LOST_OBJECTS: &str = "lost-objects";
/// The checkpoints of a project that space hasn't worked on for this long are removed.
const MAX_IDLE: Duration = Duration::from_secs(90 * 24 * 3600);

/// Only `version` is sure to be there in a later format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Format {
    version: u32,
    #[serde(with = "raw_path")]
    root: PathBuf,
    /// Stays the same when the root is moved.
    identity: u64,
}

/// The changes that one prompt led to. Times are nanoseconds since 1970.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub id: String,
    pub label: String,
    /// The start of its prompt.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// When it last changed files, undo and redo included. Undo and redo each take the latest.
    pub at: u64,
    pub undone: bool,
    pub effects: Vec<Recorded>,
}

/// What one write or one command did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recorded {
    pub at: u64,
    /// These edits took back the previous edit of their files.
    pub reverts: bool,
    pub edits: Vec<Edit>,
}

impl Turn {
    pub fn new(label: &str) -> Self {
        let at = now();
        Self {
            id: format!("{at}-{}", std::process::id()),
            label: label.to_owned(),
            title: String::new(),
            at,
            undone: false,
            effects: Vec::new(),
        }
    }

    pub fn edits(&self) -> impl DoubleEndedIterator<Item = &Edit> {
        self.effects.iter().flat_map(|effect| &effect.edits)
    }
}

pub fn now() -> u64 {
    platform::nanoseconds(SystemTime::now())
}

/// Holds the project's lock for as long as it lives.
pub struct Store {
    pub folder: PathBuf,
    /// Opened on first use: a checkpoint that finds nothing new never reads the index.
    objects: Mutex<Option<Objects>>,
    _lock: File,
}

impl Store {
    pub fn open(places: &Places) -> Result<Self> {
        let folder = places.project_data().join(FOLDER);
        let ours = Format { version: VERSION, root: places.root.clone(), identity: identity(&places.root)? };
        if !folder.exists() {
            create_private_dir(&places.project_data())?;
            adopt_or_sweep(&folder, &ours);
        }
        create_private_dir(&folder.join("turns"))?;
        let lock = lock(&folder.join("lock"))?;
        let found = read_format(&folder);
        let version = found.as_ref().map_or(VERSION, |format| format.version);
        ensure!(
            version == VERSION,
            "{} was written by a newer space; update space, or delete that folder",
            folder.display()
        );
        if found.is_none_or(|found| (found.root, found.identity) != (ours.root.clone(), ours.identity)) {
            write_private(&folder.join("format.json"), &serde_json::to_vec(&ours)?)?;
        }
        Ok(Self { folder, objects: Mutex::default(), _lock: lock })
    }

    /// Whether a command or a write is under way, or was when space was killed. It takes no lock.
    pub fn has_markers(places: &Places) -> bool {
        places.project_data().join(FOLDER).join(RUNNING).read_dir().is_ok_and(|mut markers| markers.next().is_some())
    }

    pub fn with_objects<T>(&self, work: impl FnOnce(&mut Objects) -> Result<T>) -> Result<T> {
        let mut objects = self.objects.locked();
        match &mut *objects {
            Some(objects) => work(objects),
            empty => work(empty.insert(Objects::open(&self.folder)?)),
        }
    }

    pub fn get(&self, hash: Hash) -> Option<Vec<u8>> {
        let get = |objects: &mut Objects| {
            let bytes = objects.get(hash);
            // Forget a damaged copy, and that it was ever stored, so that the next checkpoint stores it afresh.
            if bytes.is_none() && objects.forget(hash)? {
                fs::remove_file(self.folder.join(LATEST_SNAPSHOT))?;
            }
            Ok(bytes)
        };
        self.with_objects(get).ok()?
    }

    /// The bytes of `node`, which is what `path` was when the turn began.
    pub fn original(&self, path: &Path, node: &Node) -> Result<Vec<u8>> {
        node.hash().and_then(|hash| self.get(hash)).with_context(|| {
            format!(
                "what {} held before this turn was not kept: it was over 32 MB, or not a plain file",
                path.display()
            )
        })
    }

    /// Lasts once [`Self::flush`] has run.
    pub fn put(&self, hash: Hash, bytes: &[u8]) -> Result<()> {
        self.with_objects(|objects| {
            objects.put(hash, bytes).with_context(|| format!("cannot write in {}", self.folder.display()))
        })
    }

    pub fn flush(&self) -> Result<()> {
        let mut objects = self.objects.locked();
        Ok(objects.as_mut().map_or(Ok(()), Objects::flush)?)
    }

    /// Where a large file that was removed is kept, by the stamp that it had.
    pub fn large(&self, stamp: u64) -> PathBuf {
        self.folder.join(LARGE).join(format!("{stamp:016x}"))
    }

    /// Does nothing where the file doesn't fit into `room`.
    pub fn keep_large(&self, stamp: u64, file: &File, room: &mut u64) -> Result<()> {
        let metadata = file.metadata()?;
        let Some(left) = room.checked_sub(metadata.len()).filter(|_| metadata.is_file()) else { return Ok(()) };
        *room = left;
        create_private_dir(&self.folder.join(LARGE))?;
        Ok(put_file(&self.large(stamp), file, platform::mode(&metadata))?)
    }

    /// Whether undo could put this node back.
    pub fn has(&self, node: &Node) -> bool {
        match node {
            Node::File { hash, .. } => self.get(*hash).is_some(),
            Node::Unkept { stamp } => self.large(*stamp).exists(),
            Node::Folder { .. } | Node::Link { .. } => true,
        }
    }

    /// Holds the objects of git's that the turn removed.
    pub fn lost_objects(&self, turn: &str) -> PathBuf {
        self.folder.join(LOST_OBJECTS).join(turn)
    }

    pub fn turn_path(&self, id: &str) -> PathBuf {
        self.folder.join("turns").join(format!("{id}.json"))
    }

    pub fn turn(&self, id: &str) -> Option<Turn> {
        read_turn(&self.turn_path(id)).ok()
    }

    /// A turn with no effects isn't kept.
    pub fn save(&self, turn: &Turn) -> Result<()> {
        match turn.effects.is_empty() {
            true => Ok(fs::remove_file(self.turn_path(&turn.id))?),
            false => write_private(&self.turn_path(&turn.id), &serde_json::to_vec(turn)?),
        }
    }

    /// The turns saved at or after `since`, newest first, and the files that could not be read.
    pub fn turns(&self, since: u64) -> (Vec<Turn>, Vec<PathBuf>) {
        let (mut turns, mut damaged) = (Vec::new(), Vec::new());
        for path in self.files("turns", "json") {
            if path.metadata().is_ok_and(|file| platform::changed_at(&file) >= since) {
                match read_turn(&path) {
                    Ok(turn) => turns.push(turn),
                    Err(_) => damaged.push(path),
                }
            }
        }
        turns.sort_by_key(|turn| std::cmp::Reverse(turn.at));
        (turns, damaged)
    }

    pub fn files(&self, subfolder: &str, extension: &str) -> Vec<PathBuf> {
        let files = self.folder.join(subfolder).read_dir().into_iter().flatten().flatten().map(|file| file.path());
        files.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
    }
}

fn read_turn(path: &Path) -> Result<Turn> {
    let turn: Turn = serde_json::from_slice(&fs::read(path)?)?;
    // The path of a file in an added folder is absolute.
    let is_inside = |edit: &Edit| edit.path.components().all(|part| part != std::path::Component::ParentDir);
    ensure!(path.file_stem().is_some_and(|stem| *stem == *turn.id) && turn.edits().all(is_inside), "not a turn");
    Ok(turn)
}

fn read_format(folder: &Path) -> Option<Format> {
    serde_json::from_slice(&fs::read(folder.join("format.json")).ok()?).ok()
}

fn identity(root: &Path) -> Result<u64> {
    let folder = root.metadata().with_context(|| format!("the project's folder {} is gone", root.display()))?;
    Ok(platform::mix(platform::inode(&folder), folder.created().map_or(0, platform::nanoseconds)))
}

/// Takes over the checkpoints that this project had before it was moved, and removes those of abandoned projects.
fn adopt_or_sweep(folder: &Path, ours: &Format) {
    // An inode alone may be a deleted project's, used again.
    let has_birth_time = ours.root.metadata().is_ok_and(|root| root.created().is_ok());
    let projects = folder.ancestors().nth(2).and_then(|projects| projects.read_dir().ok());
    for other in projects.into_iter().flatten().flatten().map(|project| project.path().join(FOLDER)) {
        let Some(format) = read_format(&other) else { continue };
        let used = other.join("lock").metadata().and_then(|lock| lock.modified());
        if has_birth_time && format.identity == ours.identity && identity(&format.root).ok() != Some(ours.identity) {
            let _ = fs::rename(&other, folder);
        } else if used.is_ok_and(|used| used.elapsed().is_ok_and(|idle| idle > MAX_IDLE)) {
            let _ = fs::remove_dir_all(&other);
        }
    }
}

fn lock(path: &Path) -> Result<File> {
    let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
    match lock_within(LOCK_WAIT, || file.try_lock()) {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(error).context(format!("cannot lock {}", path.display())),
        Err(TryLockError::WouldBlock) => bail!("another copy of space holds {}; end it", path.display()),
    }
}
