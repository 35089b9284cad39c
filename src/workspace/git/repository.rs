//! Reads refs and settings without starting a program, and swaps a new commit for its signed twin.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use git2::{Commit, ErrorCode, Oid, Repository, RepositoryState};

pub(crate) struct Git {
    repository: Repository,
}

/// The command that makes a signed twin of a commit, and prints its id.
///
/// Keys are hidden from the sandbox, and hooks must stay inside it. So the commit is made there unsigned, and only
/// `git commit-tree`, which runs no hook and no filter, needs to leave.
pub(crate) struct Signing {
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub message: Vec<u8>,
    unsigned: Oid,
}

/// `root` is the top of the work tree.
pub(crate) fn require_repository(root: &Path) -> Result<()> {
    ensure!(root.join(".git").exists(), "This project is not a git repository. `git init` makes it one.");
    Ok(())
}

impl Git {
    /// Fails for a format that libgit2 lacks.
    pub fn open(root: &Path) -> Result<Self> {
        Ok(Self { repository: Repository::open(root)? })
    }

    /// None on a detached head.
    pub fn branch(&self) -> Result<Option<String>> {
        let head = self.repository.find_reference("HEAD")?;
        Ok(head.symbolic_target_bytes().map(|name| lossy(name.strip_prefix(b"refs/heads/").unwrap_or(name))))
    }

    /// A merge or the like that is under way.
    pub(super) fn operation(&self) -> Option<&'static str> {
        operation_name(self.repository.state())
    }

    pub fn signs_commits(&self) -> bool {
        self.repository.config().and_then(|config| config.get_bool("commit.gpgsign")).unwrap_or(false)
    }

    pub fn signing_of_head(&self) -> Result<Signing> {
        let commit = self.head()?.context("git made no commit")?;
        let mut arguments = vec!["commit-tree".into(), "-S".into(), commit.tree_id().to_string()];
        arguments.extend(commit.parent_ids().flat_map(|parent| ["-p".into(), parent.to_string()]));
        // In a cherry-pick the author is someone else.
        let author = commit.author();
        let (when, offset) = (author.when(), author.when().offset_minutes().abs());
        let env = [
            ("GIT_AUTHOR_NAME", lossy(author.name_bytes())),
            ("GIT_AUTHOR_EMAIL", lossy(author.email_bytes())),
            ("GIT_AUTHOR_DATE", format!("@{} {}{:02}{:02}", when.seconds(), when.sign(), offset / 60, offset % 60)),
        ];
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Ok(Signing { arguments, env, message: commit.message_raw_bytes().to_vec(), unsigned: commit.id() })
    }

    /// Moves HEAD to the `signed` commit, or without one, to where it was. A HEAD that moved meanwhile stays.
    pub fn finish_signing(&self, signing: &Signing, signed: Option<&str>) -> Result<()> {
        let mut head = self.repository.head()?;
        if head.target() != Some(signing.unsigned) {
            anyhow::bail!("HEAD moved while the commit {} was being signed, so it is unsigned", signing.unsigned);
        }
        let parents: Vec<_> = self.repository.find_commit(signing.unsigned)?.parent_ids().collect();
        match (signed, parents.split_first()) {
            (Some(signed), _) => drop(head.set_target(self.repository.revparse_single(signed)?.id(), "commit: sign")?),
            (None, None) => head.delete()?,
            (None, Some((first, merged))) => {
                head.set_target(*first, "commit: signing failed")?;
                if !merged.is_empty() {
                    let ids: String = merged.iter().map(|id| format!("{id}\n")).collect();
                    std::fs::write(self.repository.path().join("MERGE_HEAD"), ids)?;
                }
            }
        }
        Ok(())
    }

    fn head(&self) -> Result<Option<Commit<'_>>> {
        match self.repository.head() {
            Err(error) if error.code() == ErrorCode::UnbornBranch => Ok(None),
            head => Ok(Some(head.and_then(|head| head.peel_to_commit()).context("Cannot read git's HEAD")?)),
        }
    }
}

fn operation_name(state: RepositoryState) -> Option<&'static str> {
    use RepositoryState::*;
    match state {
        Clean => None,
        Merge => Some("merge"),
        Revert | RevertSequence => Some("revert"),
        CherryPick | CherryPickSequence => Some("cherry-pick"),
        Bisect => Some("bisect"),
        Rebase | RebaseInteractive | RebaseMerge | ApplyMailbox | ApplyMailboxOrRebase => Some("rebase"),
    }
}

pub(super) fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
