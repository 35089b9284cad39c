//! Status, diffs and history from git itself, since only git knows sparse checkouts, LFS and its newer formats.
//!
//! A repository's settings can name programs, so git is confined like any command that runs unasked.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::repository::{Git, lossy, require_repository};
use crate::process::{Program, Protection, Request, Runner};
use crate::secrets::{Secrets, Tracking};
use crate::workspace::paths::display;

const MAX_DIFF_BYTES: usize = 8 << 20;
const TIMEOUT: Duration = Duration::from_secs(120);
const SHORT_ID_DIGITS: usize = 7;
/// A larger file is shown as binary. LFS needs a folder that it may write.
const START: &str = r#"exec git --no-optional-locks -c core.quotePath=false -c core.fsmonitor=false \
    -c core.bigFileThreshold=4m -c "lfs.storage=${TMPDIR:-/tmp}/lfs" "$@""#;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Status {
    /// None on a detached head.
    pub branch: Option<String>,
    /// The abbreviated id of HEAD; none before the first commit.
    pub commit: Option<String>,
    /// A merge or the like that is under way.
    pub operation: Option<&'static str>,
    pub files: Vec<FileStatus>,
}

#[derive(Debug, Serialize)]
pub(crate) struct FileStatus {
    pub path: String,
    /// The path before a staged rename.
    pub from: Option<String>,
    pub staged: Option<&'static str>,
    pub unstaged: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub(crate) struct LogEntry {
    pub id: String,
    pub date: String,
    pub author: String,
    pub subject: String,
}

pub(crate) struct Reader<'a> {
    pub root: &'a Path,
    pub runner: &'a Runner,
    pub secrets: &'a Secrets,
    pub cancel: &'a CancellationToken,
}

