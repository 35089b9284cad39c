//! Works out exactly what some steps would do to the project, without touching it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::diff;
use super::node::{Edit, Hash, MAX_LARGE_BYTES, MAX_TEXT_BYTES, Node};
use super::paths::{Bounds, Location, display};
use super::read::{missing, not_text, read_bytes};
use super::seen::Seen;
use crate::encoding::{Encoding, decode};
use crate::event::Change;

/// The most files and folders in one change.
const MAX_PATHS: usize = 20_000;
/// The most new text, and the most diff, in one change.
const MAX_PLAN_BYTES: usize = 128 << 20;

/// `space.fs.apply` documents the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Operation {
    pub action: Action,
    pub path: String,
    pub to: Option<String>,
    pub text: Option<String>,
    pub was: Option<String>,
    pub if_seen: bool,
    pub overwrite: bool,
    pub recursive: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Write,
    Delete,
    Copy,
    Move,
    Mkdir,
}

/// Where a path's new contents come from, if not from the plan's own bytes. Relative to the root.
pub(super) enum Origin {
    Copy(PathBuf),
    Move(PathBuf),
}

#[derive(Default)]
pub struct Plan {
    pub(super) root: PathBuf,
    pub(super) edits: BTreeMap<PathBuf, Edit>,
    pub(super) origins: HashMap<PathBuf, Origin>,
    pub(super) texts: HashMap<Hash, Vec<u8>>,
    /// A file that holds each of the other contents.
    holders: HashMap<Hash, PathBuf>,
    /// Everything that the plan was made from, to be checked again after an approval.
    pub(super) assumed: BTreeMap<PathBuf, Option<Node>>,
    /// Files whose diff shows a secret.
    withheld: HashSet<String>,
    /// Whether it takes back the latest edit of its files.
    pub(super) reverts: bool,
    pub protected: bool,
    /// Whether it deletes, or moves over a file.
    pub destructive: bool,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// The full diffs, for the person who approves them.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let moved_to: HashMap<&Path, &Path> = self.moves().collect();
        let renamed = |from: &Path, to: &Path| format!("rename from {}\nrename to {}\n", display(from), display(to));
        let mut size = 0;
        let changes =
            diff::changes(&self.to_edits(), |edit| match (self.origins.get(&edit.path), moved_to.get(&*edit.path)) {
                (Some(Origin::Move(from)), _) if edit.before.is_none() => renamed(from, &edit.path),
                (_, Some(to)) => renamed(&edit.path, to),
                _ if size > MAX_PLAN_BYTES => String::new(),
                _ => {
                    let diff = diff::describe(edit, |hash| self.contents(hash));
                    size += diff.len();
                    diff
                }
            });
        ensure!(size <= MAX_PLAN_BYTES, "the change is too large to show; make it in parts, or with a command");
        Ok(changes)
    }

    /// The same changes, fit for events and for modules.
    pub fn without_secrets(&self, mut changes: Vec<Change>) -> Vec<Change> {
        diff::withhold(&mut changes, |path| self.withheld.contains(path));
        changes
    }

    /// The files that it removes or replaces although they are too large or unreadable for undo to keep.
    pub fn beyond_undo(&self) -> Vec<String> {
        let (moved, mut room) = (HashSet::<&Path>::from_iter(self.moves().map(|(from, _)| from)), MAX_LARGE_BYTES);
        let mut fits = |path: &Path| {
            let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else { return true };
            let left = room.checked_sub(file.len()).filter(|_| std::fs::File::open(path).is_ok());
            left.inspect(|left| room = *left).is_some()
        };
        let unkept = self.edits.values().filter(|edit| matches!(edit.before, Some(Node::Unkept { .. })));
        let lost = unkept.filter(|edit| !moved.contains(&*edit.path) && !fits(&self.root.join(&edit.path)));
        lost.map(|edit| display(&edit.path)).collect()
    }

    pub(super) fn to_edits(&self) -> Vec<Edit> {
        self.edits.values().cloned().collect()
    }

    pub(super) fn contents(&self, hash: Hash) -> Option<Vec<u8>> {
        let held = || std::fs::read(self.root.join(self.holders.get(&hash)?)).ok();
        self.texts.get(&hash).cloned().or_else(|| held().filter(|bytes| Hash::of(bytes) == hash))
    }

    fn moves(&self) -> impl Iterator<Item = (&Path, &Path)> {
        self.origins.iter().filter_map(|(to, origin)| match origin {
            Origin::Move(from) => Some((&**from, &**to)),
            Origin::Copy(_) => None,
        })
    }
}

/// Asks whether a secret file may be read.
pub type Admit<'a> = &'a dyn Fn(&Location) -> Result<()>;

