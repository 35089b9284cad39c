//! Records what each turn changes, outside the project, so that it can be undone.
//!
//! A write is recorded from its plan, before it happens; a command, by comparing the project around it. Trouble with
//! the store stops nothing but a deletion: the user is told what undo will miss.

mod command;
mod copy;
mod history;
mod objects;
mod prune;
mod rescue;
mod scan;
mod snapshot;
mod store;
mod undo;
mod writing;

use std::collections::HashSet;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use command::RunningCommand;
pub use copy::Variant;
use scan::Coverage;
use serde::Serialize;
use store::{Recorded, Store, Turn, now};
pub use undo::{HistoryDirection, Restore};
use undo::{Spared, Summary};

use super::node::{Edit, MAX_LARGE_BYTES, MAX_TEXT_BYTES, Node, net_edits};
use super::paths::{Bounds, Location, display};
use super::plan::{Plan, Planner};
use super::read::{not_text, read_bytes};
use super::{diff, tracked};
use crate::encoding::decode;
use crate::event::{Change, ChangeKind, Event, Events};
use crate::secrets::Secrets;
use crate::store::Places;
use crate::sync::Locked;
use crate::text::{head, some_of};

const MAX_TITLE_BYTES: usize = 100;

/// Says whether a command's change to a path breaks a rule. It is also told whether the path is new.
pub type Guard = Box<dyn Fn(&Path, bool) -> bool + Send>;

/// A file that the running turn has changed.
#[derive(Serialize)]
pub struct Pending {
    path: String,
    kind: ChangeKind,
    /// Keyed, so that it tells nothing about a secret file.
    digest: String,
}

pub struct Checkpoints {
    bounds: Bounds,
    tracked: tracked::Cache,
    events: Events,
    current: Mutex<Current>,
    commands: Mutex<Commands>,
    copied: Mutex<copy::Made>,
    digest_keys: RandomState,
}

#[derive(Default)]
struct Current {
    /// Without one, each effect is a turn of its own.
    turn: Option<Turn>,
    edits: Vec<Edit>,
    used_store: bool,
    /// Each notice is given once a turn.
    notices: HashSet<String>,
}

/// Commands that overlap share one comparison.
#[derive(Default)]
struct Commands {
    count: usize,
    running: Option<RunningCommand>,
    guard: Option<Guard>,
    /// For each background command that this turn started: whether it still runs.
    background: Vec<Box<dyn Fn() -> bool + Send>>,
    /// Walking the project again would only cost the time again.
    too_large: bool,
}

impl Checkpoints {
    pub fn new(places: &Places, secrets: Arc<Secrets>, events: Events) -> Self {
        Self {
            bounds: Bounds { places: places.clone(), secrets },
            tracked: tracked::Cache::default(),
            events,
            current: Mutex::default(),
            commands: Mutex::default(),
            copied: Mutex::default(),
            digest_keys: RandomState::new(),
        }
    }

    /// Clears up after a killed space now. Otherwise the next change does.
    pub fn recover(&self) {
        if Store::has_markers(&self.bounds.places) {
            // The next change reports a store that can't be opened.
            let _ = self.open();
        }
    }

    /// Does no I/O.
    pub fn begin_turn(&self, label: &str) {
        *self.current.locked() = Current { turn: Some(Turn::new(label)), ..Current::default() };
    }

    /// Names the turn by its prompt, for the person who undoes it.
    pub fn set_title(&self, prompt: &str) {
        if let Some(turn) = &mut self.current.locked().turn {
            turn.title =
                head(&Vec::from_iter(prompt.split_whitespace().take(MAX_TITLE_BYTES)).join(" "), MAX_TITLE_BYTES)
                    .into();
        }
    }

    /// What the turn changed in all. Blocks on the disk, unless the turn wrote nothing and ran nothing.
    pub fn end_turn(&self) -> Vec<Change> {
        let mut commands = self.commands.locked();
        if commands.background.drain(..).any(|is_running| is_running()) {
            self.tell("A command goes on in the background. Undo covers what it has changed so far.".into());
        }
        commands.count = 0;
        self.compare(&mut commands);
        drop(commands);
        let Current { edits, used_store, .. } = std::mem::take(&mut *self.current.locked());
        let store = used_store.then(|| Store::open(&self.bounds.places).ok()).flatten();
        let changes = diff::record(&net_edits(&edits), &self.bounds.secrets, |hash| store.as_ref()?.get(hash));
        if let Some(Err(error)) = store.map(|store| prune::prune(&store)) {
            self.events.notice(format!("Old checkpoints could not be removed: {error:#}."));
        }
        diff::merge(changes)
    }

