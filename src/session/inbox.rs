//! What waits for a turn: files, diffs, piped input and images for the next prompt, and messages that steer.

use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::event::Effect;
use crate::lua::Host;
use crate::store::{Image, read_text};
use crate::sync::Locked;
use crate::workspace::MAX_TEXT_BYTES;

/// Of one prompt's images together.
const MAX_IMAGE_BYTES: usize = 20 << 20;
const MAX_IMAGES: usize = 20;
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

pub struct Inbox {
    host: Arc<Host>,
    attachments: Mutex<Vec<Attachment>>,
    images: Mutex<Vec<Image>>,
    steering: Mutex<Vec<String>>,
}

impl Inbox {
    pub(super) fn new(host: Arc<Host>) -> Self {
        Self { host, attachments: Mutex::default(), images: Mutex::default(), steering: Mutex::default() }
    }

    /// Queues a message. It joins the running turn at its next step.
    pub fn steer(&self, text: impl Into<String>) {
        self.steering.locked().push(text.into());
    }

    /// The queued messages that no turn has taken, and those that a command asked to have sent.
    pub fn take_steering(&self) -> Vec<String> {
        std::mem::take(&mut self.steering.locked())
    }

    pub fn attach(&self, attachment: Attachment) {
        self.attachments.locked().push(attachment);
    }

    /// For what hooks give as `context`.
    pub(super) fn attach_context(&self, context: Vec<String>) {
        context.into_iter().for_each(|text| self.attach(Attachment::text("Context", text)));
    }

    /// A file that the user named, which may lie outside the project.
    pub async fn file(&self, path: &Path) -> Result<Attachment> {
        let from_here = self.host.places.cwd.join(path);
        let absolute = if from_here.exists() { from_here } else { self.host.places.root.join(path) };
        ensure!(absolute.is_file(), "cannot attach {}: no such file", path.display());
        let inside = self.host.workspace.locate(&absolute).ok();
        let label = inside.as_ref().map_or_else(|| path.display().to_string(), |file| file.name());
        if inside.as_ref().map_or_else(|| self.host.secrets.is_secret(&absolute), |file| file.secret) {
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

    pub fn diff(&self, staged: bool) -> Result<Attachment> {
        let diff = self.host.git(&Default::default()).diff(".", staged)?;
        let label = if staged { "The staged changes" } else { "The unstaged changes" };
        Ok(Attachment::text(label, if diff.is_empty() { "(none)".into() } else { diff }))
    }

    /// What was attached since the last prompt, and the project's files that this one names as `@path`.
    /// An image among those waits for `take_images`.
    pub(super) async fn take_attachments(&self, prompt: &str, sees_images: bool) -> Vec<Attachment> {
        let mut attachments = std::mem::take(&mut *self.attachments.locked());
        let mut pictures = std::collections::HashSet::new();
        for candidates in mentions(prompt).take(MAX_MENTIONS) {
            let bases = [&self.host.places.root, &self.host.places.cwd];
            let mut paths = candidates.iter().flat_map(|path| bases.map(|base| base.join(path)));
            let Some(path) = paths.find(|path| path.is_file()) else { continue };
            // A pasted log may hold an `@`, so a mention reaches no further than a tool could.
            let attachment = match self.host.workspace.locate(&path) {
                Ok(file) if !file.secret && is_image(&path) => {
                    if !sees_images {
                        Err(anyhow!("{} is an image, which takes a model with vision", file.name()))
                    } else if pictures.insert(file.name())
                        && let Err(error) = self.attach_image_file(&path)
                    {
                        Err(error)
                    } else {
                        continue;
                    }
                }
                Ok(_) => self.file(&path).await,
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

    /// A file that the user named, which may lie outside the project.
    pub fn attach_image_file(&self, path: &Path) -> Result<()> {
        let attach = || {
            let (path, mut bytes) = (self.host.places.cwd.join(path), Vec::new());
            ensure!(path.is_file(), "no such file");
            std::fs::File::open(path)?.take(MAX_IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            self.attach_image(&bytes)
        };
        attach().with_context(|| format!("cannot attach {}", path.display()))
    }

    /// Adds an image to the next prompt.
    pub fn attach_image(&self, bytes: &[u8]) -> Result<()> {
        let format =
            image_format(bytes).context("it is not a PNG, JPEG, GIF or WebP image; convert it to one of those")?;
        let mut images = self.images.locked();
        let taken: usize = images.iter().map(|image| image.data.len() / 4 * 3).sum();
        ensure!(taken + bytes.len() <= MAX_IMAGE_BYTES, "a prompt's images may come to 20 MB; scale them down");
        ensure!(images.len() < MAX_IMAGES, "a prompt may have {MAX_IMAGES} images; send the rest with the next");
        images.push(Image { media_type: format!("image/{format}"), data: BASE64_STANDARD.encode(bytes).into() });
        Ok(())
    }

    /// Makes these the next prompt's images: all of them, or none.
    pub fn set_images(&self, images: &[Vec<u8>]) -> Result<()> {
        self.images.locked().clear();
        images.iter().try_for_each(|bytes| self.attach_image(bytes)).inspect_err(|_| self.images.locked().clear())
    }

    pub(super) fn take_images(&self) -> Vec<Image> {
        std::mem::take(&mut self.images.locked())
    }
}

/// The first bytes tell, since a file's name may not.
fn image_format(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("png"),
        [0xff, 0xd8, 0xff, ..] => Some("jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("webp"),
        _ => None,
    }
}

fn is_image(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(12).read_to_end(&mut start));
    read.is_ok() && image_format(&start).is_some()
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