pub fn plan(bounds: &Bounds, seen: &Seen, steps: &[Operation], admit: Admit) -> Result<Plan> {
    let mut planner = Planner::new(bounds, seen, admit);
    for step in steps {
        match step.action {
            Action::Write => planner.write(step)?,
            Action::Delete => planner.delete(step)?,
            Action::Copy | Action::Move => planner.transfer(step)?,
            Action::Mkdir => planner.make_folder(&bounds.locate(&step.path)?.relative)?,
        }
    }
    for (path, text) in &planner.written {
        bounds.secrets.check_write(path, text, &planner.held)?;
    }
    Ok(planner.finish())
}

pub(super) struct Planner<'a> {
    bounds: &'a Bounds,
    seen: &'a Seen,
    admit: Admit<'a>,
    text_bytes: usize,
    /// The new texts that may hold a secret, and all the old ones, which may hand a secret on to them.
    written: Vec<(PathBuf, String)>,
    held: String,
    pub plan: Plan,
}

impl<'a> Planner<'a> {
    pub fn new(bounds: &'a Bounds, seen: &'a Seen, admit: Admit<'a>) -> Self {
        let plan = Plan { root: bounds.root().to_owned(), ..Plan::default() };
        Self { bounds, seen, admit, text_bytes: 0, written: Vec::new(), held: String::new(), plan }
    }

    pub fn finish(self) -> Plan {
        Plan { protected: self.bounds.any_protected(self.plan.edits.keys()), ..self.plan }
    }

    fn write(&mut self, step: &Operation) -> Result<()> {
        let text = step.text.as_deref().context("a write needs `text`")?;
        ensure!(!step.path.ends_with('/'), "{} names a folder; add the file's name", step.path);
        let file = self.bounds.locate(&step.path)?;
        let before = self.look_at(&file)?;
        let after = self.encode(&file, before.as_ref(), text, step)?;
        if before.as_ref() == Some(&after) {
            return Ok(());
        }
        let is_locked = before.is_some() && file.absolute.metadata()?.permissions().readonly();
        ensure!(!is_locked, "{} is read-only; ask the user whether to change its mode", file.name());
        self.set(&file.relative, before, Some(after))
    }

    /// The node that holds `text` in the encoding and the mode of `file`, once the step's conditions are met.
    fn encode(&mut self, file: &Location, before: Option<&Node>, text: &str, step: &Operation) -> Result<Node> {
        let name = file.name();
        let (old, encoding) = match before {
            Some(_) => {
                let bytes = read_bytes(file, MAX_TEXT_BYTES)?;
                let (old, encoding) = decode(&bytes).ok_or_else(|| not_text(file))?;
                encoding.check_round_trip(&old, &bytes).with_context(|| format!("cannot write {name}"))?;
                (old, encoding)
            }
            None => (String::new(), Encoding::default()),
        };
        ensure!(step.was.as_ref().is_none_or(|was| *was == old), "{name} changed in the meantime; read it again");
        let restored = self.bounds.secrets.restore(text);
        let text = restored.as_ref();
        self.held.extend(self.bounds.secrets.bears_on_writes(&old).then_some(&*old));
        self.written.extend(self.bounds.secrets.bears_on_writes(text).then(|| (file.relative.clone(), text.into())));
        if let Some(hash) = before.and_then(Node::hash).filter(|_| step.if_seen && !old.is_empty() && old != text) {
            self.seen.require(&file.relative, hash)?;
        }
        let text =
            if encoding.bom && !old.starts_with('\u{feff}') { text.trim_start_matches('\u{feff}') } else { text };
        let bytes = encoding.encode(text).with_context(|| format!("cannot write {name}"))?;
        ensure!(bytes.len() as u64 <= MAX_TEXT_BYTES, "{name} would be over the limit of 32 MB; use a command");
        Ok(Node::File { hash: self.keep(bytes)?, mode: before.and_then(Node::mode) })
    }

    fn delete(&mut self, step: &Operation) -> Result<()> {
        let target = self.bounds.locate_entry(&step.path)?;
        let is_full = target.absolute.read_dir().is_ok_and(|mut inside| inside.next().is_some());
        ensure!(
            step.recursive || !is_full || target.absolute.is_symlink(),
            "{} is a folder with files in it; set recursive to delete them all",
            target.name()
        );
        for (entry, node) in self.tree(&target)? {
            self.set(&entry.relative, Some(node), None)?;
        }
        self.plan.destructive = true;
        Ok(())
    }

