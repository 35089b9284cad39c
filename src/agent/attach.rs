//! What goes with a prompt: files, diffs and piped input, within a share of the window.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::budget::head_and_tail;
use super::{Agent, Model};
use crate::event::Effect;
use crate::store::read_text;
use crate::sync::Locked;
use crate::text::{fence_around, with_line_feeds};
use crate::workspace::git::Git;
use crate::workspace::{MAX_TEXT_BYTES, is_secret};

const MAX_MENTIONS: usize = 100;

#[derive(Clone, Debug, serde::Serialize)]
pub struct Attachment {
    pub label: String,
    pub text: String,
    /// For a file in the project.
    pub path: Option<String>,
}

impl Attachment {
    pub fn text(label: &str, text: String) -> Self {
        Self { label: label.into(), text, path: None }
    }
}

impl Agent {
    /// A file that the user named, which may lie outside the project.
    pub async fn file_attachment(&self, path: &Path) -> Result<Attachment> {
        let from_here = self.host.places.cwd.join(path);
        let absolute = if from_here.exists() { from_here } else { self.host.places.root.join(path) };
        ensure!(absolute.is_file(), "cannot attach {}: no such file", path.display());
        let inside = self.host.workspace.locate(&absolute).ok();
        let label = inside.as_ref().map_or_else(|| path.display().to_string(), |file| file.name());
        if inside.as_ref().map_or_else(|| is_secret(&absolute), |file| file.secret) {
            let asked = self.host.gate.check(Effect::ReadSecret { path: label.clone() }, false).await;
            asked.with_context(|| format!("{label} may hold secrets"))?;
        }
        Ok(match inside {
            Some(file) => Attachment {
                text: self.host.workspace.read_text(&file, MAX_TEXT_BYTES)?,
                path: Some(label.clone()),
                label,
            },
            None => Attachment::text(&label, read_text(&absolute)?),
        })
    }

    pub fn diff_attachment(&self, staged: bool) -> Result<Attachment> {
        let diff = Git::open(&self.host.places.root)?.diff(None, staged)?;
        let label = if staged { "The staged changes" } else { "The unstaged changes" };
        Ok(Attachment::text(label, if diff.is_empty() { "(none)".into() } else { diff }))
    }

    /// A project file that nobody asked for by name, and so never a secret one.
    pub(super) fn read_unasked(&self, path: &str) -> Result<String> {
        let file = self.host.workspace.locate(path)?;
        ensure!(!file.secret, "it leads to a file that may hold secrets");
        self.host.workspace.read_text(&file, MAX_TEXT_BYTES)
    }

    /// What was attached since the last prompt, and the project's files that this one names as `@path`.
    pub(super) async fn take_attachments(&self, prompt: &str) -> Vec<Attachment> {
        let mut attachments = std::mem::take(&mut *self.attachments.locked());
        for candidates in mentions(prompt).take(MAX_MENTIONS) {
            let bases = [&self.host.places.root, &self.host.places.cwd];
            let mut paths = candidates.iter().flat_map(|path| bases.map(|base| base.join(path)));
            let Some(path) = paths.find(|path| path.is_file()) else { continue };
            // A pasted log may hold an `@`, so a mention reaches no further than a tool could.
            let attachment = match self.host.workspace.locate(&path) {
                Ok(_) => self.file_attachment(&path).await,
                Err(error) => Err(error.context("use --file for it")),
            };
            match attachment {
                Ok(file) if attachments.iter().any(|known| known.label == file.label) => {}
                Ok(file) => attachments.push(file),
                Err(error) => self.host.events.notice(format!("Not attached: {error:#}")),
            }
        }
        attachments
    }

    /// The text of the user's message. Together the attachments get half of the room, the short ones first.
    pub(super) fn with_attachments(&self, prompt: &str, attachments: &[Attachment], model: &Model) -> String {
        let mut sizes: Vec<_> = attachments.iter().map(|attachment| attachment.text.len()).collect();
        sizes.sort_unstable();
        let (mut room, mut share) = (model.meter.bytes_in(model.prompt_room() / 2), 0);
        for (index, size) in sizes.iter().enumerate() {
            share = room / (sizes.len() - index);
            room -= share.min(*size);
        }
        let mut content = String::new();
        for Attachment { label, text, path } in attachments {
            let cut = head_and_tail(text, share, |_, bytes| {
                self.host
                    .events
                    .notice(format!("{label} doesn't fit the window; {bytes} bytes of its middle are left out."));
                format!("{bytes} bytes left out")
            });
            if let (Some(path), None) = (path, &cut) {
                self.host.workspace.mark_seen(path);
            }
            if text.contains('\0') {
                self.host
                    .events
                    .notice(format!("{label} holds NUL bytes. If it is binary or UTF-32, send UTF-8 text."));
            }
            let text = with_line_feeds(cut.as_ref().unwrap_or(text).trim_end());
            let fence = fence_around(&text);
            content.push_str(&format!("{label}:\n{fence}\n{text}\n{fence}\n\n"));
        }
        content + prompt
    }
}

/// For each `@path` or `@"a path"` that starts a word: the ways to read it, with and without punctuation.
fn mentions(prompt: &str) -> impl Iterator<Item = [&str; 2]> {
    let starts_a_word =
        |at: &usize| prompt[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || "([`".contains(c));
    prompt.match_indices('@').map(|(at, _)| at).filter(starts_a_word).filter_map(|at| {
        let rest = &prompt[at + 1..];
        let word = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next()?,
            None => rest.split(char::is_whitespace).next()?,
        };
        Some([word, word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '`', '\''])])
    })
}
