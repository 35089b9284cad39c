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

/// Reads bytes as the project's files are read. What is no text keeps its NULs, for the caller to find.
pub fn decode_text(bytes: &[u8]) -> String {
    crate::encoding::decode(bytes).map_or_else(|| String::from_utf8_lossy(bytes).into_owned(), |(text, _)| text)
}

/// `path:line: reason`. It never quotes the line, which may hold a key.
pub fn toml_fault(path: &Path, text: &str, error: &toml::de::Error) -> String {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    let index = before.matches('\n').count();
    let line = text.lines().nth(index).unwrap_or_default();
    // What a copy from a web page or a chat brings along, and the eye misses.
    let pasted = [
        (line.starts_with("```"), " (this line is a Markdown fence)"),
        (line.contains(['\u{a0}', '\u{200b}', '\u{3000}']), " (this line has a no-break or other unusual space)"),
        (line.contains(['“', '”', '‘', '’']), " (this line has curly quotes)"),
    ];
    let hint = pasted.iter().find(|(is_there, _)| *is_there).map_or("", |(_, hint)| hint);
    format!("{}:{}: {}{hint}", path.display(), index + 1, error.message().trim_end())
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
        super::replace(file, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// SHA-256, in hexadecimal.
pub fn hex_digest(bytes: &[u8]) -> String {
    let digits = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
