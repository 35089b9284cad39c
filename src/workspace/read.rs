//! Reads a file as UTF-8 text: whole up to a limit, or a window of lines from a file of any size.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::node::{MAX_TEXT_BYTES, is_absent};
use super::paths::{Bounds, Location, display};
use super::platform;
use super::seen::Seen;
use crate::encoding::{Encoding, decode, detect};
use crate::text::line_end;

const CHUNK_BYTES: u64 = 256 << 10;

/// Which lines to read. Lines count from 1.
#[derive(Clone, Copy)]
pub struct Window {
    pub first: usize,
    pub lines: usize,
    pub bytes: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Excerpt {
    pub text: String,
    /// The last line in `text`; less than the window's first when there is none.
    pub last: usize,
    /// Lines follow.
    pub more: bool,
    /// The only line was too long, and `text` is its start.
    pub cut: bool,
    /// Unknown for a huge file that wasn't read to its end.
    pub total: Option<usize>,
    pub encoding: &'static str,
    pub bom: bool,
}

/// What a path leads to.
#[derive(Debug, Serialize)]
pub struct Info {
    pub path: String,
    pub kind: &'static str,
    pub size: u64,
    /// Seconds since 1970.
    pub modified: u64,
    pub mode: Option<u32>,
    /// The target, where the path itself is a link.
    pub link: Option<String>,
    pub secret: bool,
}

/// `None` where nothing is there. A link that leads nowhere in the project is described as itself.
pub fn info(bounds: &Bounds, path: &str) -> Result<Option<Info>> {
    let entry = bounds.locate_entry(path);
    let link = entry.as_ref().ok().and_then(|entry| entry.absolute.read_link().ok());
    let place = bounds.locate(path).ok().filter(|target| target.absolute.exists()).map_or(entry, Ok)?;
    let metadata = match place.absolute.symlink_metadata() {
        Err(error) if is_absent(&error) => return Ok(None),
        found => found.with_context(|| cannot_read(&place))?,
    };
    let kinds = [(metadata.is_file(), "file"), (metadata.is_dir(), "folder"), (metadata.is_symlink(), "link")];
    Ok(Some(Info {
        path: place.name(),
        kind: kinds.iter().find(|(is, _)| *is).map_or("other", |(_, kind)| kind),
        size: metadata.len(),
        modified: metadata.modified().map_or(0, platform::nanoseconds) / 1_000_000_000,
        mode: platform::mode(&metadata),
        link: link.map(|target| target.display().to_string()),
        secret: place.secret,
    }))
}

pub fn read_text(file: &Location, max_bytes: u64) -> Result<String> {
    Ok(decode(&read_bytes(file, max_bytes)?).ok_or_else(|| not_text(file))?.0)
}

/// Some lines, in bounded memory. They are added to `seen`, if that is given.
pub fn read_lines(file: &Location, window: Window, seen: Option<&Seen>, stop: &CancellationToken) -> Result<Excerpt> {
    let mut reader = open(file)?;
    let mut lines = Collector::new(window);
    if reader.metadata()?.len() <= MAX_TEXT_BYTES {
        let bytes = read_bytes(file, MAX_TEXT_BYTES)?;
        let (text, encoding) = decode(&bytes).ok_or_else(|| not_text(file))?;
        lines.set_encoding(encoding);
        lines.feed(&text);
        let excerpt = Excerpt { total: Some(text.split_inclusive(line_end(&text)).count()), ..lines.finish() };
        if let Some(seen) = seen.filter(|_| !excerpt.cut) {
            seen.add_lines(&file.relative, &bytes, window.first..=excerpt.last, !excerpt.more);
        }
        return Ok(excerpt);
    }
    let mut decoder = None;
    while !lines.excerpt.more {
        ensure!(!stop.is_cancelled(), "the read was interrupted");
        let mut chunk = Vec::new();
        (&mut reader).take(CHUNK_BYTES).read_to_end(&mut chunk).with_context(|| cannot_read(file))?;
        let decoder = match &mut decoder {
            Some(decoder) => decoder,
            None => {
                let encoding = detect(&chunk, false).ok_or_else(|| not_text(file))?;
                lines.set_encoding(encoding);
                decoder.insert(encoding.charset.new_decoder())
            }
        };
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(chunk.len()).unwrap_or_default());
        let _ = decoder.decode_to_string(&chunk, &mut text, chunk.is_empty());
        lines.feed(&text);
        if chunk.is_empty() {
            break;
        }
    }
    Ok(lines.finish())
}

