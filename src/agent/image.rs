//! Images that go with a prompt.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Agent, Model};
use crate::store::Image;
use crate::sync::Locked;

/// Of one prompt's images together.
const MAX_BYTES: usize = 20 << 20;
const MAX_IMAGES: usize = 20;

impl Agent {
    /// A file that the user named, which may lie outside the project.
    pub fn attach_image_file(&self, path: &Path) -> Result<()> {
        let attach = || {
            let (path, mut bytes) = (self.host.places.cwd.join(path), Vec::new());
            ensure!(path.is_file(), "no such file");
            std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            self.attach_image(&bytes)
        };
        attach().with_context(|| format!("cannot attach {}", path.display()))
    }

    /// Adds an image to the next prompt. Its first bytes tell its format, since a file's name may not.
    pub fn attach_image(&self, bytes: &[u8]) -> Result<()> {
        let format = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xff, 0xd8, 0xff, ..] => "jpeg",
            [b'G', b'I', b'F', b'8', ..] => "gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
            _ => bail!("it is not a PNG, JPEG, GIF or WebP image; convert it to one of those"),
        };
        let mut images = self.images.locked();
        let taken: usize = images.iter().map(|image| image.data.len() / 4 * 3).sum();
        ensure!(taken + bytes.len() <= MAX_BYTES, "a prompt's images may come to 20 MB; scale them down");
        ensure!(images.len() < MAX_IMAGES, "a prompt may have {MAX_IMAGES} images; send the rest with the next");
        images.push(Image { media_type: format!("image/{format}"), data: BASE64_STANDARD.encode(bytes).into() });
        Ok(())
    }

    /// Makes these the next prompt's images: all of them, or none.
    pub fn set_images(&self, images: &[Vec<u8>]) -> Result<()> {
        self.images.locked().clear();
        images.iter().try_for_each(|bytes| self.attach_image(bytes)).inspect_err(|_| self.images.locked().clear())
    }

    /// The prompt's images and the workflow that takes it. Only the loop shows images to the model.
    pub(super) fn take_images(&self, model: &Model) -> Result<(Vec<Image>, String)> {
        let images = std::mem::take(&mut *self.images.locked());
        if images.is_empty() {
            return Ok((images, self.workflow(model)));
        }
        ensure!(model.facts.images, "{} can't see images; choose a model with vision, or leave them out", model.name);
        match self.choices().workflow.filter(|name| name != "agent") {
            Some(name) => bail!("the workflow {name} can't show the model an image; use --workflow agent"),
            None => Ok((images, "agent".into())),
        }
    }
}