    fn transfer(&mut self, step: &Operation) -> Result<()> {
        let is_move = step.action == Action::Move;
        let locate = |path| if is_move { self.bounds.locate_entry(path) } else { self.bounds.locate(path) };
        let source = locate(&step.path)?;
        let destination = locate(step.to.as_ref().context("a copy or a move needs `to`")?)?;
        let (from_name, to_name) = (source.name(), destination.name());
        ensure!(source.relative != destination.relative, "{from_name} and the destination are the same file");
        let tree = self.tree(&source)?;
        ensure!(!destination.relative.starts_with(&source.relative), "{to_name} lies inside {from_name}");
        let replaced = self.look_at(&destination)?;
        if let Some(replaced) = &replaced {
            let is_folder = |node: &Node| matches!(node, Node::Folder { .. });
            let has_folder = is_folder(replaced) || tree.iter().any(|(_, node)| is_folder(node));
            ensure!(!has_folder, "{to_name} exists already; choose a new name");
            ensure!(step.overwrite, "{to_name} exists already; choose a new name, or set overwrite");
            self.plan.destructive |= is_move;
        }
        for (entry, node) in tree {
            let inside = entry.relative.strip_prefix(&source.relative)?;
            let to: PathBuf = destination.relative.components().chain(inside.components()).collect();
            if entry.secret {
                self.plan.withheld.insert(display(&to));
            }
            let after = match (&step.text, &node) {
                (Some(text), _) => self.encode(&entry, Some(&node), text, step)?,
                (None, Node::Folder { .. }) => node.clone(),
                (None, _) => {
                    let origin = if is_move { Origin::Move } else { Origin::Copy };
                    self.plan.origins.insert(to.clone(), origin(entry.relative.clone()));
                    node.clone()
                }
            };
            self.set(&to, replaced.clone(), Some(after))?;
            if is_move {
                self.set(&entry.relative, Some(node), None)?;
            }
        }
        Ok(())
    }

    fn make_folder(&mut self, path: &Path) -> Result<()> {
        let absolute = self.plan.root.join(path);
        match self.plan.edits.get(path).map(|edit| &edit.after) {
            Some(Some(Node::Folder { .. })) => Ok(()),
            Some(_) => bail!("{} cannot be a folder, as another step changes it", display(path)),
            None if absolute.is_dir() => Ok(()),
            None if path.as_os_str().is_empty() => {
                bail!("the project's folder is gone; start space again in its new place")
            }
            None if absolute.symlink_metadata().is_ok() => bail!("{} is a file, not a folder", display(path)),
            None => self.set(path, None, Some(Node::Folder { mode: None })),
        }
    }

    /// An entry and everything below it, parents first.
    fn tree(&mut self, top: &Location) -> Result<Vec<(Location, Node)>> {
        let is_top = top.relative.parent().is_none()
            || self.bounds.root().starts_with(&top.absolute)
            || self.bounds.places.added.all().contains(&top.absolute);
        ensure!(!is_top, "that is the whole project; name a file or a folder in it");
        let mut tree = Vec::new();
        let mut pending = vec![top.clone()];
        while let Some(entry) = pending.pop() {
            let node = self.look_at(&entry)?.ok_or_else(|| missing(&entry.relative))?;
            if matches!(node, Node::Folder { .. }) {
                for child in entry.absolute.read_dir().with_context(|| format!("cannot list {}", entry.name()))? {
                    pending.push(self.bounds.locate_entry(child?.path())?);
                    ensure!(tree.len() + pending.len() < MAX_PATHS, too_many());
                }
            }
            tree.push((entry, node));
        }
        Ok(tree)
    }

    pub fn look_at(&mut self, entry: &Location) -> Result<Option<Node>> {
        let node = Node::at(&entry.absolute).with_context(|| format!("cannot open {}", entry.name()))?;
        if entry.secret {
            self.plan.withheld.insert(entry.name());
            if node.is_some() {
                (self.admit)(entry)?;
            }
        }
        if let Some(hash) = node.as_ref().and_then(Node::hash) {
            self.plan.holders.insert(hash, entry.relative.clone());
        }
        self.plan.assumed.insert(entry.relative.clone(), node.clone());
        Ok(node)
    }

    pub fn keep(&mut self, bytes: Vec<u8>) -> Result<Hash> {
        self.text_bytes += bytes.len();
        ensure!(self.text_bytes <= MAX_PLAN_BYTES, "one change holds at most 128 MB of text; make it in parts");
        let hash = Hash::of(&bytes);
        self.plan.texts.insert(hash, bytes);
        Ok(hash)
    }

    pub fn set(&mut self, path: &Path, before: Option<Node>, after: Option<Node>) -> Result<()> {
        ensure!(self.plan.edits.len() < MAX_PATHS, too_many());
        if let Some(folder) = path.parent().filter(|_| after.is_some()) {
            self.make_folder(folder)?;
        }
        if self.bounds.secrets.is_secret(path) {
            self.plan.withheld.insert(display(path));
        }
        let earlier = self.plan.edits.insert(path.to_owned(), Edit { path: path.to_owned(), before, after });
        ensure!(earlier.is_none(), "{} is changed twice, maybe under two names; change each file once", display(path));
        Ok(())
    }
}

fn too_many() -> String {
    format!("one change covers at most {MAX_PATHS} files; make it in parts, or with a command")
}
