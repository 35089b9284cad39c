//! Takes a turn back, or does it again. A file that is no longer as the turn left it is named and spared.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::store::{Recorded, Store, Turn, now};
use super::{history, rescue, writing};
use crate::event::{Change, ChangeKind};
use crate::store::Places;
use crate::workspace::commit::make_folder;
use crate::workspace::node::{Edit, Node, is_same, lies_behind_link, net_edits};
use crate::workspace::paths::{Bounds, display};
use crate::workspace::plan::{Plan, Planner};
use crate::workspace::replace::{put_file, put_link, write_file};
use crate::workspace::{diff, platform};

const LOST: &str = "its saved copy is missing or damaged";
/// Stands for all of git's refs, logs, index and objects.
const HISTORY: &str = ".git/";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HistoryDirection {
    Undo,
    Redo,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub id: String,
    pub label: String,
    pub title: String,
    /// Seconds since 1970.
    pub time: u64,
    pub undone: bool,
    /// Without diffs.
    pub changes: Vec<Change>,
}

/// What an undo or a redo would do, or did.
#[derive(Debug, Serialize)]
pub struct Restore {
    pub id: String,
    pub label: String,
    /// The start of the turn's prompt, or else its label.
    pub title: String,
    pub changes: Vec<Change>,
    pub spared: Vec<Spared>,
    /// The folder that holds the files as they were just before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<String>,
    /// Whether it could change what git or space runs next.
    #[serde(skip)]
    pub protected: bool,
    #[serde(skip)]
    edits: Vec<Edit>,
}

#[derive(Debug, Serialize)]
pub struct Spared {
    pub path: String,
    pub reason: String,
}

impl From<Turn> for Summary {
    fn from(turn: Turn) -> Self {
        Self {
            changes: with_history_as_one(diff::merge(diff::changes(&net_edits(turn.edits()), |_| String::new()))),
            title: title_of(&turn),
            time: turn.effects.first().map_or(turn.at, |effect| effect.at) / 1_000_000_000,
            id: turn.id,
            label: turn.label,
            undone: turn.undone,
        }
    }
}

/// What undoing the turn would do, or redoing it if it is undone.
pub fn work_out(bounds: &Bounds, store: &Store, turn: &Turn) -> Restore {
    let root = bounds.root();
    let (mut edits, mut spared) = steps_back(root, store, turn);
    let lost_objects = !turn.undone && !history::lost(root, store, &turn.id).is_empty();
    let is_pruned = |edit: &Edit| !lost_objects && history::needs_pruned_commit(root, store, edit);
    let has_moved_on = spared.iter().any(|(path, _)| history::is_history(path));
    if has_moved_on || edits.iter().any(is_pruned) {
        // A branch, a tag or a stash that comes back disturbs nothing else.
        let only_adds = |edit: &Edit| edit.before.is_none() && edit.path.iter().any(|part| part == "refs");
        edits.retain(|edit| !history::is_history(&edit.path) || only_adds(edit) && !is_pruned(edit));
        spared.retain(|(path, _)| !history::is_history(path));
        spared.push((
            HISTORY.into(),
            "git's branches, index or objects have changed since; `git reflog` has the old state",
        ));
    }
    let (of_git, others): (Vec<Edit>, Vec<Edit>) = edits.iter().cloned().partition(|it| history::is_history(&it.path));
    let mut changes = diff::record(&others, &bounds.secrets, |hash| store.get(hash));
    changes.extend((lost_objects || !of_git.is_empty()).then(history_change));
    let spared = spared.into_iter().map(|(path, reason)| Spared { path: display(&path), reason: reason.into() });
    let (id, label, title) = (turn.id.clone(), turn.label.clone(), title_of(turn));
    let protected = bounds.any_protected(edits.iter().map(|edit| &edit.path));
    Restore { id, label, title, changes, spared: spared.collect(), kept: None, protected, edits }
}

/// Carries out a preview, unless the files have changed since it was made.
pub fn restore(bounds: &Bounds, store: &Store, preview: &Restore) -> Result<Restore> {
    let turn = store.turn(&preview.id).context("that turn is no longer stored")?;
    let mut restore = work_out(bounds, store, &turn);
    ensure!(restore.edits == preview.edits, "files changed in the meantime, so nothing was restored; try again");
    if !turn.undone {
        history::bring_back(bounds.root(), store, &turn.id).context("git's objects could not be put back")?;
    }
    apply(&bounds.places, store, &mut restore)?;
    let saved = store.save(&Turn { at: now(), undone: !turn.undone, ..turn });
    saved.context("the files were restored, but that could not be recorded; fix this and try again")?;
    Ok(restore)
}

