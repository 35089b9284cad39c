//! Waiting for a file's lock, but not for ever.

use std::fs::TryLockError;
use std::time::{Duration, Instant};

const PAUSE: Duration = Duration::from_millis(5);

/// Repeats `try_lock` until the lock is free or `limit` has passed.
pub fn lock_within(limit: Duration, try_lock: impl Fn() -> Result<(), TryLockError>) -> Result<(), TryLockError> {
    let began = Instant::now();
    loop {
        match try_lock() {
            Err(TryLockError::WouldBlock) if began.elapsed() < limit => std::thread::sleep(PAUSE),
            outcome => return outcome,
        }
    }
}