pub fn read_bytes(file: &Location, max_bytes: u64) -> Result<Vec<u8>> {
    let reader = open(file)?;
    let size = reader.metadata()?.len();
    let mut bytes = Vec::new();
    if size <= max_bytes {
        reader.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes).with_context(|| cannot_read(file))?;
    }
    ensure!(
        size.max(bytes.len() as u64) <= max_bytes,
        "{} has {size} bytes, over the limit of {max_bytes}; read or search a part of it, or change it with a command",
        file.name()
    );
    Ok(bytes)
}

/// Opens only a regular file: opening a pipe would wait for ever.
pub fn open(file: &Location) -> Result<File> {
    match file.absolute.metadata() {
        Ok(found) if found.is_file() => File::open(&file.absolute).with_context(|| cannot_read(file)),
        Ok(found) if found.is_dir() => bail!("{} is a folder; name a file in it", file.name()),
        Ok(_) => bail!("{} is a pipe, socket or device, not a file", file.name()),
        Err(error) if is_absent(&error) => Err(missing(&file.relative)),
        Err(error) => Err(error).with_context(|| cannot_read(file)),
    }
}

pub fn missing(relative: &Path) -> anyhow::Error {
    anyhow!("{} does not exist; list the files to find the right path", display(relative))
}

pub fn not_text(file: &Location) -> anyhow::Error {
    anyhow!("{} is binary, UTF-32, or UTF-16 without a BOM; use a command that knows its format", file.name())
}

fn cannot_read(file: &Location) -> String {
    format!("cannot read {}", file.name())
}

/// Keeps a window's lines from text that arrives in pieces.
struct Collector {
    window: Window,
    excerpt: Excerpt,
    /// The line that the next piece continues, and where it starts in the excerpt.
    line: usize,
    line_start: usize,
    /// What ends a line, going by the first piece.
    end: Option<char>,
}

impl Collector {
    fn new(window: Window) -> Self {
        let excerpt = Excerpt { last: window.first.saturating_sub(1), ..Excerpt::default() };
        Self { window, excerpt, line: 1, line_start: 0, end: None }
    }

    fn set_encoding(&mut self, encoding: Encoding) {
        (self.excerpt.encoding, self.excerpt.bom) = (encoding.charset.name(), encoding.bom);
    }

    fn feed(&mut self, text: &str) {
        let end = *self.end.get_or_insert_with(|| line_end(text));
        for piece in text.split_inclusive(end) {
            if self.line >= self.window.first {
                self.keep(piece);
            }
            if self.excerpt.more {
                return;
            }
            if piece.ends_with(end) {
                self.line += 1;
                self.line_start = self.excerpt.text.len();
            }
        }
    }

    fn keep(&mut self, piece: &str) {
        let Self { window, excerpt, .. } = self;
        let room = window.bytes.saturating_sub(excerpt.text.len());
        let is_first = self.line == window.first;
        if is_first && (excerpt.cut || piece.len() > room) {
            if !excerpt.cut {
                excerpt.text.push_str(&piece[..piece.floor_char_boundary(room)]);
            }
            (excerpt.cut, excerpt.last) = (true, self.line);
        } else if excerpt.cut || piece.len() > room || self.line - window.first >= window.lines {
            excerpt.text.truncate(self.line_start);
            (excerpt.more, excerpt.last) = (true, self.line - 1);
        } else {
            excerpt.text.push_str(piece);
            excerpt.last = self.line;
        }
    }

    fn finish(self) -> Excerpt {
        let ended_here = !self.excerpt.more && self.excerpt.last >= self.window.first;
        Excerpt { total: ended_here.then_some(self.excerpt.last), ..self.excerpt }
    }
}
