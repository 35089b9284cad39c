//! What can be completed: a `/command` that starts the draft, and an `@file` anywhere in it.

use std::path::Path;

use super::Item;

const MAX_FILES: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Command,
    File,
}

/// The kind of word that ends at the cursor, and what has been typed of it after its sign.
pub fn word(before_cursor: &str) -> Option<(Kind, &str)> {
    let word = before_cursor.rsplit(char::is_whitespace).next()?;
    match word.split_at_checked(1)? {
        ("/", name) if word == before_cursor && !name.contains('/') => Some((Kind::Command, name)),
        ("@", path) => Some((Kind::File, path)),
        _ => None,
    }
}

/// The project's files that no ignore file excludes, shallowest first. Blocks.
pub fn list_files(root: &Path) -> Vec<Item> {
    let mut walk = ignore::WalkBuilder::new(root);
    let walk = walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git").build();
    let files = walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let relative = |entry: ignore::DirEntry| {
        let path = entry.path().strip_prefix(root).ok()?.to_str()?;
        Some((entry.depth(), path.replace(std::path::MAIN_SEPARATOR, "/")))
    };
    let mut paths: Vec<_> = files.filter_map(relative).take(MAX_FILES).collect();
    paths.sort_unstable();
    paths.into_iter().map(|(_, path)| path.into()).collect()
}
