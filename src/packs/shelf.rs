//! One lock file, with this user's copies of its packs and their consent to each.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::files::PackFiles;
use super::lock::{self, PackOrigin, Pin};
use super::pack::Pack;
use super::powers::Powers;
use crate::gate::Trust;
use crate::store::{Places, create_private_dir, read_text, write_private};
use crate::text::head;

pub struct Shelf {
    pub is_projects: bool,
    pub lock: PathBuf,
    /// Holds `NAME/consent.json` and a `NAME/HASH/` for each version, so that switching branches needs no fetch.
    store: PathBuf,
}

/// `consent.json`.
#[derive(Serialize, Deserialize)]
struct Consent {
    version: u32,
    origin: PackOrigin,
    powers: Powers,
}

impl Shelf {
    pub fn user(places: &Places) -> Self {
        Self { is_projects: false, lock: places.config.join("packs.lock"), store: places.data.join("packs") }
    }

    /// Only for a project that is trusted.
    pub fn project(places: &Places) -> Self {
        let (lock, store) = (places.project_config().join("packs.lock"), places.project_data().join("packs"));
        Self { is_projects: true, lock, store }
    }

    /// The user's, and then the project's if that is trusted.
    pub fn all(places: &Places, is_trusted: bool) -> Vec<Self> {
        [Self::user(places)].into_iter().chain(is_trusted.then(|| Self::project(places))).collect()
    }

    pub fn pins(&self) -> Result<BTreeMap<String, Pin>> {
        if !self.lock.exists() {
            return Ok(BTreeMap::new());
        }
        lock::parse(&read_text(&self.lock)?).with_context(|| format!("cannot use {}", self.lock.display()))
    }

    /// Whether the project's lock may be written: the user trusts all else in `.space/`, or there is nothing else.
    pub fn check_writable(&self, trust: &Trust) -> Result<()> {
        let is_empty = || self.lock.parent().and_then(|folder| folder.read_dir().ok()?.next()).is_none();
        let is_allowed = !self.is_projects || trust.holds() || is_empty();
        ensure!(is_allowed, "this project's .space/ is not trusted; read it, then run `space trust`");
        Ok(())
    }

    /// Changes one entry of the lock, and keeps the project's trust.
    pub fn set_pin(&self, name: &str, pin: Option<&Pin>, trust: &Trust) -> Result<()> {
        create_private_dir(&self.store)?;
        let one_at_a_time = std::fs::File::create(self.store.join(".writing"))?;
        one_at_a_time.lock()?;
        self.check_writable(trust)?;
        let mut pins = self.pins()?;
        match pin {
            Some(pin) => pins.insert(name.into(), pin.clone()),
            None => pins.remove(name),
        };
        // The user's lock may be a link into their dotfiles. A project's link must not aim the write elsewhere.
        let target = self.lock.canonicalize().ok().filter(|_| !self.is_projects).unwrap_or_else(|| self.lock.clone());
        write_shared(&target, &lock::render(pins)?).with_context(|| format!("cannot write {}", target.display()))?;
        if self.is_projects { trust.grant() } else { Ok(()) }
    }

    pub(super) fn folder_of(&self, name: &str) -> PathBuf {
        self.store.join(name)
    }

    pub fn copy_of(&self, name: &str, pin: &Pin) -> PathBuf {
        self.folder_of(name).join(head(&pin.sha256, 12))
    }

    /// The fetched copy, if it is exactly what the lock pins.
    pub fn open(&self, name: &str, pin: &Pin) -> Result<Pack> {
        let folder = self.copy_of(name, pin);
        ensure!(folder.is_dir(), "it isn't fetched yet");
        let files = PackFiles::read(&folder)?;
        ensure!(files.hash() == pin.sha256, "its files in {} differ from what the lock pins", folder.display());
        Ok(Pack::new(name, files, &folder))
    }

    /// What the user agreed to for a pack from this source. A damaged record is no consent.
    pub fn consent(&self, name: &str, pin: &Pin) -> Option<Powers> {
        let text = read_text(&self.folder_of(name).join("consent.json")).ok()?;
        let consent: Consent = serde_json::from_str(&text).ok()?;
        (consent.version == 1 && consent.origin == pin.origin()).then_some(consent.powers)
    }

    /// Puts a pack in place whole or not at all, and records the consent.
    pub fn install(&self, pack: &Pack, pin: &Pin, powers: Powers) -> Result<()> {
        let (folder, copy) = (self.folder_of(&pack.name), self.copy_of(&pack.name, pin));
        if self.open(&pack.name, pin).is_err() {
            create_private_dir(&folder)?;
            let put = || {
                let scratch = tempfile::tempdir_in(&folder)?;
                pack.files.write(&scratch.path().join("new"))?;
                if copy.symlink_metadata().is_ok() {
                    std::fs::rename(&copy, scratch.path().join("damaged"))?;
                }
                std::fs::rename(scratch.path().join("new"), &copy)
            };
            put().with_context(|| format!("cannot write {}", copy.display()))?;
            self.open(&pack.name, pin).context("this disk can't hold the pack; do two names differ only in case?")?;
        }
        let consent = Consent { version: 1, origin: pin.origin(), powers };
        write_private(&folder.join("consent.json"), &serde_json::to_vec_pretty(&consent)?)
    }

    /// Deletes every copy, and the consent.
    pub fn forget(&self, name: &str) -> Result<()> {
        let folder = self.folder_of(name);
        if folder.exists() {
            std::fs::remove_dir_all(&folder).with_context(|| format!("cannot delete {}", folder.display()))?;
        }
        Ok(())
    }
}

/// Replaces a file atomically with one that others may read, as they may the rest of a project.
fn write_shared(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().context("a file needs a folder")?;
    std::fs::create_dir_all(folder)?;
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