/// Undoes edits that belong to no turn.
pub fn take_back(bounds: &Bounds, store: &Store, edits: Vec<Edit>) -> Result<Restore> {
    let turn = Turn { effects: vec![Recorded { at: now(), reverts: false, edits }], ..Turn::new("") };
    let mut restore = work_out(bounds, store, &turn);
    apply(&bounds.places, store, &mut restore)?;
    Ok(restore)
}

fn apply(places: &Places, store: &Store, restore: &mut Restore) -> Result<()> {
    let (root, edits, mut failed) = (&places.root, &restore.edits, BTreeMap::new());
    restore.kept = rescue::keep_replaced(places, edits)?.map(|folder| folder.display().to_string());
    // Children leave before their folder does, and come after it.
    let removals = edits.iter().rev().map(|edit| (edit, clear(root, edit)));
    writing::marked(store, edits, || {
        for (edit, outcome) in removals.chain(edits.iter().map(|edit| (edit, put(root, store, edit)))) {
            if let Err(error) = outcome {
                failed.entry(display(&edit.path)).or_insert(error);
            }
        }
    });
    // The turn stays as it is, so that the next try does the rest.
    if let Some((path, _)) = failed.iter().find(|(_, error)| is_full_disk(error)) {
        bail!("the disk is too full to restore {path}; make room and try again, which restores the rest");
    }
    restore.changes.retain(|change| !failed.contains_key(&change.path));
    restore.spared.extend(failed.into_iter().map(|(path, error)| Spared { path, reason: format!("{error:#}") }));
    Ok(())
}

/// The plan that takes back what [`latest_change`] found.
pub fn plan_revert(bounds: &Bounds, edits: Vec<Edit>, contents: Vec<Vec<u8>>, mut planner: Planner) -> Result<Plan> {
    for bytes in contents {
        planner.keep(bytes)?;
    }
    for edit in edits {
        let file = bounds.locate_entry(bounds.root().join(&edit.path))?;
        let current = planner.look_at(&file)?;
        ensure!(
            file.relative == edit.path && is_same(&current, &edit.after),
            "{} has changed since space last changed it, so it was left alone; edit it instead",
            display(&edit.path)
        );
        let target = restored(&current, &edit.after, &edit.before);
        planner.set(&edit.path, current, target)?;
    }
    (planner.plan.reverts, planner.plan.destructive) = (true, true);
    Ok(planner.finish())
}

/// The edits to take back, which are two for a move, and the contents that they need.
pub fn latest_change(bounds: &Bounds, store: &Store, turns: &[Turn], path: &str) -> Result<(Vec<Edit>, Vec<Vec<u8>>)> {
    let names = [bounds.locate_entry(path)?.relative].into_iter().chain(bounds.locate(path).map(|file| file.relative));
    let found = names.into_iter().find_map(|name| latest_edit(turns, &name));
    let Some((effect, edit)) = found else { bail!("space has no change to {path} left to undo") };
    ensure!(!edit.is_unkept(), "{path} is too large for this; the user can try `space undo`");
    ensure!(!edit.nodes().any(|node| matches!(node, Node::Folder { .. })), "{path} is a folder; name a file in it");
    // The other half of a move has the same contents, gone or come.
    let is_move = edit.before.is_none() || edit.after.is_none();
    let mut halves =
        effect.edits.iter().filter(|other| is_move && (&other.before, &other.after) == (&edit.after, &edit.before));
    let edits: Vec<Edit> =
        [edit].into_iter().chain(halves.next().filter(|_| halves.next().is_none())).cloned().collect();
    let hashes = edits.iter().filter_map(|edit| edit.before.as_ref()?.hash());
    let contents = hashes.map(|hash| store.get(hash).context(LOST)).collect::<Result<_>>()?;
    Ok((edits, contents))
}

fn history_change() -> Change {
    Change { path: HISTORY.into(), kind: ChangeKind::Modified, diff: String::new() }
}

fn with_history_as_one(mut changes: Vec<Change>) -> Vec<Change> {
    let of_git = changes.extract_if(.., |change| history::is_history(Path::new(&change.path))).count();
    changes.extend((of_git > 0).then(history_change));
    changes
}

fn title_of(turn: &Turn) -> String {
    if turn.title.is_empty() { turn.label.clone() } else { turn.title.clone() }
}

