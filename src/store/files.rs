//! Reading and writing space's own small files.

use std::fs::{DirBuilder, File, Metadata};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

/// The largest settings file, module or prompt.
const MAX_BYTES: u64 = 8 << 20;

/// Reads a file that a person saved, with LF line ends whatever their editor wrote.
pub fn read_text(path: &Path) -> Result<String> {
    read_text_with(path, path.metadata())
}

/// Like `read_text`, for a caller that has asked for the metadata already.
pub fn read_text_with(path: &Path, metadata: std::io::Result<Metadata>) -> Result<String> {
    let unreadable = || format!("cannot read {}", path.display());
    let metadata = metadata.with_context(unreadable)?;
    // Opening a pipe would wait for ever.
    ensure!(metadata.is_file(), "{} is not a regular file", path.display());
    let mut bytes = Vec::with_capacity(metadata.len().min(MAX_BYTES) as usize + 1);
    File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).with_context(unreadable)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{} is over the limit of 8 MB", path.display());
    let text = decode_text(&bytes);
    ensure!(!text.contains('\0'), "{} holds NUL bytes; save it as UTF-8 text", path.display());
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

/// A byte order mark decides; without one, what isn't UTF-8 is read as Windows-1252.
pub fn decode_text(bytes: &[u8]) -> String {
    let fallback = if str::from_utf8(bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    fallback.decode(bytes).0.into_owned()
}

/// Creates a folder, and its parents, that only this user can enter.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Replaces a file atomically with one that only this user can read.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().context("a file needs a folder")?;
    create_private_dir(folder)?;
    let write = || -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// SHA-256, in hexadecimal.
pub fn hex_digest(bytes: &[u8]) -> String {
    let digits = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
