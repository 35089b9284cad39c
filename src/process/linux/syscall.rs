//! For the system calls that no crate wraps.

use std::io;

/// Turns the result of a raw system call into an error.
pub fn checked(result: impl Into<i64>) -> io::Result<()> {
    if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