fn latest_edit<'a>(turns: &'a [Turn], path: &Path) -> Option<(&'a Recorded, &'a Edit)> {
    let effects = turns.iter().filter(|turn| !turn.undone).flat_map(|turn| turn.effects.iter().rev());
    let mut edits = effects.filter_map(|effect| Some((effect, effect.edits.iter().find(|edit| edit.path == path)?)));
    // Each revert cancels one edit before it.
    let mut reverts = 0;
    edits.find(|(effect, _)| {
        reverts += if effect.reverts { 1 } else { -1 };
        reverts < 0
    })
}

/// What `current` becomes on the way from `from` to `to`. A mode that the step left alone stays as the user has it.
fn restored(current: &Option<Node>, from: &Option<Node>, to: &Option<Node>) -> Option<Node> {
    let mode = |node: &Option<Node>| node.as_ref().and_then(Node::mode);
    to.clone().map(|node| if mode(from) == mode(to) { node.with_mode(mode(current)) } else { node })
}

/// The edits that take each path back, or forward for an undone turn, and the paths that can't go all the way.
fn steps_back(root: &Path, store: &Store, turn: &Turn) -> (Vec<Edit>, Vec<(PathBuf, &'static str)>) {
    let mut steps: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
    for edit in turn.edits() {
        let chain = steps.entry(&edit.path).or_default();
        match turn.undone {
            true => chain.push((&edit.before, &edit.after)),
            false => chain.insert(0, (&edit.after, &edit.before)),
        }
    }
    let (mut edits, mut spared) = (Vec::new(), Vec::new());
    for (path, chain) in steps {
        let current = if lies_behind_link(root, path) { None } else { Node::at(&root.join(path)).unwrap_or(None) };
        let is_unkept = |node: &Option<Node>| matches!(node, Some(Node::Unkept { .. }));
        let (mut state, mut reason) = (current.clone(), "it has changed since");
        let is_like = |a: &Option<Node>, b: &Option<Node>| {
            let edit = || Edit { path: path.to_owned(), before: a.clone(), after: b.clone() };
            is_same(a, b) || history::stages_the_same(root, store, &edit())
        };
        for (from, to) in &chain {
            let is_stored = to.as_ref().is_none_or(|node| store.has(node));
            if is_unkept(from) || is_unkept(to) && !is_stored {
                reason = "it was too large to keep, or unreadable";
            } else if !is_stored {
                reason = LOST;
            } else if is_like(&state, from) {
                state = restored(&state, from, to);
            }
        }
        if chain.last().is_some_and(|(_, goal)| !is_like(&state, goal)) {
            let reason = if state == current {
                reason
            } else {
                "it also changed during the turn, and is restored only as far as that change"
            };
            spared.push((path.to_owned(), reason));
        }
        if state != current {
            edits.push(Edit { path: path.to_owned(), before: current, after: state });
        }
    }
    (edits, spared)
}

fn is_full_disk(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    matches!(kind, Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
}

/// Removes what is in the way of the edit's result.
fn clear(root: &Path, edit: &Edit) -> Result<()> {
    let path = root.join(&edit.path);
    match (&edit.before, &edit.after) {
        (None, _) | (Some(Node::File { .. } | Node::Link { .. }), Some(Node::File { .. } | Node::Link { .. })) => {}
        (Some(Node::Folder { .. }), Some(Node::Folder { .. })) => {}
        // A folder that holds the user's files, or ignored ones, stays.
        (Some(Node::Folder { .. }), None) => drop(fs::remove_dir(path)),
        (Some(Node::Folder { .. }), _) => fs::remove_dir(path)?,
        _ => fs::remove_file(path)?,
    }
    Ok(())
}

fn put(root: &Path, store: &Store, edit: &Edit) -> Result<()> {
    let (Some(node), path) = (&edit.after, root.join(&edit.path)) else { return Ok(()) };
    ensure!(!lies_behind_link(root, &edit.path), "a folder on the way to it is now a link");
    fs::create_dir_all(path.parent().unwrap_or(root))?;
    match node {
        Node::File { hash, mode } => write_file(&path, &store.get(*hash).context(LOST)?[..], *mode)?,
        Node::Folder { mode } if path.is_dir() && !path.is_symlink() => {
            mode.map_or(Ok(()), |mode| platform::set_mode(&path, mode))?
        }
        Node::Folder { mode } => make_folder(&path, *mode)?,
        Node::Link { target } => put_link(&path, target)?,
        Node::Unkept { stamp } => {
            let kept = fs::File::open(store.large(*stamp)).context(LOST)?;
            put_file(&path, &kept, platform::mode(&kept.metadata()?))?
        }
    }
    Ok(())
}