    /// Call it before a command that may change the project, and [`Self::after_command`] however that ends.
    /// What the `guard` objects to is taken back at once.
    pub fn before_command(&self, guard: Option<Guard>) {
        let mut commands = self.commands.locked();
        commands.count += 1;
        commands.guard = guard.or(commands.guard.take());
        let started = match (&commands.running, commands.too_large) {
            (Some(_), _) => return,
            (_, true) => Err(anyhow::Error::msg(scan::TooLarge)),
            _ => self.open().and_then(|store| RunningCommand::start(&self.coverage(true), &store, &self.turn())),
        };
        match started {
            Ok(running) => {
                if let Some(error) = &running.unmirrored {
                    self.tell(format!("Undo will not cover the removal of git's history: {error:#}."));
                }
                commands.running = Some(running);
            }
            Err(error) => {
                commands.too_large = error.is::<scan::TooLarge>();
                self.tell(format!("Undo will not cover what commands change: {error:#}."));
            }
        }
    }

    /// For `Request::liveness_file`, between those two calls.
    pub fn liveness_file(&self) -> Option<Arc<File>> {
        self.commands.locked().running.as_ref().map(|running| running.liveness_file.clone())
    }

    /// In place of [`Self::after_command`], for a command that goes on. It is covered until it or the turn ends.
    pub fn follow(&self, is_running: impl Fn() -> bool + Send + 'static) {
        let mut commands = self.commands.locked();
        commands.count = commands.count.saturating_sub(1);
        commands.background.push(Box::new(is_running));
    }

    /// Records what the command changed, sends that as [`Event::Changed`], and says what undo will not cover.
    /// Gives the paths that the guard took back.
    pub fn after_command(&self) -> Vec<String> {
        let mut commands = self.commands.locked();
        commands.count = commands.count.saturating_sub(1);
        self.compare(&mut commands)
    }

    /// Does nothing while a command is in the foreground.
    fn compare(&self, commands: &mut Commands) -> Vec<String> {
        let Some(mut running) = commands.running.take_if(|_| commands.count == 0) else { return Vec::new() };
        commands.background.retain(|is_running| is_running());
        let taken_back = self.record_command(&mut running, commands.guard.as_ref()).unwrap_or_else(|error| {
            self.tell(format!("Undo will not cover what that command changed: {error:#}."));
            Vec::new()
        });
        match commands.background.is_empty() {
            true => commands.guard = None,
            false => commands.running = Some(running),
        }
        taken_back
    }

    fn record_command(&self, running: &mut RunningCommand, guard: Option<&Guard>) -> Result<Vec<String>> {
        let (store, turn) = (self.open()?, self.turn());
        let outcome = running.compare(&self.coverage(true), &store, &turn.id)?;
        self.tell_of(
            "Undo does not cover changes in large ignored folders",
            outcome.skipped.iter().map(PathBuf::as_path),
        );
        if !outcome.moved_refs.is_empty() {
            let refs = some_of(outcome.moved_refs);
            self.tell(format!("Undo does not cover git's refs in a linked work tree or a submodule: {refs}."));
        }
        let is_refused = |edit: &Edit| {
            !history::is_history(&edit.path) && guard.is_some_and(|it| it(&edit.path, edit.before.is_none()))
        };
        let (refused, edits): (Vec<Edit>, Vec<Edit>) = outcome.edits.into_iter().partition(is_refused);
        let taken_back = self.take_back(&store, refused)?;
        if !taken_back.is_empty() {
            running.compare(&self.coverage(true), &store, &turn.id)?;
        }
        if !edits.is_empty() || outcome.lost_objects {
            self.append(&store, edits.clone(), false)?;
        }
        self.tell_of_unkept(&edits, &store);
        // Builds and git write these all the time, and they are no part of the work.
        let shown = Vec::from_iter(edits.into_iter().filter(|edit| !running.is_ignored(&edit.path)));
        let changes = diff::record(&shown, &self.bounds.secrets, |hash| store.get(hash));
        self.current.locked().edits.extend(shown);
        if !changes.is_empty() {
            self.events.send(Event::Changed { changes });
        }
        Ok(taken_back)
    }

