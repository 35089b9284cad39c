//! The standard streams: a command's result, its remarks, and piped input.

use std::io::{Read, Write};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;

pub use crate::setup::console::tell;
use crate::store::decode_text;
use crate::text::printable_result;

/// Prints a line of a command's result. Unlike `println!`, a closed pipe is an error and no panic.
pub fn print(text: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", printable_result(&text.to_string()))?)
}

pub fn read_piped() -> Result<String> {
    const MAX_BYTES: u64 = 64 << 20;
    const PATIENCE: Duration = Duration::from_secs(2);
    // A slow command can't be told from a parent that left the input open, and its output must not be lost.
    let (_reading, ended) = mpsc::channel::<()>();
    std::thread::Builder::new().spawn(move || {
        if ended.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            tell("Waiting for the end of standard input. If nothing is to come, close it or add `< /dev/null`.");
        }
    })?;
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    anyhow::ensure!(bytes.len() as u64 <= MAX_BYTES, "the piped input is over the limit of 64 MB; send a part of it");
    Ok(decode_text(&bytes))
}
