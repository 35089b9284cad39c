//! Locking and replacing files that other programs may have open, where Windows is stricter than Unix.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

/// A virus scanner or an indexer holds a file for a moment after each change. This waits a second for it.
const RETRIES: u32 = if cfg!(windows) { 20 } else { 0 };
const PAUSE: Duration = Duration::from_millis(50);

/// Renames `file` over `path`, in one step.
pub fn replace(mut file: NamedTempFile, path: &Path) -> io::Result<()> {
    const SHARING_VIOLATION: i32 = 32;
    let is_held = |error: &io::Error| {
        error.kind() == io::ErrorKind::PermissionDenied || error.raw_os_error() == Some(SHARING_VIOLATION)
    };
    let mut retries = RETRIES;
    while let Err(failure) = file.persist(path) {
        if retries == 0 || !is_held(&failure.error) {
            return Err(failure.error);
        }
        (file, retries) = (failure.file, retries - 1);
        std::thread::sleep(PAUSE);
    }
    Ok(())
}

/// Takes a file's lock until it is closed, and leaves its contents readable.
#[cfg(not(windows))]
pub fn try_claim(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// Windows enforces a lock against readers too, so this one is on a byte that no file reaches.
#[cfg(windows)]
pub fn try_claim(file: &File) -> Result<(), TryLockError> {
    use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
    use windows_sys::Win32::Storage::FileSystem::LockFile;
    let handle = std::os::windows::io::AsRawHandle::as_raw_handle(file);
    // SAFETY: the handle is open.
    if unsafe { LockFile(handle, 0, i32::MAX as u32, 1, 0) } != 0 {
        return Ok(());
    }
    match io::Error::last_os_error() {
        error if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) => Err(TryLockError::WouldBlock),
        error => Err(TryLockError::Error(error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claimed_file_can_be_read_but_not_claimed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        std::fs::write(&path, "kept").unwrap();
        let [first, second] = [(); 2].map(|()| File::options().read(true).append(true).open(&path).unwrap());
        try_claim(&first).unwrap();
        assert!(matches!(try_claim(&second), Err(TryLockError::WouldBlock)));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "kept");
    }
}
