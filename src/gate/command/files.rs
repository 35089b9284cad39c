//! Finds out which files a command's arguments lead to: the project's, secret ones, or something outside.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use ignore::WalkBuilder;

use super::words::Word;
use crate::event::CommandKind::{self, Other, ReadOnly, Secret};
use crate::workspace::is_secret;

/// Entries searched for a secret under a folder that a command reads whole.
const MAX_ENTRIES: usize = 500_000;
/// Option letters that may come before a value in one word, as in `-rnf.env`.
const MAX_CLUSTER: usize = 16;

pub struct Files<'a> {
    pub root: &'a Path,
    pub folders: &'a BTreeSet<PathBuf>,
}

/// Which files under a folder a program reads.
#[derive(Default)]
pub struct Descent {
    /// It skips hidden and ignored files, as ripgrep does.
    pub skips_ignored: bool,
    pub follows_links: bool,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub exclude_folders: Vec<String>,
}

impl Files<'_> {
    /// The word may name a file whose contents are read.
    pub fn read(&self, word: &Word) -> CommandKind {
        if self.names_secret(&word.text) { Secret } else { self.list(word) }
    }

    /// The word may name a file of which only the name, the size and the like are shown.
    pub fn list(&self, word: &Word) -> CommandKind {
        let is_outside = |name: &str| {
            !["/dev/null", "/dev/stdin"].contains(&name)
                && self.folders.iter().any(|folder| self.leaves_project(&folder.join(name)))
        };
        // Of an option, only a value after `=` is surely a path; `-d/` isn't.
        let mut names = names(&word.text).filter(|name| *name != "/" || word.text == "/" || word.text.ends_with("=/"));
        if !word.is_known || names.any(is_outside) { Other } else { ReadOnly }
    }

    pub fn names_secret(&self, text: &str) -> bool {
        let mut paths = names(text).flat_map(|name| self.folders.iter().map(move |folder| folder.join(name)));
        paths.any(|path| self.is_secret(&path))
    }

    /// The program reads whatever lies under `name`.
    pub fn descend(&self, name: &str, descent: &Descent) -> CommandKind {
        let filters = [&descent.include, &descent.exclude, &descent.exclude_folders].map(|globs| {
            let globs = globs.iter().map(|glob| globset::Glob::new(glob));
            globs.collect::<Result<Vec<_>, _>>().and_then(globset::GlobSet::new).unwrap_or_default()
        });
        let [include, exclude, exclude_folders] = filters;
        let tops = self.folders.iter().map(|folder| folder.join(name));
        for top in tops.filter(|path| path.is_dir() && !self.leaves_project(path)) {
            let skipped = exclude_folders.clone();
            let mut walk = WalkBuilder::new(top);
            walk.standard_filters(descent.skips_ignored).git_global(false).follow_links(descent.follows_links);
            walk.filter_entry(move |entry| {
                !(entry.file_type().is_some_and(|kind| kind.is_dir()) && skipped.is_match(entry.file_name()))
            });
            for (count, entry) in walk.build().flatten().enumerate() {
                let (name, path) = (entry.file_name(), entry.path());
                let is_followed = descent.follows_links && entry.path_is_symlink();
                if count > MAX_ENTRIES || is_followed && self.leaves_project(path) {
                    return Other;
                }
                let is_secret = self.looks_secret(path) || is_followed && self.is_secret(path);
                let is_read = || (include.is_empty() || include.is_match(name)) && !exclude.is_match(name);
                if is_secret && entry.file_type().is_some_and(|kind| kind.is_file()) && is_read() {
                    return Secret;
                }
            }
        }
        ReadOnly
    }

    /// The project's folder that `cd name` leads to from `folder`.
    pub fn enter(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        // After a link, `cd ..` goes back the way it came, so only paths without links are followed.
        let mut path = PathBuf::new();
        for part in folder.join(name).components() {
            match part {
                Component::ParentDir => _ = path.pop(),
                part => path.push(part),
            }
        }
        let real = dunce::canonicalize(folder.join(name)).ok()?;
        (real == path && real.is_dir() && real.starts_with(self.root)).then_some(real)
    }

    fn is_secret(&self, path: &Path) -> bool {
        dunce::canonicalize(path)
            .is_ok_and(|real| !real.is_dir() && (self.looks_secret(path) || self.looks_secret(&real)))
    }

    fn looks_secret(&self, path: &Path) -> bool {
        is_secret(path.strip_prefix(self.root).unwrap_or(path))
    }

    /// A word such as `/api/users` leads nowhere, and is no path at all.
    fn leaves_project(&self, path: &Path) -> bool {
        // /proc/self means another process to the command than it does here.
        if path.starts_with("/proc") || path.starts_with("/dev") && !path.starts_with(self.root) {
            return true;
        }
        let Some((existing, real)) = path.ancestors().find_map(|part| Some((part, dunce::canonicalize(part).ok()?)))
        else {
            return false;
        };
        !real.starts_with(self.root) && (existing == path || existing.parent().is_some())
    }
}

/// The paths that a word might hold: itself, a value after `=`, or a value glued to a short option.
fn names(word: &str) -> impl Iterator<Item = &str> {
    let letters = word.strip_prefix('-').unwrap_or_default();
    let count = letters.bytes().take(MAX_CLUSTER).take_while(u8::is_ascii_alphanumeric).count();
    let glued = (1..=count).filter_map(move |at| letters.get(at..));
    let value = word.split_once('=').map(|(_, value)| value);
    [word].into_iter().chain(value).chain(glued).filter(|name| !name.is_empty())
}
