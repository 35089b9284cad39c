//! What the model has read, by content, so that it never writes over something that it doesn't know.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};

use super::node::Hash;
use super::paths::display;
use crate::sync::Locked;

#[derive(Default)]
pub struct Seen {
    files: Mutex<HashMap<PathBuf, Reading>>,
    everything: AtomicBool,
}

struct Reading {
    hash: Hash,
    /// The first line not yet read; `None` once all were.
    next_line: Option<usize>,
}

impl Seen {
    pub fn add_whole(&self, path: PathBuf, bytes: &[u8]) {
        self.files.locked().insert(path, Reading { hash: Hash::of(bytes), next_line: None });
    }

    pub fn assume_all(&self) {
        self.everything.store(true, Ordering::Relaxed);
    }

    pub fn forget(&self) {
        self.files.locked().clear();
    }

    pub fn add_lines(&self, path: &Path, bytes: &[u8], lines: RangeInclusive<usize>, to_the_end: bool) {
        let hash = Hash::of(bytes);
        let mut files = self.files.locked();
        let known = files.get(path).filter(|reading| reading.hash == hash);
        let next_line = match known.map_or(Some(1), |reading| reading.next_line) {
            Some(next) if *lines.start() <= next => (!to_the_end).then(|| next.max(lines.end() + 1)),
            unchanged => unchanged,
        };
        files.insert(path.to_owned(), Reading { hash, next_line });
    }

    /// The model knows the result of its own change to a file that it knew, or that it made.
    pub fn follow_write(&self, path: &Path, before: Option<Hash>, after: Hash) {
        let mut files = self.files.locked();
        match (before, files.get_mut(path)) {
            (None, _) => drop(files.insert(path.to_owned(), Reading { hash: after, next_line: None })),
            (Some(before), Some(reading)) if reading.hash == before => reading.hash = after,
            _ => {}
        }
    }

    pub fn require(&self, path: &Path, hash: Hash) -> Result<()> {
        let name = display(path);
        match self.files.locked().get(path) {
            _ if self.everything.load(Ordering::Relaxed) => Ok(()),
            None => bail!("{name} exists, and you have not read it. Read it first, or edit a part of it"),
            Some(reading) if reading.hash != hash => {
                bail!("{name} has changed since you read it. Read it again, and keep that change")
            }
            Some(Reading { next_line: Some(line), .. }) => {
                bail!("you have read only a part of {name}. Read on from line {line}, or edit a part of it")
            }
            Some(_) => Ok(()),
        }
    }
}
