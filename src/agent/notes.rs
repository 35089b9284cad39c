//! A few lasting notes about the project, in a plain file outside it.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Agent;
use crate::store::{read_text, write_private};
use crate::text::head;

/// They are part of every request, so they stay small.
const MAX_BYTES: usize = 1500;

impl Agent {
    pub(super) fn notes_file(&self) -> PathBuf {
        self.host.places.project_data().join("memory.md")
    }

    pub(super) fn notes(&self) -> Result<String> {
        if self.notes_file().exists() { read_text(&self.notes_file()) } else { Ok(String::new()) }
    }

    pub(super) fn notes_for_prompt(&self) -> String {
        let notes = self.notes().inspect_err(|error| self.tell_once(format!("{error:#}"))).unwrap_or_default();
        if notes.len() > MAX_BYTES {
            self.tell_once(format!(
                "Only the first {MAX_BYTES} bytes of {} reach the model.",
                self.notes_file().display()
            ));
        }
        head(&notes, MAX_BYTES).trim().into()
    }

    pub(super) fn remember(&self, note: &str) -> Result<()> {
        ensure!(!note.trim().is_empty(), "the note is empty");
        let (notes, line) = (self.notes()?, format!("- {}", note.split_whitespace().collect::<Vec<_>>().join(" ")));
        if notes.lines().any(|known| known == line) {
            return Ok(());
        }
        let notes = format!("{}\n{line}\n", notes.trim_end());
        ensure!(
            notes.len() <= MAX_BYTES,
            "the notes would pass {MAX_BYTES} bytes; the user can shorten them with /memory"
        );
        write_private(&self.notes_file(), notes.trim_start().as_bytes())?;
        self.host.events.notice(format!("Remembered for this project: {}", &line[2..]));
        Ok(())
    }
}
