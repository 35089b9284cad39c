//! Reads the header of a GGUF model file, and writes a copy that names another pre-tokenizer.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Take, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// The largest vocabularies make a header of about 15 MB.
const MAX_HEADER_BYTES: u64 = 256 << 20;
const DEFAULT_ALIGNMENT: u64 = 32;
const MAX_ALIGNMENT: u64 = 1 << 20;

const U32: u32 = 4;
const STRING: u32 = 8;
const ARRAY: u32 = 9;

#[derive(Debug, Default)]
pub struct Header {
    pub chat_template: String,
    /// Where the pre-tokenizer's name lies, with its length in front.
    pre_tokenizer: Option<Range<u64>>,
    /// The tensors start at the next multiple of `alignment` after this.
    end: u64,
    alignment: u64,
}

impl Header {
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(BufReader::new(file))
            .with_context(|| format!("{} is not a whole GGUF file; download it again", path.display()))
    }

    fn parse(source: impl Read) -> Result<Self> {
        let mut fields = Fields(source.take(MAX_HEADER_BYTES));
        ensure!(&fields.bytes()? == b"GGUF", "it does not start with `GGUF`");
        let version = fields.u32()?;
        ensure!(matches!(version, 2 | 3), "it has version {version}, and only 2 and 3 are known");
        let (tensors, values) = (fields.u64()?, fields.u64()?);
        let mut header = Self { alignment: DEFAULT_ALIGNMENT, ..Self::default() };
        for _ in 0..values {
            let (key, kind) = (fields.string()?, fields.u32()?);
            let start = fields.position();
            match (key.as_str(), kind) {
                ("general.alignment", U32) => header.alignment = fields.u32()?.into(),
                ("tokenizer.chat_template", STRING) => header.chat_template = fields.string()?,
                ("tokenizer.ggml.pre", STRING) => {
                    fields.string()?;
                    header.pre_tokenizer = Some(start..fields.position());
                }
                _ => fields.skip_value(kind)?,
            }
        }
        ensure!((1..=MAX_ALIGNMENT).contains(&header.alignment), "its alignment is {}", header.alignment);
        for _ in 0..tensors {
            fields.string()?;
            let dimensions = u64::from(fields.u32()?);
            // The size of each dimension, the type and the offset.
            fields.skip(dimensions * 8 + 4 + 8)?;
        }
        header.end = fields.position();
        Ok(header)
    }

    /// Tensor offsets count from the end of the padding, so only the padding has to change with the name.
    pub fn copy_with_pre_tokenizer(
        &self,
        mut source: impl Read + Seek,
        name: &str,
        mut copy: impl Write + Seek,
    ) -> Result<()> {
        let old = self.pre_tokenizer.as_ref().context("the model names no pre-tokenizer")?;
        io::copy(&mut source.by_ref().take(old.start), &mut copy)?;
        copy.write_all(&(name.len() as u64).to_le_bytes())?;
        copy.write_all(name.as_bytes())?;
        source.seek(SeekFrom::Start(old.end))?;
        io::copy(&mut source.by_ref().take(self.end - old.end), &mut copy)?;
        let end = copy.stream_position()?;
        io::copy(&mut io::repeat(0).take(end.next_multiple_of(self.alignment) - end), &mut copy)?;
        source.seek(SeekFrom::Start(self.end.next_multiple_of(self.alignment)))?;
        io::copy(&mut source, &mut copy)?;
        Ok(())
    }
}

struct Fields<R>(Take<R>);

impl<R: Read> Fields<R> {
    fn position(&self) -> u64 {
        MAX_HEADER_BYTES - self.0.limit()
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes).context("its header ends early")?;
        Ok(bytes)
    }

    fn u32(&mut self) -> Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64> {
        self.bytes().map(u64::from_le_bytes)
    }

    fn copy(&mut self, length: u64, to: &mut impl Write) -> Result<()> {
        let is_whole = length <= self.0.limit() && io::copy(&mut self.0.by_ref().take(length), to)? == length;
        ensure!(is_whole, "its header ends early");
        Ok(())
    }

    fn string(&mut self) -> Result<String> {
        let (length, mut bytes) = (self.u64()?, Vec::new());
        self.copy(length, &mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn skip(&mut self, length: u64) -> Result<()> {
        self.copy(length, &mut io::sink())
    }

    fn skip_value(&mut self, kind: u32) -> Result<()> {
        let (kind, count) = if kind == ARRAY { (self.u32()?, self.u64()?) } else { (kind, 1) };
        let size = match kind {
            0 | 1 | 7 => 1,
            2 | 3 => 2,
            4..=6 => 4,
            10..=12 => 8,
            STRING => return (0..count).try_for_each(|_| self.u64().and_then(|length| self.skip(length))),
            _ => bail!("it holds a value of the unknown type {kind}"),
        };
        self.skip(count.saturating_mul(size))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    fn string(text: &str) -> Vec<u8> {
        [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
    }

    fn model(pre_tokenizer: &str) -> Vec<u8> {
        let (word, long) = (|n: u32| n.to_le_bytes().to_vec(), |n: u64| n.to_le_bytes().to_vec());
        let mut bytes = [
            [b"GGUF".to_vec(), word(3), long(1), long(3)].concat(),
            [string("tokenizer.ggml.tokens"), word(ARRAY), word(STRING), long(2), string("a"), string("é")].concat(),
            [string("tokenizer.ggml.pre"), word(STRING), string(pre_tokenizer)].concat(),
            [string("tokenizer.chat_template"), word(STRING), string("<|im_start|>")].concat(),
            [string("output.weight"), word(1), long(2), word(0), long(0)].concat(),
        ]
        .concat();
        bytes.resize(bytes.len().next_multiple_of(32), 0);
        [bytes, b"weights!".to_vec()].concat()
    }

    #[test]
    fn a_name_of_any_length_keeps_the_tensors_aligned() {
        let source = model("default");
        let header = Header::parse(&source[..]).unwrap();
        assert_eq!(header.chat_template, "<|im_start|>");
        for name in (0..70).map(|length| "x".repeat(length)) {
            let mut copy = Cursor::new(Vec::new());
            header.copy_with_pre_tokenizer(Cursor::new(&source), &name, &mut copy).unwrap();
            assert_eq!(copy.into_inner(), model(&name));
        }
    }

    #[test]
    fn a_cut_or_damaged_header_is_an_error() {
        let whole = model("default");
        let end = Header::parse(&whole[..]).unwrap().end as usize;
        assert!((0..end).all(|length| Header::parse(&whole[..length]).is_err()));
        // Each of the two counts, and the length of the first key.
        for field in [8, 16, 24] {
            let mut damaged = whole.clone();
            damaged[field..field + 8].fill(0xff);
            assert!(Header::parse(&damaged[..]).is_err());
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::properties::seeded(256))]

        #[test]
        fn a_header_that_is_accepted_can_be_copied(damage in proptest::collection::vec((0..1000usize, 0..=255u8), 1..4)) {
            let mut bytes = model("default");
            let length = bytes.len();
            damage.into_iter().for_each(|(at, byte)| bytes[at % length] = byte);
            if let Some(header) = Header::parse(&bytes[..]).ok().filter(|header| header.pre_tokenizer.is_some()) {
                let mut copy = Cursor::new(Vec::new());
                header.copy_with_pre_tokenizer(Cursor::new(&bytes), "other", &mut copy).unwrap();
                assert_eq!(Header::parse(&copy.get_ref()[..]).unwrap().chat_template, header.chat_template);
            }
        }
    }
}
