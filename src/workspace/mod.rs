//! The project's files. Every path is confined to the root, and text keeps the bytes that nobody changed.
//!
//! Nothing here asks for approval: a [`Location`] and a [`Plan`] say what the gate needs to know.

mod checkpoint;
mod commit;
mod diff;
pub mod git;
mod list;
mod node;
mod paths;
mod plan;
mod platform;
mod read;
mod replace;
mod search;
mod seen;
pub mod symbols;
mod tracked;
mod walk;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use ignore::WalkBuilder;
use tokio_util::sync::CancellationToken;

pub use checkpoint::{Checkpoints, Guard, HistoryDirection, Restore, Variant};
pub use diff::unified as unified_diff;
pub use list::ListOptions;
pub use node::MAX_TEXT_BYTES;
pub use paths::Location;
pub use plan::{Operation, Plan};
pub use read::Window;
pub use search::Query;

use crate::secrets::Secrets;
use crate::store::Places;
use list::FileList;
use node::Node;
use paths::{Bounds, display};
use plan::{Admit, Planner};
use read::{Excerpt, Info};
use search::Matches;
use seen::Seen;
use walk::IgnoreFiles;

/// Where a method takes a [`Location`], the caller sees to approval if that is secret.
pub struct Workspace {
    bounds: Bounds,
    seen: Seen,
    tracked: tracked::Cache,
}

impl Workspace {
    pub fn new(places: &Places, secrets: Arc<Secrets>) -> Self {
        let bounds = Bounds { places: places.clone(), secrets };
        Self { bounds, seen: Seen::default(), tracked: tracked::Cache::default() }
    }

    /// Where `path` leads, with every link followed. Fails outside the project.
    pub fn locate(&self, path: impl AsRef<Path>) -> Result<Location> {
        self.bounds.locate(path)
    }

    /// Like [`Self::locate`], but a link at the end stands for itself, as in deleting or moving it.
    pub fn locate_entry(&self, path: impl AsRef<Path>) -> Result<Location> {
        self.bounds.locate_entry(path)
    }

    pub fn info(&self, path: &str) -> Result<Option<Info>> {
        read::info(&self.bounds, path)
    }

    /// The whole text, whatever its encoding.
    pub fn read_text(&self, file: &Location, max_bytes: u64) -> Result<String> {
        read::read_text(file, max_bytes)
    }

    /// With `shown`, the lines count as seen by the model.
    pub fn read_lines(
        &self,
        file: &Location,
        window: Window,
        shown: bool,
        stop: &CancellationToken,
    ) -> Result<Excerpt> {
        read::read_lines(file, window, shown.then_some(&self.seen), stop)
    }

    /// Records that the model was given the whole file, as it is now.
    pub fn mark_seen(&self, path: impl AsRef<Path>) {
        if let Ok(file) = self.locate(path)
            && let Ok(bytes) = read::read_bytes(&file, MAX_TEXT_BYTES)
        {
            self.seen.add_whole(file.relative, &bytes);
        }
    }

    /// For a caller that is no model and has no earlier reads, such as `space tools run`.
    pub fn assume_all_seen(&self) {
        self.seen.assume_all();
    }

    /// For a new conversation.
    pub fn forget_seen(&self) {
        self.seen.forget();
    }

    pub fn list(&self, start: &Location, options: &ListOptions, stop: &CancellationToken) -> Result<FileList> {
        list::list(&self.bounds, start, self.walker(start), options, stop)
    }

    pub fn search(&self, start: &Location, query: &Query, stop: &CancellationToken) -> Result<Matches> {
        search::search(&self.bounds, start, self.walker(start), query, stop)
    }

    fn walker(&self, start: &Location) -> WalkBuilder {
        let tracked = if start.absolute.is_dir() { self.tracked.get(self.bounds.root()) } else { Arc::default() };
        walk::visible(&self.bounds.places, &start.absolute, IgnoreFiles::All, tracked)
    }

    /// Up to `limit` of the project's files, sorted. They are only a hint and wanted at start-up, so the walk ends at
    /// the limit, and git's index isn't read.
    pub fn project_files(&self, limit: usize) -> Vec<String> {
        let walker = walk::visible(&self.bounds.places, self.bounds.root(), IgnoreFiles::Local, Arc::default());
        let files = walker.build().flatten().filter(|entry| !walk::is_folder(entry)).take(limit);
        let mut names = Vec::from_iter(files.map(|entry| display(self.bounds.relative(entry.path()))));
        names.sort();
        names
    }

    pub fn plan(&self, steps: &[Operation], admit: Admit) -> Result<Plan> {
        plan::plan(&self.bounds, &self.seen, steps, admit)
    }

    /// A plan that takes back the latest change to one file. Repeated, it goes further back.
    pub fn plan_revert(&self, checkpoints: &Checkpoints, path: &str, admit: Admit) -> Result<Plan> {
        checkpoints.plan_revert(path, Planner::new(&self.bounds, &self.seen, admit))
    }

    /// Fails, with nothing changed, where a file is no longer what the plan was made from.
    pub fn commit(&self, plan: &Plan, checkpoints: &Checkpoints) -> Result<()> {
        checkpoints.record(plan, || {
            commit::verify(&self.bounds, plan)?;
            commit::carry_out(plan)
        })?;
        for edit in plan.edits.values().filter(|edit| !plan.reverts && !plan.origins.contains_key(&edit.path)) {
            if let Some(after) = edit.after.as_ref().and_then(Node::hash) {
                self.seen.follow_write(&edit.path, edit.before.as_ref().and_then(Node::hash), after);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::event::Events;

    #[test]
    fn a_save_while_the_approval_waits_stops_the_whole_change() {
        let (project, data) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (root, data) = (dunce::canonicalize(project.path()).unwrap(), data.path().to_owned());
        let places = Places {
            home: data.clone(),
            config: data.clone(),
            data,
            root: root.clone(),
            cwd: root.clone(),
            added: Default::default(),
        };
        let secrets = Arc::new(Secrets::new(&Default::default(), &places, &Default::default()).unwrap());
        let workspace = Workspace::new(&places, secrets.clone());
        let checkpoints = Checkpoints::new(&places, secrets, Events::channel().0);
        let write = |path: &str| Operation { path: path.into(), text: Some("model".into()), ..Operation::default() };
        fs::write(root.join("old"), "old").unwrap();

        for saved in ["old", "new"] {
            let plan = workspace.plan(&[write("a"), write("old"), write("new")], &|_| Ok(())).unwrap();
            fs::write(root.join(saved), "user").unwrap();
            let error = workspace.commit(&plan, &checkpoints).unwrap_err().to_string();
            assert!(error.starts_with(&format!("{saved} changed")), "{error}");
            assert_eq!(fs::read_to_string(root.join(saved)).unwrap(), "user");
            assert!(!root.join("a").exists() && checkpoints.turns().unwrap().is_empty());
        }
    }
}
