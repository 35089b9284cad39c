//! Finds a setting in a GGUF model file by its key. Parsing and checking the file is left to Ollama.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// The largest vocabularies make a header of about 15 MB.
const MAX_HEADER_BYTES: u64 = 64 << 20;
const SETTINGS_COUNT: Range<usize> = 16..24;
const STRING_TYPE: u32 = 8;
/// The tensors start at a multiple of this, in the files that Ollama converts.
const ALIGNMENT: usize = 32;

/// Empty where the model has none.
pub fn chat_template(path: &Path) -> Result<String> {
    let (header, _) = open(path)?;
    let template = find(&header, "tokenizer.chat_template").unwrap_or_default();
    Ok(String::from_utf8_lossy(&header[template]).into_owned())
}

pub fn copy_with_pre_tokenizer(source: &Path, name: &str, target: &Path) -> Result<()> {
    let (mut header, mut rest) = open(source)?;
    let old = find(&header, "tokenizer.ggml.pre").context("the model names no pre-tokenizer")?;
    // Tensor offsets count from the aligned end of the header, so a filler makes it grow by whole alignments.
    let (value, filler) = (string(name), key("space.filler"));
    let old = old.start - size_of::<u64>()..old.end;
    let length = value.len() + filler.len() + size_of::<u64>();
    let spaces = " ".repeat(old.len().wrapping_sub(length) % ALIGNMENT);
    header.splice(old, [value, filler, string(&spaces)].concat());
    let count = u64::from_le_bytes(header[SETTINGS_COUNT].try_into()?);
    header[SETTINGS_COUNT].copy_from_slice(&count.saturating_add(1).to_le_bytes());
    let mut copy = File::create(target)?;
    copy.write_all(&header)?;
    io::copy(&mut rest, &mut copy)?;
    Ok(())
}

/// The start of the file, which holds the header, and the rest to read on from.
fn open(path: &Path) -> Result<(Vec<u8>, File)> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut header = Vec::new();
    (&file).take(MAX_HEADER_BYTES).read_to_end(&mut header)?;
    let is_gguf = header.starts_with(b"GGUF") && header.len() >= SETTINGS_COUNT.end;
    ensure!(is_gguf, "{} is not a whole GGUF file; download it again", path.display());
    Ok((header, file))
}

/// Where the text of a setting lies.
fn find(header: &[u8], name: &str) -> Option<Range<usize>> {
    let key = key(name);
    let value = memchr::memmem::find(header, &key)? + key.len();
    let length = u64::from_le_bytes(*header[value..].first_chunk()?);
    let start = value + size_of::<u64>();
    Some(start..start.checked_add(length.try_into().ok()?)?).filter(|text| text.end <= header.len())
}

/// What stands before the value of a setting that is a string.
fn key(name: &str) -> Vec<u8> {
    [string(name), STRING_TYPE.to_le_bytes().into()].concat()
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_or_damaged_setting_is_not_found() {
        let whole = [key("name"), string("value")].concat();
        assert_eq!(&whole[find(&whole, "name").unwrap()], b"value");
        assert!((0..whole.len()).all(|length| find(&whole[..length], "name").is_none()));
        assert_eq!(find(&[key("name"), vec![0xff; 16]].concat(), "name"), None);
    }
}