    /// Takes back what a command did against a rule, and gives the paths.
    fn take_back(&self, store: &Store, edits: Vec<Edit>) -> Result<Vec<String>> {
        if edits.is_empty() {
            return Ok(Vec::new());
        }
        let restore = undo::take_back(&self.bounds, store, edits)?;
        let paths = Vec::from_iter(restore.changes.into_iter().map(|change| change.path));
        if !paths.is_empty() {
            let kept = restore.kept.map(|folder| format!(" What it wrote is in {folder}.")).unwrap_or_default();
            self.tell(format!(
                "A command changed {}, against a `deny` rule, so that was taken back.{kept}",
                some_of(paths.clone())
            ));
        }
        for Spared { path, reason } in restore.spared {
            self.tell(format!("A command changed {path}, against a `deny` rule, and that stays: {reason}."));
        }
        Ok(paths)
    }

    fn coverage(&self, beyond_git: bool) -> Coverage {
        let tracked = self.tracked.get(self.bounds.root());
        Coverage { places: self.bounds.places.clone(), secrets: self.bounds.secrets.clone(), tracked, beyond_git }
    }

    /// Records a plan and then runs `write`, under one lock. A kill between the two leaves nothing to undo wrongly.
    pub(super) fn record(&self, plan: &Plan, write: impl FnOnce() -> Result<()>) -> Result<()> {
        // What a background command has changed comes first.
        self.compare(&mut self.commands.locked());
        let edits = plan.to_edits();
        let recorded = self.open().and_then(|store| {
            for hash in edits.iter().flat_map(Edit::nodes).filter_map(Node::hash) {
                // Contents that are gone mean that a file has changed, which `write` will find.
                plan.contents(hash).map_or(Ok(()), |bytes| store.put(hash, &bytes))?;
            }
            let mut room = MAX_LARGE_BYTES;
            for (edit, path) in edits.iter().map(|edit| (edit, self.bounds.root().join(&edit.path))) {
                if let (Some(Node::Unkept { stamp }), true) = (&edit.before, path.is_file()) {
                    File::open(path).map_or(Ok(()), |file| store.keep_large(*stamp, &file, &mut room))?;
                }
            }
            store.flush()?;
            let earlier = self.append(&store, edits.clone(), plan.reverts)?;
            Ok((store, earlier))
        });
        if let (Err(error), true) = (&recorded, plan.destructive) {
            anyhow::bail!("nothing was deleted, since undo could not keep a copy: {error:#}");
        }
        let written = match &recorded {
            Ok((store, _)) => writing::marked(store, &edits, write),
            Err(_) => write(),
        };
        match (written, recorded) {
            (Err(error), Ok((store, earlier))) if !error.is::<super::commit::HalfMade>() => {
                let _ = store.save(&earlier);
                return Err(error);
            }
            (Err(error), _) => return Err(error),
            (Ok(()), Err(error)) => self.tell(format!("Undo will not cover this change: {error:#}.")),
            (Ok(()), Ok((store, _))) => self.tell_of_unkept(&edits, &store),
        }
        self.current.locked().edits.extend(edits);
        Ok(())
    }

    /// What the running turn has changed so far. Does no I/O.
    pub fn pending(&self) -> Vec<Pending> {
        let digest = |edit: &Edit| {
            let contents = edit.after.clone().map(|node| node.with_mode(None));
            format!("{:016x}", self.digest_keys.hash_one(format!("{contents:?}")))
        };
        let changes = diff::changes(&self.pending_edits(), digest).into_iter();
        changes.map(|change| Pending { path: change.path, kind: change.kind, digest: change.diff }).collect()
    }

    /// The file's text when the turn began. The caller sees to approval where `file.secret` is set.
    pub fn original(&self, file: &Location) -> Result<Option<String>> {
        let bytes = match self.pending_edits().into_iter().find(|edit| edit.path == file.relative) {
            Some(Edit { before: Some(node), .. }) => self.open()?.original(&file.relative, &node)?,
            None if file.absolute.exists() => read_bytes(file, MAX_TEXT_BYTES)?,
            _ => return Ok(None),
        };
        Ok(Some(decode(&bytes).ok_or_else(|| not_text(file))?.0))
    }

    /// One edit for each path, in order: from before the turn first changed it to after it last did.
    fn pending_edits(&self) -> Vec<Edit> {
        let mut edits = net_edits(&self.current.locked().edits);
        edits.dedup_by(|next, first| {
            let is_same_file = next.path == first.path;
            if is_same_file {
                first.after = next.after.take();
            }
            is_same_file
        });
        edits.retain(|edit| edit.before != edit.after);
        edits
    }

