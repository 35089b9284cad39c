//! `packs.lock`. Anyone may have written it, so every field is checked before git or a path sees it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const MAX_PACKS: usize = 100;
const PROTOCOLS: [&str; 5] = ["https", "ssh", "http", "git", "file"];

/// Where a pack comes from, and the version of it that is wanted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// A git URL, or the path of a plain folder.
    pub source: String,
    /// What `update` follows. Without one, the repository's default branch.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub folder: Option<String>,
    pub commit: Option<String>,
    pub sha256: String,
}

/// What a consent is given to: the source and the sub-folder.
pub type PackOrigin = (String, Option<String>);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Lock {
    version: u32,
    #[serde(default)]
    packs: BTreeMap<String, Pin>,
}

impl Pin {
    pub fn origin(&self) -> PackOrigin {
        (self.source.clone(), self.folder.clone())
    }

    /// As git has it: a colon before any slash makes a URL, but for a drive's letter.
    pub fn is_git(&self) -> bool {
        self.source.split_once(':').is_some_and(|(start, _)| start.len() > 1 && !start.contains(['/', '\\']))
    }

    /// The commit, or else the content hash, in short.
    pub fn version(&self) -> &str {
        crate::text::head(self.commit.as_ref().unwrap_or(&self.sha256), 12)
    }

    /// Checks the fields that say where to fetch from.
    pub fn check_source(&self) -> Result<()> {
        let source = &self.source;
        let is_plain = !source.is_empty() && !source.starts_with('-') && !source.contains(char::is_control);
        ensure!(is_plain, "{source:?} is neither a git URL nor a path");
        if let Some((scheme, rest)) = source.split_once(':').filter(|_| self.is_git()) {
            let is_known = if rest.starts_with("//") { PROTOCOLS.contains(&scheme) } else { !rest.starts_with(':') };
            ensure!(is_known, "packs are fetched over {} alone, not {scheme:?}", PROTOCOLS.join(", "));
            let has_password = url::Url::parse(source).is_ok_and(|url| url.password().is_some());
            ensure!(!has_password, "the lock would hold the URL's password; leave it to git's credential helper");
        }
        if let Some(name) = &self.reference {
            ensure!(self.is_git(), "{source} is no git repository with a commit, so it has no ref {name:?}");
            let is_valid = !name.starts_with(['-', '+'])
                && !name.contains(char::is_control)
                && git2::Reference::is_valid_name(&format!("refs/heads/{name}"));
            ensure!(is_valid, "{name:?} is not the name of a branch, a tag or a commit");
        }
        if let Some(folder) = &self.folder {
            let is_inside = !folder.contains(|c: char| c.is_control() || "\\:".contains(c))
                && folder.split('/').all(|part| !["", ".", ".."].contains(&part));
            ensure!(is_inside, "{folder:?} is not a sub-folder like packs/team");
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let is_hex = |text: &str, length| text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        self.check_source()?;
        ensure!(is_hex(&self.sha256, 64), "`sha256` must be 64 hexadecimal digits");
        let is_pinned = self.commit.as_ref().map_or(!self.is_git(), |commit| is_hex(commit, 40));
        ensure!(is_pinned, "`commit` must be 40 hexadecimal digits");
        Ok(())
    }
}

/// A pack's name is a folder's name too.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.len() <= 64
        && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    ensure!(is_plain, "{name:?} can't name a pack, which takes up to 64 letters, digits, _, - and dots");
    Ok(())
}

pub(super) fn parse(text: &str) -> Result<BTreeMap<String, Pin>> {
    let is_merging = text.lines().any(|line| line.starts_with("<<<<<<<"));
    ensure!(!is_merging, "it holds a merge conflict; keep one side, then run `space pack sync`");
    let table: toml::Table = text.parse()?;
    let version =
        table.get("version").and_then(toml::Value::as_integer).context("it has no `version` that is a number")?;
    ensure!(version == i64::from(VERSION), "it has version {version}, and this space reads {VERSION}; upgrade space");
    let Lock { packs, .. } = toml::from_str(text)?;
    ensure!(packs.len() <= MAX_PACKS, "it lists over {MAX_PACKS} packs");
    for (name, pin) in &packs {
        check_name(name)?;
        pin.check().with_context(|| format!("the pack {name}"))?;
    }
    Ok(packs)
}

pub(super) fn render(packs: BTreeMap<String, Pin>) -> Result<String> {
    ensure!(packs.len() <= MAX_PACKS, "a lock may list at most {MAX_PACKS} packs; remove one first");
    Ok(format!("# Written by `space pack`.\n{}", toml::to_string(&Lock { version: VERSION, packs })?))
}
