//! The temporary folder that one conversation's commands share.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::store::Env;

const PREFIX: &str = "space-tmp-";
/// Locked while its space runs. It lies beside the folders that commands write, out of their reach.
const LOCK: &str = "lock";

/// Holds `tmp` and `shm`, and is removed when dropped.
pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    /// The one in `slot`, or else a new one. A cleaner of old temporary files may have removed it meanwhile.
    pub fn get_or_create<'a>(slot: &'a mut Option<Self>, env: &Env) -> Result<&'a Self> {
        let usable = match slot.take().filter(Self::exists) {
            Some(usable) => usable,
            None => Self::create(env)?,
        };
        Ok(slot.insert(usable))
    }

    fn create(env: &Env) -> Result<Self> {
        let chosen = env.get_os("TMPDIR").map(PathBuf::from).filter(|path| path.is_absolute() && path.is_dir());
        let parent = chosen.unwrap_or_else(|| "/tmp".into());
        let scratch = Self::create_in(&parent).with_context(|| {
            format!("cannot make a temporary folder in {}; set TMPDIR to a writable folder", parent.display())
        })?;
        let own = scratch.path().to_owned();
        std::thread::spawn(move || remove_abandoned(&own));
        Ok(scratch)
    }

    fn create_in(parent: &Path) -> std::io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).tempdir_in(parent.canonicalize()?)?;
        let lock = File::create(folder.path().join(LOCK))?;
        // Where locks don't work, nobody else can take this one either.
        let _ = lock.lock();
        fs::create_dir(folder.path().join("shm"))?;
        fs::create_dir(folder.path().join("tmp"))?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Empties `tmp` and `shm`, as far as a command has left that possible.
    pub fn clear(&self) -> std::io::Result<()> {
        for folder in ["tmp", "shm"].map(|name| self.path().join(name)) {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(&folder)?;
        }
        Ok(())
    }

    fn exists(&self) -> bool {
        ["tmp", "shm"].iter().all(|name| self.path().join(name).is_dir())
    }
}

/// Removes what a killed space left beside `own`.
fn remove_abandoned(own: &Path) {
    let Some(Ok(entries)) = own.parent().map(fs::read_dir) else { return };
    for entry in entries.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let (folder, lock) = (entry.path(), entry.path().join(LOCK));
        // `tmp` is made after the lock is taken, so a folder that is just being set up is spared.
        let is_complete = folder != own && folder.join("tmp").is_dir() && lock.is_file();
        if is_complete && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}
