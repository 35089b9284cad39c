//! Lists the project's files, and has what a search shares with that: globs, and results in a fixed order.

use std::collections::BinaryHeap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use globset::{GlobBuilder, GlobMatcher};
use ignore::{WalkBuilder, WalkState};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::paths::{Bounds, Location, display};
use super::read::missing;
use super::walk::is_folder;
use crate::sync::Locked;

/// A listing stops after this many entries, and says so.
const MAX_WALKED: usize = 2_000_000;

#[derive(Default)]
pub struct ListOptions {
    pub glob: Option<String>,
    /// 1 is the folder's own entries.
    pub depth: Option<usize>,
    pub folders: bool,
    pub limit: usize,
}

#[derive(Debug, Serialize)]
pub struct FileList {
    /// The first in order. A folder's path ends in a slash.
    pub paths: Vec<String>,
    pub total: usize,
    /// Whether the walk stopped early, so that there are more than `total`.
    pub partial: bool,
}

/// `walker` begins at `start`.
pub fn list(
    bounds: &Bounds,
    start: &Location,
    mut walker: WalkBuilder,
    options: &ListOptions,
    stop: &CancellationToken,
) -> Result<FileList> {
    ensure!(start.absolute.exists(), missing(&start.relative));
    if start.absolute.is_dir() {
        start.absolute.read_dir().with_context(|| format!("cannot list {}", start.name()))?;
    }
    let glob = options.glob.as_deref().map(|glob| Glob::new(glob, start)).transpose()?;
    let (first, walked) = (First::new(options.limit), AtomicUsize::new(0));
    walker.max_depth(options.depth).build_parallel().run(|| {
        Box::new(|entry| {
            if let Ok(entry) = entry {
                let (path, is_folder) = (bounds.relative(entry.path()), is_folder(&entry));
                let is_wanted = !is_folder || (options.folders && entry.depth() > 0);
                if is_wanted && glob.as_ref().is_none_or(|glob| glob.matches(path)) {
                    first.add([display(path) + if is_folder { "/" } else { "" }], 1);
                }
            }
            let goes_on = !stop.is_cancelled() && walked.fetch_add(1, Ordering::Relaxed) < MAX_WALKED;
            if goes_on { WalkState::Continue } else { WalkState::Quit }
        })
    });
    ensure!(!stop.is_cancelled(), "the listing was interrupted");
    let (paths, total) = first.finish();
    Ok(FileList { paths, total, partial: walked.into_inner() > MAX_WALKED })
}

/// Without a slash it matches names at any depth; with one, paths from the root or from where the walk starts.
pub struct Glob<'a> {
    matcher: GlobMatcher,
    has_slash: bool,
    start: &'a Path,
}

impl<'a> Glob<'a> {
    pub fn new(pattern: &str, start: &'a Location) -> Result<Self> {
        // As in many editors, a pattern in lower case matches either case.
        let glob = GlobBuilder::new(pattern.strip_prefix("./").unwrap_or(pattern))
            .literal_separator(true)
            .case_insensitive(!pattern.contains(char::is_uppercase))
            .build()
            .context("the pattern is not a glob such as *.py or src/**/*.ts")?;
        // Building a set reports a pattern that is too complex, where a lone matcher would panic.
        globset::GlobSet::new([&glob]).context("the glob is too complex; send a shorter one")?;
        Ok(Self { matcher: glob.compile_matcher(), has_slash: pattern.contains('/'), start: &start.relative })
    }

    pub fn matches(&self, relative: &Path) -> bool {
        let is_match = |path: &Path| self.matcher.is_match(path);
        match self.has_slash {
            true => is_match(relative) || relative.strip_prefix(self.start).is_ok_and(is_match),
            false => relative.file_name().is_some_and(|name| is_match(name.as_ref())),
        }
    }
}

/// Counts what several threads find and keeps the first few in order, so that a result never depends on timing.
pub struct First<T> {
    limit: usize,
    found: Mutex<(BinaryHeap<T>, usize)>,
}

impl<T: Ord> First<T> {
    pub fn new(limit: usize) -> Self {
        Self { limit, found: Mutex::new((BinaryHeap::new(), 0)) }
    }

    pub fn add(&self, items: impl IntoIterator<Item = T>, count: usize) {
        let (kept, total) = &mut *self.found.locked();
        *total += count;
        for item in items {
            if kept.len() < self.limit {
                kept.push(item);
            } else if let Some(mut last) = kept.peek_mut().filter(|last| item < **last) {
                *last = item;
            }
        }
    }

    pub fn finish(self) -> (Vec<T>, usize) {
        let (kept, total) = self.found.into_inner().unwrap_or_else(PoisonError::into_inner);
        (kept.into_sorted_vec(), total)
    }
}
