//! Copies of files for commands, from a folder that the sandbox hides.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Makes `tmp/NAME` in the scratch folder hold these files alone. Each is its path in the copy, and its source.
pub fn copy_files(scratch: &Path, name: &str, files: &[(&Path, PathBuf)]) -> Result<PathBuf> {
    // Made out of the commands' reach and then renamed, so that no link of theirs can aim a write.
    let (stage, target) = (tempfile::tempdir_in(scratch)?, scratch.join("tmp").join(name));
    let new = stage.path().join("new");
    for (path, source) in files {
        copy(source, &new.join(path)).with_context(|| format!("cannot copy {}", source.display()))?;
    }
    if target.symlink_metadata().is_ok() {
        fs::rename(&target, stage.path().join("old"))?;
    }
    fs::rename(new, &target)?;
    Ok(target)
}

/// A pack keeps no modes, so every copy may be run.
fn copy(source: &Path, target: &Path) -> std::io::Result<()> {
    fs::create_dir_all(target.parent().unwrap_or(target))?;
    fs::copy(source, target)?;
    #[cfg(unix)]
    fs::set_permissions(target, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}
