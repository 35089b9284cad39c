//! `space.modules.skill` reads a skill's files: never outside its folder, and never a secret.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::lua::skills::{common_folders, confine};
use crate::lua::{Host, Module, SKILL_FILE, front_matter};
use crate::store::read_text;

const MAX_ENTRIES: usize = 2000;
const MAX_COPIED_BYTES: u64 = 32 << 20;

/// One file of a skill; without `path`, its instructions, its other files and where commands find them.
pub fn read(host: &Host, skill: &Module, path: Option<&str>) -> Result<Value> {
    // A link may have changed since the skill loaded.
    let [_, projects] = common_folders(&host.places);
    if projects.iter().any(|folder| Path::new(&skill.source.path).starts_with(folder)) {
        confine(skill.source.clone(), &host.places.root, &host.secrets).map_err(anyhow::Error::msg)?;
    }
    let folder = dunce::canonicalize(Path::new(&skill.source.path).with_file_name(""))
        .with_context(|| format!("the folder of the skill {} is gone", skill.name))?;
    if let Some(path) = path.filter(|path| !["", ".", SKILL_FILE].contains(&path.trim_start_matches("./"))) {
        return Ok(json!({ "text": read_text(&file_of_skill(host, &folder, Path::new(path))?)? }));
    }
    let mut walk = ignore::WalkBuilder::new(&folder);
    let walk = walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp).build();
    let entries = Vec::from_iter(walk.flatten().take(MAX_ENTRIES + 1));
    let files = Vec::from_iter(entries.iter().filter_map(|entry| {
        let name = entry.path().strip_prefix(&folder).ok().filter(|name| *name != Path::new(SKILL_FILE))?;
        Some((name, file_of_skill(host, &folder, name).ok()?))
    }));
    let is_hidden = || host.secrets.credentials().iter().any(|hidden| folder.starts_with(hidden));
    let copy = || {
        let bytes: u64 = files.iter().filter_map(|(_, real)| Some(real.metadata().ok()?.len())).sum();
        let fits = entries.len() <= MAX_ENTRIES && bytes <= MAX_COPIED_BYTES;
        ensure!(fits, "it has over {MAX_ENTRIES} files or 32 MB; move it to ~/.agents/skills");
        host.runner.share(&format!("skill-{}", skill.name), &files)
    };
    let for_commands = if !files.is_empty() && is_hidden() { copy() } else { Ok(folder.clone()) };
    let for_commands = for_commands.inspect_err(|error| {
        host.events.notice_once(format!("Commands can't reach the skill {}: {error:#}", skill.name));
    });
    Ok(json!({
        "text": front_matter::split(&skill.source.text).unwrap_or_default().1.trim(),
        "files": Vec::from_iter(files.iter().map(|(name, _)| name.to_string_lossy())),
        "folder": for_commands.map(|folder| folder.display().to_string()).unwrap_or_default(),
    }))
}

fn file_of_skill(host: &Host, folder: &Path, path: &Path) -> Result<PathBuf> {
    // One answer for what is missing and what is outside, so that it tells nothing of other folders.
    let missing = || format!("the skill has no file {}; leave out `path` to list its files", path.display());
    ensure!(!path.has_root() || path.starts_with(folder), missing());
    let real = dunce::canonicalize(folder.join(path)).ok().filter(|real| real.is_file()).with_context(missing)?;
    let inner = real.strip_prefix(folder).ok().with_context(missing)?;
    // All of `~/.claude` and of space's own folders is secret, so there the names and the user's rules decide.
    let mut rules = host.config.sandbox.hidden.iter().chain(&host.config.deny.secrets);
    let is_secret = [path, inner].iter().any(|name| name.is_relative() && host.secrets.is_secret(name))
        || host.secrets.is_secret(&real) && !host.secrets.is_secret(&folder.join(SKILL_FILE))
        || host.secrets.is_denied(&real)
        || rules.any(|rule| host.places.expand(rule, &host.env).is_some_and(|it| is_within(&real, &it)));
    ensure!(!is_secret, "{} may hold secrets, so it is not read", path.display());
    Ok(real)
}

fn is_within(real: &Path, place: &Path) -> bool {
    dunce::canonicalize(place).is_ok_and(|place| real.starts_with(place))
}