impl Reader<'_> {
    pub fn status(&self) -> Result<Status> {
        let output = self.git(&["status", "--porcelain=v2", "--branch", "--untracked-files=normal", "-z"])?;
        let mut status =
            Status { operation: Git::open(self.root).ok().and_then(|git| git.operation()), ..Status::default() };
        let mut records = output.split('\0');
        while let Some((kind, record)) = records.next().and_then(|record| record.split_once(' ')) {
            let field = |number: usize| record.splitn(number + 1, ' ').last().unwrap_or_default().to_owned();
            let [staged, unstaged] = [0, 1].map(|side| record.as_bytes().get(side).copied().and_then(change_name));
            let only = |path, change| FileStatus { path, from: None, staged: None, unstaged: Some(change) };
            match (kind, record.split_once(' ')) {
                ("#", Some(("branch.oid", id))) if id != "(initial)" => {
                    status.commit = id.get(..SHORT_ID_DIGITS).map(str::to_owned);
                }
                ("#", Some(("branch.head", name))) if name != "(detached)" => status.branch = Some(name.into()),
                ("1", _) => status.files.push(FileStatus { path: field(7), from: None, staged, unstaged }),
                ("2", _) => {
                    let from = records.next().map(str::to_owned);
                    status.files.push(FileStatus { path: field(8), from, staged, unstaged });
                }
                ("u", _) => status.files.push(only(field(9), "conflicted")),
                ("?", _) => status.files.push(only(record.into(), "untracked")),
                _ => {}
            }
        }
        for path in self.changed_secrets() {
            match status.files.iter_mut().find(|file| file.path == path) {
                Some(file) => file.unstaged = file.unstaged.or(Some("modified")),
                None => status.files.push(FileStatus { path, from: None, staged: None, unstaged: Some("modified") }),
            }
        }
        status.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(status)
    }

    /// The unified diff of what is staged, or else of what is not. `path` narrows it to a file, folder or glob.
    /// A secret file is only named.
    pub fn diff(&self, path: &str, staged: bool) -> Result<String> {
        let diff = |form: &[&str], paths: &[String]| {
            let side: &[&str] = if staged { &["diff", "--cached"] } else { &["diff"] };
            let plain = [
                "--find-renames",
                "--no-color",
                "--no-ext-diff",
                "--no-textconv",
                "--src-prefix=a/",
                "--dst-prefix=b/",
            ];
            self.git(&[side, &plain, form, &["--"], &Vec::from_iter(paths.iter().map(String::as_str))].concat())
        };
        // A secret file that was renamed shows as such only beside its old name.
        let (listed, mut paths) = (diff(&["--name-status", "-z"], &[])?, vec![format!("./{path}")]);
        let (mut fields, mut withheld) = (listed.split('\0'), Vec::new());
        while let Some(kind) = fields.next().and_then(|kind| kind.bytes().next()) {
            let names = Vec::from_iter(fields.by_ref().take(if matches!(kind, b'R' | b'C') { 2 } else { 1 }));
            if kind == b'U' || names.iter().any(|name| self.secrets.is_secret(Path::new(name))) {
                paths.extend(names.iter().map(|name| format!(":(exclude,literal){name}")));
                withheld.extend(names.last().map(|name| (name.to_string(), change_name(kind).unwrap_or("modified"))));
            }
        }
        withheld.extend(self.changed_secrets().into_iter().filter(|_| !staged).map(|name| (name, "modified")));
        withheld.sort();
        withheld.dedup_by(|next, first| next.0 == first.0);
        let mut text = diff(&[], &paths)?;
        for (name, change) in withheld.iter().filter(|(name, _)| path == "." || Path::new(name).starts_with(path)) {
            let why = if *change == "conflicted" {
                "read the file to see both sides"
            } else {
                "a secret file, so its contents are not shown"
            };
            writeln!(text, "[{name}: {change}; {why}]")?;
        }
        Ok(text)
    }

    /// The newest commits that lead to HEAD.
    pub fn log(&self, limit: usize) -> Result<Vec<LogEntry>> {
        let (limit, format) = (format!("--max-count={limit}"), "--format=%h%x00%as%x00%an%x00%s");
        let output = self.git(&[
            "log",
            "--no-show-signature",
            "--encoding=UTF-8",
            "--ignore-missing",
            &limit,
            format,
            "HEAD",
            "--",
        ])?;
        let entry = |line: &str| {
            let [id, date, author, subject] =
                Vec::from_iter(line.splitn(4, '\0').map(str::to_owned)).try_into().ok()?;
            Some(LogEntry { id, date, author, subject })
        };
        Ok(output.lines().filter_map(entry).collect())
    }

    /// The sandbox hides them from git.
    fn changed_secrets(&self) -> Vec<String> {
        let changed = self.secrets.with_tracking().into_iter().filter(|(_, tracking)| *tracking == Tracking::Changed);
        changed.map(|(path, _)| display(&path)).collect()
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        require_repository(self.root)?;
        if let Protection::None(_) = self.runner.protection() {
            let settings = std::fs::read_to_string(self.root.join(".git/config")).unwrap_or_default().to_lowercase();
            let names_programs = ["[filter", "[include", "[submodule"].iter().any(|start| settings.contains(start));
            ensure!(
                !names_programs,
                "This repository may make git run programs, with no sandbox here. Run git as a command."
            );
        }
        let start =
            if cfg!(windows) { &["git", "-c", "core.fsmonitor=false"][..] } else { &["/bin/sh", "-c", START, "git"] };
        let program = Program::Argv(start.iter().chain(arguments).map(|word| word.to_string()).collect());
        let request = Request::new(program, self.root.to_owned());
        let request = Request { unasked: true, read_only: true, max_output: MAX_DIFF_BYTES, ..request };
        match self.runner.run(request, TIMEOUT, self.cancel)? {
            outcome if outcome.code == Some(0) => Ok(lossy(&outcome.stdout)),
            outcome if outcome.timed_out => bail!("git gave no answer in {} s", TIMEOUT.as_secs()),
            outcome => bail!("git failed: {}", lossy(&outcome.stderr).trim()),
        }
    }
}

fn change_name(letter: u8) -> Option<&'static str> {
    match letter {
        b'A' | b'C' => Some("added"),
        b'D' => Some("deleted"),
        b'R' => Some("renamed"),
        b'M' | b'T' => Some("modified"),
        b'U' => Some("conflicted"),
        _ => None,
    }
}
