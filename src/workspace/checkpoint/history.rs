//! git's own state. Its refs, logs and index are recorded like any file; this keeps them in step, and keeps its objects.
//!
//! Objects never change, so a hard link to each is a copy that costs no room. One that a command removes is set aside
//! with the turn.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::store::Store;
use crate::workspace::node::{Edit, Node, lies_behind_link};
use crate::workspace::replace::put_file;
use crate::workspace::walk::all_files;

const MIRROR: &str = "git-objects";
/// Where a link can't be made, as across file systems.
const MAX_COPIED_BYTES: u64 = 1 << 30;

/// Whether the path is one of those in a git folder that only make sense together.
pub fn is_history(path: &Path) -> bool {
    let mut inside = path.iter().skip_while(|part| *part != ".git").skip(1);
    inside.next().is_some_and(|first| ["hooks", "config", "info", "description"].iter().all(|name| first != *name))
}

/// Leaves out what undo must not take back: a new repository, news from a remote, and an index that git only tidied.
pub fn worth_recording(mut edits: Vec<Edit>, root: &Path, store: &Store) -> Vec<Edit> {
    let created = edits.iter().filter(|edit| edit.path.ends_with(".git") && edit.before.is_none());
    let created = Vec::from_iter(created.map(|edit| edit.path.clone()));
    edits.retain(|edit| {
        let is_fetched = edit.after.is_some() && edit.path.ancestors().any(|folder| folder.ends_with("refs/remotes"));
        !created.iter().any(|folder| edit.path.starts_with(folder))
            && !(is_history(&edit.path) && (is_fetched || stages_the_same(root, store, edit)))
    });
    edits
}

/// Whether the edit is between two states of an index that stage the same contents. `git status` makes such edits.
pub fn stages_the_same(root: &Path, store: &Store, edit: &Edit) -> bool {
    let entries = |node: &Option<Node>| {
        let hash = node.as_ref()?.hash()?;
        let on_disk = || fs::read(root.join(&edit.path)).ok();
        let mut file = tempfile::NamedTempFile::new_in(&store.folder).ok()?;
        file.write_all(&store.get(hash).or_else(on_disk)?).ok()?;
        let index = git2::Index::open(file.path()).ok()?;
        Some(Vec::from_iter(index.iter().map(|entry| (entry.path, entry.id, entry.mode, entry.flags))))
    };
    is_history(&edit.path)
        && edit.path.ends_with("index")
        && entries(&edit.before).is_some_and(|it| Some(it) == entries(&edit.after))
}

/// Whether the edit would point a ref at a commit that git has pruned since.
pub fn needs_pruned_commit(root: &Path, store: &Store, edit: &Edit) -> bool {
    let folder = edit.path.ancestors().find(|folder| folder.ends_with(".git"));
    let inside = folder.and_then(|folder| edit.path.strip_prefix(folder).ok());
    if !inside.is_some_and(|path| ["refs", "HEAD", "packed-refs"].iter().any(|name| path.starts_with(name))) {
        return false;
    }
    let Some(Ok(repository)) = folder.map(|folder| git2::Repository::open(root.join(folder))) else { return false };
    let text = edit.after.as_ref().and_then(Node::hash).and_then(|hash| store.get(hash)).unwrap_or_default();
    let ids = text.split(|byte| *byte == b'\n').filter_map(|line| str::from_utf8(line.get(..40)?).ok()?.parse().ok());
    repository.odb().is_ok_and(|objects| ids.into_iter().any(|id| !objects.exists(id)))
}

/// Makes the mirror hold just the objects in these `folders`, which are relative to the root.
pub fn mirror<'a>(root: &Path, store: &Store, folders: impl Iterator<Item = &'a Path>) -> Result<()> {
    let mirror = store.folder.join(MIRROR);
    let (mut stale, mut room) = (HashSet::<PathBuf>::from_iter(objects(&mirror, Path::new(""))), MAX_COPIED_BYTES);
    let missing = Vec::from_iter(folders.flat_map(|folder| objects(root, folder)).filter(|path| !stale.remove(path)));
    stale.iter().try_for_each(|path| fs::remove_file(mirror.join(path)))?;
    for path in missing {
        let (real, copy) = (root.join(&path), mirror.join(&path));
        fs::create_dir_all(copy.parent().unwrap_or(&mirror))?;
        // git may have packed it meanwhile.
        if fs::hard_link(&real, &copy).is_err()
            && let Ok(file) = File::open(&real)
        {
            let size = file.metadata()?.len();
            ensure!(size <= room, "it is over 1 GB, and on another disk than space's data folder");
            room -= size;
            put_file(&copy, file, None)?;
        }
    }
    Ok(())
}

/// Moves the mirrored objects that are gone from the project to the turn's own folder. Says whether there were any.
pub fn set_aside_lost(root: &Path, store: &Store, turn: &str) -> Result<bool> {
    let (mirror, shelf) = (store.folder.join(MIRROR), store.lost_objects(turn));
    let lost = Vec::from_iter(objects(&mirror, Path::new("")).into_iter().filter(|path| !root.join(path).exists()));
    for path in &lost {
        fs::create_dir_all(shelf.join(path).parent().unwrap_or(&shelf))?;
        fs::rename(mirror.join(path), shelf.join(path))?;
    }
    Ok(!lost.is_empty())
}

/// The git objects that the turn removed and that are still missing.
pub fn lost(root: &Path, store: &Store, turn: &str) -> Vec<PathBuf> {
    let all = objects(&store.lost_objects(turn), Path::new("")).into_iter();
    all.filter(|path| !root.join(path).exists() && !lies_behind_link(root, path)).collect()
}

/// More objects never harm a repository, so this needs no check.
pub fn bring_back(root: &Path, store: &Store, turn: &str) -> Result<()> {
    for path in lost(root, store, turn) {
        let (kept, real) = (store.lost_objects(turn).join(&path), root.join(&path));
        fs::create_dir_all(real.parent().unwrap_or(root))?;
        fs::hard_link(&kept, &real).or_else(|_| put_file(&real, File::open(&kept)?, None))?;
    }
    Ok(())
}

/// The objects under `base/folder`, relative to `base`. The files that git rewrites or is writing are none.
fn objects(base: &Path, folder: &Path) -> Vec<PathBuf> {
    let top = base.join(folder);
    let is_object = |file: &PathBuf| {
        !file.ancestors().take_while(|part| *part != top).any(|part| {
            let name = part.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("tmp_") || name.starts_with("multi-pack") || part.ends_with("objects/info")
        })
    };
    all_files(&top).filter(is_object).filter_map(|file| Some(file.strip_prefix(base).ok()?.to_owned())).collect()
}
