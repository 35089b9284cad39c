//! The one walk over the project's files, for listings, searches, checkpoints and copies.
//!
//! The `ignore` crate both lists the folders and reads the ignore files. The two are kept apart here, because a walk
//! has to see what is ignored: git may track such a file, and undo keeps some.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::{DirEntry, WalkBuilder};

use super::paths::data_inside;
use super::tracked::Tracked;
use crate::store::Places;
use crate::sync::Locked;

/// Whose ignore files count.
#[derive(Clone, Copy, PartialEq)]
pub enum IgnoreFiles {
    /// git's, and none from above the project.
    Git,
    /// Also `.ignore`, and those above the project, as for ripgrep.
    All,
    /// All but the user's global one, which takes a tenth of start-up to find.
    Local,
}

/// An entry that a walk has come to.
pub struct Candidate<'a> {
    pub absolute: &'a Path,
    /// Absolute in an added folder.
    pub relative: &'a Path,
    pub is_folder: bool,
    /// A rule names it, or a folder between it and the walk's start.
    pub is_ignored: bool,
}

impl Candidate<'_> {
    /// For a folder: whether git tracks anything in it.
    pub fn is_in(&self, tracked: &Tracked) -> bool {
        if self.is_folder { tracked.has_any_in(self.relative) } else { tracked.has(self.relative) }
    }
}

/// A walk of `start` and of what `admit` lets in. It follows no link, and never enters space's own data.
pub fn walker(
    places: &Places,
    start: &Path,
    files: IgnoreFiles,
    admit: impl Fn(&Candidate) -> bool + Send + Sync + 'static,
) -> WalkBuilder {
    let is_git_alone = files == IgnoreFiles::Git;
    let mut rules = WalkBuilder::new(start);
    rules.hidden(false).ignore(!is_git_alone).parents(!is_git_alone).git_global(files != IgnoreFiles::Local);
    // Outside a repository, a `.gitignore` still says what is clutter.
    rules.require_git(!is_git_alone && places.root.join(".git").exists()).current_dir(&places.root);
    let matcher = Mutex::new(rules.build_matchers().remove(0));
    let without_rules = Mutex::new(Vec::from_iter(has_endless_rules(start).then(|| start.to_owned())));

    let (root, top, data) = (places.root.clone(), start.to_owned(), data_inside(places));
    let mut walker = unfiltered(start);
    walker.filter_entry(move |entry| {
        let (absolute, is_folder) = (entry.path(), is_folder(entry));
        if is_folder && data.as_deref() == Some(absolute) {
            return false;
        }
        let below = absolute.strip_prefix(&top).unwrap_or(absolute);
        let relative = if top == root { below } else { absolute.strip_prefix(&root).unwrap_or(absolute) };
        let has_rules = !without_rules.locked().iter().any(|folder| absolute.starts_with(folder));
        let is_ignored = has_rules && matcher.locked().matched(below, is_folder).is_ignore();
        if is_folder && !is_ignored && has_endless_rules(absolute) {
            without_rules.locked().push(absolute.to_owned());
        }
        admit(&Candidate { absolute, relative, is_folder, is_ignored })
    });
    walker
}

/// The walk of a listing or a search. It takes in dotfiles, and leaves out `.git` and the untracked, ignored files.
pub fn visible(places: &Places, start: &Path, files: IgnoreFiles, tracked: Arc<Tracked>) -> WalkBuilder {
    walker(places, start, files, move |entry| {
        !entry.relative.ends_with(".git") && (!entry.is_ignored || entry.is_in(&tracked))
    })
}

/// Every regular file at or under `top`, whatever ignore files say.
pub fn all_files(top: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = unfiltered(top).build().flatten();
    entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())).map(DirEntry::into_path)
}

pub fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn unfiltered(start: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(start);
    walker.standard_filters(false);
    walker
}

/// Whether an ignore file in the folder is a pipe or a device, which could be read for ever.
fn has_endless_rules(folder: &Path) -> bool {
    let is_endless = |name: &&str| folder.join(name).metadata().is_ok_and(|file| !file.is_file() && !file.is_dir());
    [".gitignore", ".ignore"].iter().any(is_endless)
}
