//! Which git commands only read, and which stage.

use std::path::Path;

use super::files::Files;
use super::words::{Word, has_option};
use crate::event::CommandKind::{self, Other, ReadOnly, Secret, Stage};

/// Subcommands that show names and commits, never a file's contents.
#[rustfmt::skip]
const LISTING: &[&str] = &[
    "ls-files", "ls-tree", "rev-parse", "rev-list", "describe", "shortlog", "merge-base", "show-ref", "for-each-ref",
    "status", "check-ignore", "name-rev", "count-objects", "version", "--version",
];
const DOES_MORE: &str = "--output --pathspec-from-file";
#[rustfmt::skip]
const LIST_OPTIONS: &[&str] = &[
    "-a", "-r", "-v", "-vv", "-av", "-avv", "-l", "-n", "--all", "--list", "--remotes", "--verbose", "--show-current",
    "--no-color",
];
/// With one of these, `branch` and `tag` list whatever else they are given.
const FILTERS: &[&str] = &["-l", "--list", "--contains", "--no-contains", "--merged", "--no-merged", "--points-at"];

/// The subcommand and its arguments.
pub fn after_options(mut words: &[String]) -> &[String] {
    while let Some(option) = words.first().filter(|word| word.starts_with('-')) {
        let has_value = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"].contains(&option.as_str());
        words = words.get(1 + usize::from(has_value)..).unwrap_or_default();
    }
    words
}

/// Whether a part of a line is `git add`.
pub fn stages(parts: &[Vec<String>]) -> bool {
    parts.iter().any(|part| matches!(&part[..], [git, add, ..] if git == "git" && (add == "add" || add == "stage")))
}

pub fn kind(arguments: &[Word], files: &Files) -> CommandKind {
    let is_plain = |word: &&Word| ["--no-pager", "--no-optional-locks", "--literal-pathspecs"].contains(&&*word.text);
    let arguments = &arguments[arguments.iter().take_while(is_plain).count()..];
    let texts: Vec<_> = arguments.iter().map(|word| word.text.as_str()).collect();
    let (subcommand, rest) = match &texts[..] {
        ["-C", folder, next, ..] if arguments[1].is_known && !next.starts_with('-') => {
            let folders: Option<_> = files.folders.iter().map(|from| files.enter(from, folder)).collect();
            return folders.map_or(Other, |folders| kind(&arguments[2..], &Files { folders: &folders, ..*files }));
        }
        [subcommand, rest @ ..] => (*subcommand, rest),
        [] => return Other,
    };
    let listed = arguments.iter().map(|word| files.list(word)).max().unwrap_or(ReadOnly);
    let only_lists = rest.iter().all(|word| LIST_OPTIONS.contains(word));
    let operands = Vec::from_iter(rest.iter().copied().filter(|word| !word.starts_with('-')));
    // A file in the history needn't exist any more: `HEAD~3:.env`, `-- .env`.
    let in_history = |word: &&str| files.secrecy_of(Path::new(word.rsplit(':').next().unwrap_or(word)));
    let named = operands.iter().map(|word| files.secrecy(word).max(in_history(word))).max().unwrap_or(ReadOnly);
    let kind = match (subcommand, rest) {
        ("add" | "stage", _) if files.reach_changed_secret(&operands) => named.max(Secret),
        ("add" | "stage", _) => named.max(Stage),
        ("commit", _) if has_option(rest, "-a --all") && files.reach_changed_secret(&[]) => Secret,
        ("branch" | "tag", _) if has_option(rest, "-d -D -f -m -M --delete --force --move") => Other,
        ("branch" | "tag", _) if rest.iter().any(|word| FILTERS.contains(word)) => ReadOnly,
        ("branch" | "tag" | "remote", _) if only_lists => ReadOnly,
        ("stash", ["list" | "show", ..]) | ("worktree", ["list", ..]) | ("remote", ["get-url", _]) => ReadOnly,
        ("reflog", _) if !matches!(rest, ["expire" | "delete" | "drop" | "write", ..]) => ReadOnly,
        ("config", ["-l" | "--list"] | ["--get" | "--get-all" | "get", _] | ["user.name" | "user.email"]) => ReadOnly,
        ("diff" | "show" | "log" | "grep" | "blame" | "cat-file", _) => named,
        _ if LISTING.contains(&subcommand) => ReadOnly,
        _ => Other,
    };
    kind.max(if has_option(rest, DOES_MORE) { Other } else { listed })
}
