//! The prompts sent in this project, one JSON object a line. The file is read when it is first needed.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::store::write_private;

const VERSION: u32 = 1;
const MAX_ENTRY_BYTES: usize = 64 << 10;
/// Past this, the older half of the file is dropped.
const MAX_FILE_BYTES: u64 = 2 << 20;

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    text: String,
}

pub struct History {
    path: PathBuf,
    entries: Option<Vec<String>>,
}

impl History {
    pub fn new(path: PathBuf) -> Self {
        Self { path, entries: None }
    }

    /// Oldest first. Damaged lines are passed over.
    pub fn entries(&mut self) -> &[String] {
        self.entries.get_or_insert_with(|| {
            let bytes = std::fs::read(&self.path).unwrap_or_default();
            let entries =
                bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Entry>(line).ok());
            let mut texts: Vec<_> = entries.filter(|entry| entry.version == VERSION).map(|entry| entry.text).collect();
            texts.dedup();
            texts
        })
    }

    pub fn add(&mut self, text: &str) -> Result<()> {
        if let Some(entries) = self.entries.as_mut().filter(|entries| entries.last().is_none_or(|last| last != text)) {
            entries.push(text.into());
        }
        if text.len() > MAX_ENTRY_BYTES {
            return Ok(());
        }
        match self.path.metadata() {
            Ok(file) if file.len() <= MAX_FILE_BYTES => {}
            _ => {
                let bytes = std::fs::read(&self.path).unwrap_or_default();
                write_private(&self.path, &bytes[bytes.len() / 2..])?;
            }
        }
        // The line end comes first, so that a half-written line never spoils the next.
        let line = format!("\n{}", serde_json::to_string(&Entry { version: VERSION, text: text.into() })?);
        let file = std::fs::File::options().append(true).open(&self.path);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opens_version_1_and_appends_after_a_torn_line() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("history");
        std::fs::write(&path, include_str!("../../../tests/fixtures/prompt-history-v1")).unwrap();
        History::new(path.clone()).add("third").unwrap();
        assert_eq!(History::new(path).entries(), ["first", "two\nlines", "third"]);
    }
}
