//! Fetches a pack. The user's own git does the transfer, with their keys and proxies, into a bare repository.
//!
//! Nothing is checked out, so no hook, filter or link of the repository's ever acts.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use git2::{Oid, Repository};

use super::files::{Entry, PackFiles, Tree};
use super::lock::Pin;
use crate::lua::Host;
use crate::store::{create_private_dir, decode_text};
use crate::text::tail;

const MAX_FETCH_BYTES: u64 = 512 << 20;
const MAX_FETCH_TIME: Duration = Duration::from_secs(600);
/// Nothing else runs, and the objects stay packed, so that their size on disk is the size of the transfer.
const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "protocol.ext.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.unpackLimit=1",
];
/// Set inside a git hook, these would aim the fetch at the user's repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
];

/// The files at the pin's commit, or without one the newest, and the pin that describes them.
pub async fn fetch(host: &Host, pin: &Pin) -> Result<(Pin, PackFiles)> {
    pin.check_source()?;
    let (commit, files) = if pin.is_git() {
        let (commit, files) = from_git(host, pin).await.with_context(|| format!("cannot fetch {}", pin.source))?;
        (Some(commit), files)
    } else {
        (None, PackFiles::read(&host.places.root.join(&pin.source).join(pin.folder.as_deref().unwrap_or_default()))?)
    };
    Ok((Pin { commit, sha256: files.hash(), ..pin.clone() }, files))
}

async fn from_git(host: &Host, pin: &Pin) -> Result<(String, PackFiles)> {
    ensure!(!host.config.offline || pin.source.starts_with("file://"), "config.toml has `offline = true`");
    create_private_dir(&host.places.data)?;
    let scratch = tempfile::Builder::new().prefix("fetching-").tempdir_in(&host.places.data)?;
    let mut options = git2::RepositoryInitOptions::new();
    Repository::init_opts(scratch.path(), options.bare(true).external_template(false))?;

    let wanted = pin.commit.as_deref().or(pin.reference.as_deref()).unwrap_or("HEAD");
    let (one, mut revision) = (format!("{wanted}:refs/pack"), "refs/pack");
    match run_fetch(host, scratch.path(), &["--depth=1", "--", &pin.source, &one]).await? {
        Ok(()) => {}
        // Not every server hands out a commit by its id, and none by the start of it.
        Err(_) if wanted.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            let all = ["--", &pin.source, "refs/heads/*:refs/remotes/origin/*", "refs/tags/*:refs/tags/*"];
            run_fetch(host, scratch.path(), &all).await??;
            revision = wanted;
        }
        Err(error) if error.to_string().contains("shallow") => {
            run_fetch(host, scratch.path(), &["--", &pin.source, &one]).await??;
        }
        Err(error) => return Err(error),
    }
    let repository = Repository::open_bare(scratch.path())?;
    let commit = repository.revparse_single(revision).and_then(|object| object.peel_to_commit()).ok();
    let commit = commit.with_context(|| format!("it has no commit {wanted}; `space pack update` takes the newest"))?;
    let mut root = commit.tree_id();
    if let Some(folder) = &pin.folder {
        let entry = commit.tree()?.get_path(Path::new(folder)).ok();
        let entry = entry.filter(|entry| entry.kind() == Some(git2::ObjectType::Tree));
        root = entry.with_context(|| format!("it has no folder {folder} at {wanted}"))?.id();
    }
    Ok((commit.id().to_string(), PackFiles::collect(&repository, root)?))
}

/// The inner error is git's own refusal, after which another way may work.
async fn run_fetch(host: &Host, repository: &Path, arguments: &[&str]) -> Result<Result<()>> {
    let git = host.env.which("git").context("git is not on PATH; install it")?;
    let (mut command, log) = (tokio::process::Command::new(git), repository.join("fetch.log"));
    let inherited = host.env.iter().filter(|(name, _)| !REPOSITORY_VARIABLES.iter().any(|variable| name == variable));
    command.env_clear().envs(inherited).env("GIT_DIR", repository).env("LC_ALL", "C").current_dir(repository);
    if !host.gate.grants().interactive {
        command.env("GIT_TERMINAL_PROMPT", "0");
    }
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    command.args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"]).args(arguments);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(std::fs::File::create(&log)?).kill_on_drop(true);
    let (mut child, began) = (command.spawn().context("cannot start git")?, Instant::now());
    loop {
        let ended = tokio::time::timeout(Duration::from_millis(100), child.wait()).await;
        let files = ignore::WalkBuilder::new(repository).standard_filters(false).build().flatten();
        let bytes: u64 = files.filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        ensure!(bytes <= MAX_FETCH_BYTES, "it is over the limit of 512 MB; give the pack a repository of its own");
        match ended.ok().transpose()? {
            Some(status) if status.success() => return Ok(Ok(())),
            Some(_) => {
                let said = decode_text(&std::fs::read(&log)?);
                return Ok(Err(anyhow::anyhow!("git says: {}", tail(said.trim(), 2000))));
            }
            None if began.elapsed() > MAX_FETCH_TIME => bail!("git didn't finish in 10 minutes"),
            None => {}
        }
    }
}

impl Tree for Repository {
    type Id = Oid;

    fn list(&self, folder: &Oid) -> Result<Vec<(String, Entry<Oid>)>> {
        let (tree, objects) = (self.find_tree(*folder)?, self.odb()?);
        let describe = |entry: git2::TreeEntry| {
            let kind = match entry.filemode() {
                0o040_000 => Entry::Folder(entry.id()),
                0o100_644 | 0o100_755 => Entry::File(entry.id(), objects.read_header(entry.id())?.0 as u64),
                _ => Entry::Other,
            };
            Ok((String::from_utf8_lossy(entry.name_bytes()).into_owned(), kind))
        };
        tree.iter().map(describe).collect()
    }

    fn read(&self, file: &Oid) -> Result<Vec<u8>> {
        Ok(self.find_blob(*file)?.content().to_vec())
    }
}