    /// Fills `folder` with the project, less the secret files that a check may not see. With `mounts`, each dependency
    /// folder is left empty and returned, for the sandbox to mount. Without, it is a link.
    pub fn fill_copy(&self, folder: &Path, variant: Variant, mounts: bool) -> Result<Vec<PathBuf>> {
        let (coverage, pending) = (self.coverage(false), self.pending_edits());
        copy::fill(folder, &mut self.copied.locked(), &coverage, variant, pending, || self.open(), mounts)
    }

    /// The turns that changed files, the most recently made, undone or redone first.
    pub fn turns(&self) -> Result<Vec<Summary>> {
        Ok(self.all_turns(&self.open()?).into_iter().map(Summary::from).collect())
    }

    /// Works on the turn `id`, or else on the latest that can go that way. `None` where there is none.
    pub fn preview(&self, direction: HistoryDirection, id: Option<&str>) -> Result<Option<Restore>> {
        let store = self.open()?;
        let fits =
            |turn: &Turn| turn.undone == (direction == HistoryDirection::Redo) && id.is_none_or(|id| id == turn.id);
        Ok(self.all_turns(&store).into_iter().find(fits).map(|turn| undo::work_out(&self.bounds, &store, &turn)))
    }

    pub fn restore(&self, preview: &Restore) -> Result<Restore> {
        undo::restore(&self.bounds, &self.open()?, preview)
    }

    pub(super) fn plan_revert(&self, path: &str, planner: Planner) -> Result<Plan> {
        let store = self.open()?;
        let (edits, contents) = undo::latest_change(&self.bounds, &store, &self.all_turns(&store), path)?;
        // Planning may wait for the user, and must not hold the store's lock meanwhile.
        drop(store);
        undo::plan_revert(&self.bounds, edits, contents, planner)
    }

    fn all_turns(&self, store: &Store) -> Vec<Turn> {
        let (turns, damaged) = store.turns(0);
        for path in damaged {
            self.events.notice(format!("{} is damaged, so undo passes over that turn.", path.display()));
        }
        turns
    }

    /// Adds an effect to the current turn, and returns the turn as it was.
    fn append(&self, store: &Store, edits: Vec<Edit>, reverts: bool) -> Result<Turn> {
        let ours = self.turn();
        let earlier = match store.turn(&ours.id) {
            // The turn was undone while it ran, so the rest of it is a new turn.
            Some(stored) if stored.undone => {
                self.current.locked().turn.insert(Turn { title: ours.title, ..Turn::new(&ours.label) }).clone()
            }
            stored => stored.unwrap_or(ours),
        };
        let mut turn = Turn { at: now(), ..earlier.clone() };
        turn.effects.push(Recorded { at: turn.at, reverts, edits });
        store.save(&turn)?;
        Ok(earlier)
    }

    fn turn(&self) -> Turn {
        self.current.locked().turn.clone().unwrap_or_else(|| Turn::new(""))
    }

    fn open(&self) -> Result<Store> {
        let store = Store::open(&self.bounds.places)?;
        self.current.locked().used_store = true;
        writing::recover(self.bounds.root(), &store);
        match command::recover(|| self.coverage(true), &store) {
            Ok(later) => self.tell_of(
                "space was killed during a command. Undo leaves alone what changed after that",
                later.iter().map(PathBuf::as_path),
            ),
            Err(error) => self.tell(format!("space was killed during a command, which undo cannot cover: {error:#}.")),
        }
        Ok(store)
    }

    fn tell_of_unkept(&self, edits: &[Edit], store: &Store) {
        let is_lost = |node: &Node| matches!(node, Node::Unkept { .. }) && !store.has(node);
        let unkept = edits.iter().filter(|edit| edit.nodes().any(is_lost)).map(|edit| &*edit.path);
        self.tell_of("Undo does not cover files that are too large or unreadable", unkept);
    }

    fn tell_of<'a>(&self, what: &str, paths: impl Iterator<Item = &'a Path>) {
        let names = some_of(paths.map(display));
        if !names.is_empty() {
            self.tell(format!("{what}: {names}."));
        }
    }

    fn tell(&self, notice: String) {
        if self.current.locked().notices.insert(notice.clone()) {
            self.events.notice(notice);
        }
    }
}
