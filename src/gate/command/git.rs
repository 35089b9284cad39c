//! Which git commands only read, and which of those would show a secret file that the repository holds.

use std::path::Path;

use super::files::Files;
use super::programs::has_option;
use super::words::Word;
use crate::event::CommandKind::{self, Other, ReadOnly, Secret, Stage};
use crate::workspace::is_secret;

/// They show names and commits, never a file's contents.
#[rustfmt::skip]
const LISTING: &[&str] = &[
    "ls-files", "ls-tree", "rev-parse", "rev-list", "describe", "shortlog", "merge-base", "show-ref", "for-each-ref",
    "check-ignore", "name-rev", "count-objects", "version", "--version",
];
const DOES_MORE: &str =
    "-O --output --ext-diff --no-index --open-files-in-pager --pathspec-from-file --no-exclude-standard";
const SHOWS_PATCHES: &str = "-p -u -c -L -U --patch --patch-with-stat --patch-with-raw --cc --dd --unified --word-diff \
    --color-words --remerge-diff --diff-merges --binary --check";
const SHOWS_NAMES: &[&str] = &["--stat", "--name-only", "--name-status", "--numstat", "--shortstat", "-s", "--quiet"];
#[rustfmt::skip]
const LIST_OPTIONS: &[&str] = &[
    "-a", "-r", "-v", "-vv", "-av", "-avv", "-l", "-n", "--all", "--list", "--remotes", "--verbose", "--show-current",
    "--merged", "--no-merged", "--no-color",
];

/// The subcommand and its arguments.
pub fn after_options(mut words: &[String]) -> &[String] {
    while let Some(option) = words.first().filter(|word| word.starts_with('-')) {
        let has_value = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"].contains(&option.as_str());
        words = words.get(1 + usize::from(has_value)..).unwrap_or_default();
    }
    words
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
    let shows_contents = match (subcommand, rest) {
        ("add", _) if rest.iter().any(|word| files.names_secret(word)) => return Secret,
        ("add", _) => return listed.max(Stage),
        ("branch" | "tag" | "remote", _) if only_lists => false,
        ("branch" | "tag", ["-l" | "--list", pattern]) if !pattern.starts_with('-') => false,
        ("stash" | "worktree", ["list"]) | ("reflog", []) | ("remote", ["get-url", _]) => false,
        ("config", ["user.name" | "user.email"] | ["--get", "user.name" | "user.email"]) => false,
        _ if LISTING.contains(&subcommand) => false,
        ("status", _) => has_option(rest, "-v --verbose"),
        ("log", _) => has_option(rest, SHOWS_PATCHES),
        ("diff" | "show", _) if rest.iter().any(|word| SHOWS_NAMES.contains(word)) => {
            has_option(rest, SHOWS_PATCHES) || rest.iter().any(|word| word.contains(':') && !word.starts_with('-'))
        }
        ("diff" | "show" | "grep" | "blame", _) => true,
        ("cat-file", _) if rest.iter().any(|word| names_secret(word, files)) => return Secret,
        _ => return Other,
    };
    if shows_contents && (rest.iter().any(|word| names_secret(word, files)) || shows_secret(subcommand, rest, files)) {
        return Secret;
    }
    if has_option(rest, DOES_MORE) || subcommand == "grep" && has_option(rest, "--untracked") { Other } else { listed }
}

/// A file in the history needn't exist any more: `HEAD~3:.env`, `-- .env`.
fn names_secret(word: &str, files: &Files) -> bool {
    files.names_secret(word) || word.rsplit(':').next().is_some_and(|path| is_secret(Path::new(path)))
}

/// Whether a secret file that git tracks is among those that the command may print.
fn shows_secret(subcommand: &str, arguments: &[&str], files: &Files) -> bool {
    let operands: Vec<_> = arguments.iter().filter(|word| !word.starts_with('-')).collect();
    let names_one_file = |word: &&&str| word.split_once(':').is_some_and(|(commit, _)| !commit.is_empty());
    if subcommand == "blame" || subcommand == "show" && !operands.is_empty() && operands.iter().all(names_one_file) {
        return false;
    }
    files.folders.iter().any(|folder| {
        let Ok(repository) = git2::Repository::discover(folder) else { return false };
        let (Ok(index), Some(top)) = (repository.index(), repository.workdir()) else { return false };
        let as_path = |word: &&&str| dunce::canonicalize(folder.join(word)).ok();
        // Paths come last. Before `--`, grep's first operand is its pattern.
        let skipped = usize::from(subcommand == "grep");
        let mut paths: Vec<_> = operands.iter().skip(skipped).rev().map_while(as_path).collect();
        let is_uncommitted_diff = subcommand == "diff" && (paths.len() == operands.len() || operands == [&"HEAD"]);
        // With other options about, what looks like a path may be an option's value.
        let is_plain =
            |word: &&str| !word.starts_with('-') || ["--", "-p", "-n", "-i", "--cached", "--staged"].contains(word);
        if !arguments.iter().all(is_plain) {
            paths.clear();
        }
        let tracked = index.iter().map(|entry| String::from_utf8_lossy(&entry.path).into_owned());
        tracked.filter(|path| is_secret(Path::new(path))).any(|path| {
            let is_selected = paths.is_empty() || paths.iter().any(|selected| top.join(&path).starts_with(selected));
            let is_unchanged = || repository.status_file(Path::new(&path)).is_ok_and(|status| status.is_empty());
            is_selected && !(is_uncommitted_diff && is_unchanged())
        })
    })
}
